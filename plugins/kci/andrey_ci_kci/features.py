"""Factors of the kernel matrices, with what the conditions explain removed."""

import math

import numpy as np

from andrey_ci_kci.null import Spectrum
from andrey_core import ByteCache, Given, RegressionStage, Status, Table
from andrey_core.data import Floats, normal_score_table
from andrey_core.regression import gaussian_factor, is_linear_function

_PUBLISHED_RIDGE = 1e-3
_RIDGE = 1.0
"""After the regression stage little is left to fit, and a small ridge would only spend rows."""
_ALONE_TOLERANCE = 1e-7
_JOINT_TOLERANCE = 1e-4
"""Mean errors of a factor. With the conditions, each further digit takes far more rank."""


class Regression:
    """Kernel ridge regression on the conditions, beside an orthonormal `basis` with no penalty.

    With P the projection off the basis, the residual maker is `ridge * inv(P K P + ridge) @ P`.
    """

    def __init__(self, points: Floats, basis: Floats, ridge: float, max_rank: int) -> None:
        # What the factor leaves out has a trace so far below the ridge that it would not be fitted.
        factor = gaussian_factor(points, max_rank, mean_error=0.02 * ridge / points.shape[1])
        factor -= (factor @ basis.T) @ basis
        values, vectors = np.linalg.eigh(factor @ factor.T)
        used = values > 1e-4 * ridge
        self._directions = (vectors[:, used] / np.sqrt(values[used])).T @ factor
        self._fitted = values[used] / (values[used] + ridge)
        kept = 1 - self._fitted
        outside = 1 - (basis * basis).sum(axis=0)
        second, fourth = outside - np.array([1 - kept**2, 1 - kept**4]) @ self._directions**2
        # Of a row that is fitted exactly, only rounding is left.
        self.weights = (second > 1e-6) * np.sqrt(np.maximum(fourth, 0)) / np.maximum(second, 1e-6)
        """Fitting shrinks each product of two residuals more than their sum; this undoes that."""
        self.nbytes = self._directions.nbytes + self.weights.nbytes

    def remove(self, rows: Floats) -> None:
        """Replace `rows`, which are already off the basis, by their residuals."""
        rows -= (rows @ self._directions.T * self._fitted) @ self._directions


class Features:
    """Builds and remembers the regressed factor of each column given each set."""

    def __init__(self, table: Table, width: float, max_rank: int, residualize: bool) -> None:
        self._table, self._width, self._max_rank = table, width, max_rank
        self._stage = RegressionStage(table) if residualize else None
        self._values = (table.scored if residualize else table).summaries.standardized
        # Room for one of each at the largest size, or a query would build it twice.
        limit = max(256 << 20, 10 * max_rank * table.n_rows)
        self._regressions: ByteCache[Regression] = ByteCache(limit)
        self._spectra: ByteCache[Spectrum] = ByteCache(limit)

    def regression(self, given: Given) -> Regression:
        def make() -> Regression:
            points, rows = self._conditions(given), self._table.n_rows
            if self._stage is None:
                constant = np.full((1, rows), rows**-0.5)
                return Regression(points, constant, _PUBLISHED_RIDGE, self._max_rank)
            return Regression(points, self._stage.basis(given).rows, _RIDGE, self._max_rank)

        return self._regressions.get(given, make)

    def of(self, column: int, given: Given, *, joint: bool) -> Spectrum | Status:
        """The kernel of a column or, if `joint`, of it and the conditions; or why there is none."""
        if (found := self._spectra.find((column, given, joint))) is not None:
            return found
        fit, points = None, self._points(column)
        if given and self._stage is not None:
            fit = self._stage.fit(column, given)
            if fit.status != Status.EXACT:
                return fit.status
            if not fit.discrete:
                points = normal_score_table(self._table.n_rows)[fit.ranks][None] / self._width
        elif given and is_linear_function(self._values, column, given):
            return Status.DETERMINED
        if joint:
            points = np.vstack((points, self._conditions(given) / 2))
        tolerance = _JOINT_TOLERANCE if joint else _ALONE_TOLERANCE
        factor = gaussian_factor(
            points, self._max_rank, mean_error=tolerance / max(1, self._width) ** 2
        )
        factor -= factor.mean(axis=1, keepdims=True)
        if fit is not None:
            fit.remove(factor)
        if given:
            self.regression(given).remove(factor)
        found = Spectrum.of(factor)
        if not len(found.values):
            return Status.DETERMINED
        if fit is not None and fit.discrete:
            fitted = fit.basis.rows @ found.diagonal @ fit.basis.rows
            found = found._replace(expected=np.maximum(fitted, 0))
        self._spectra.keep((column, given, joint), found)
        return found

    def _points(self, column: int) -> Floats:
        """`[coordinate, row]` in units of the width. Categories are the corners of a simplex."""
        if column not in self._table.unordered:
            return self._values[column : column + 1] / self._width
        levels = np.arange(len(self._table.categories[column]))
        return (self._table.values[column] == levels[:, None]) * (math.sqrt(2) / self._width)

    def _conditions(self, given: Given) -> Floats:
        return np.vstack([self._points(column) for column in given]) / math.sqrt(len(given))
