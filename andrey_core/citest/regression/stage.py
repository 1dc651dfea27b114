"""One column regressed on one conditioning set."""

import math
from typing import Any

import numpy as np

from andrey_core.arrays import Floats, aligned, namespace, on_host
from andrey_core.cache import ByteCache
from andrey_core.citest.queries import Given, Status
from andrey_core.citest.regression import shapes
from andrey_core.citest.regression.basis import Basis, restoring_weights
from andrey_core.citest.regression.column import Column
from andrey_core.citest.regression.rows import (
    inner,
    leverage,
    orthonormalize,
    remove,
    subtract,
)
from andrey_core.linear import NEGLIGIBLE
from andrey_core.ranks import double_ranks, score_table, sorting_order
from andrey_core.table import Table

_SPARE_ROWS = 8
_MOST_ADDED = 32
_LINK_SPLINES = 7
_FEWEST_WITNESSES = 5


def is_linear_function(columns: Floats, position: int, given: Given) -> bool:
    """Whether standardized `columns[given]` determine one linearly; for tests without the stage."""
    values, conditions = columns[position], columns[list(given)]
    weights = np.linalg.lstsq(conditions @ conditions.T, conditions @ values)[0]
    return bool(np.var(values - weights @ conditions) < NEGLIGIBLE)


class RegressionStage:
    """Regresses any column of a gap-free table on any set of others. It draws nothing at random.

    `most_interactions` caps the interaction terms that all responses share. With CuPy as `xp`,
    the arrays of a `Fit` are on the GPU. Pass each set's positions in one order.
    """

    def __init__(self, table: Table, most_interactions: int = 100, xp: Any = np) -> None:
        self.table, self._most_interactions, self._xp = table, most_interactions, xp
        room = 1 if xp is np else 8
        self._columns: ByteCache[Column] = ByteCache(room * 512 << 20)
        self._bases: ByteCache[Basis] = ByteCache(room * 48 << 20)
        self._steps: ByteCache[Any] = ByteCache()
        self._residuals: ByteCache[Floats] = ByteCache()

    @staticmethod
    def rows_needed(n_given: int) -> int:
        """The fewest rows that leave something of a column after this many conditions."""
        return 4 * n_given + 2 + _SPARE_ROWS

    def column(self, position: int) -> Column:
        return self._columns.get(position, lambda: Column(self.table, position, self._xp))

    def basis(self, given: Given) -> Basis:
        """The basis of a set. Hold on to it while fitting several columns."""

        def make() -> Basis:
            columns = [self.column(position) for position in given]
            return Basis(columns, self.table.n_rows, self._most_interactions, self._xp)

        return self._bases.get(given, make)

    def fit(self, position: int, given: Given, basis: Basis | None = None) -> "Fit":
        """Regress the column at `position` on `given`, whose `basis` may be passed in."""
        basis = basis or self.basis(given)
        steps = [
            (column, self._step_weights(other, column, basis))
            for other, column in zip(given, basis.columns)
            if not column.is_saturated(basis.n_splines)
        ]
        return Fit(self.column(position), basis, steps)

    def residual_scores(self, position: int, given: Given) -> Floats | Status:
        """The normal scores of `Fit.ranks`, remembered; or why there are none."""
        if (scores := self._residuals.find((position, given))) is None:
            fit = self.fit(position, given)
            if fit.status != Status.EXACT:
                return fit.status
            scores = score_table(self.table.n_rows)[on_host(fit.ranks)]
            self._residuals.keep((position, given), scores)
        return scores

    def _step_weights(self, position: int, column: Column, basis: Basis) -> Any:
        def make() -> Any:
            if len(basis.columns) == 1:
                return column.step_weights(basis.rows)
            own = self._xp.ones((1 + column.width(basis.n_splines), self.table.n_rows))
            column.expand(basis.n_splines, own[1:])
            return column.step_weights(orthonormalize(own))

        return self._steps.get((position, basis.n_splines), make)


class Fit:
    """A column's regression: the shared basis, and functions chosen for this column alone."""

    def __init__(self, column: Column, basis: Basis, steps: list[tuple[Column, Any]]) -> None:
        self.column, self.basis, self._steps = column, basis, steps
        self._xp = namespace(basis.rows)
        self._rows = rows = basis.rows.shape[1]
        self._own: Any = basis.rows[:0]
        self.status = Status.EXACT
        """`DETERMINED` or `TOO_FEW_ROWS` if nothing is left to test."""
        self.lumpy = column.dominated
        """Whether the column has too few values for its residual to be ranked."""
        self.ranks: Any = column.ranks
        """Twice each rank, from 0, of the residual; of the column itself if it is `lumpy`."""
        if not basis.columns:
            return
        if rows - len(basis.rows) < _SPARE_ROWS:
            self.status = Status.TOO_FEW_ROWS
            return
        response, residual = self._choose_response()
        self.refine(residual)
        if len(basis.columns) > 1 and not column.rare:
            self._add_link(response - residual, residual)
        left = float(inner(residual, residual)[0, 0]) / rows
        if left < NEGLIGIBLE and (not column.categorical or self._all_determined()):
            self.status = Status.DETERMINED
        # Ranking the residual of a lumpy column would turn fitting noise into a function of S.
        self.lumpy |= column.gap > 0.5 * math.sqrt(left)
        if not self.lumpy:
            weights = basis.weights
            if len(self._own):
                weights = restoring_weights(basis.leverage + leverage(self._own))
            scaled = residual[0] * weights
            self.ranks = double_ranks(scaled, sorting_order(scaled), 1e-9 * math.sqrt(left))

    @property
    def freedom(self) -> int:
        """The rows less the functions fitted."""
        return self._rows - len(self.basis.rows) - len(self._own)

    def remove(self, rows: Any) -> None:
        """Replace `rows[feature, sample]` by their residuals on all the functions fitted."""
        remove(rows, self.basis.rows)
        if len(self._own):
            remove(rows, self._own)

    def refine(self, residuals: Any, watched: int = 0) -> None:
        """Add the steps and products that `residuals[watched]` calls for, and remove them.

        A smooth basis cannot fit a jump, nor hold every interaction of many columns. Once one
        function has passed the bar of chance, more are likely, and the bar is lowered.
        """
        residual = residuals[watched : watched + 1]
        if self.column.rare:
            return
        bar = 1.2 * math.log(self._rows) + 5
        while len(self._own) < _MOST_ADDED and self.freedom > max(_SPARE_ROWS, self._rows // 3):
            left = float(inner(residual, residual)[0, 0])
            gain, function = self.basis.best_product(residual[0])
            for column, weights in self._steps:
                step_gain, place = shapes.best_step(residual[0], column.order, weights)
                if step_gain > max(gain, bar * left / self.freedom):
                    gain, function = step_gain, column.step(place)
            if gain <= bar * left / self.freedom or left < NEGLIGIBLE * 1e-3:
                return
            new = self._new(function[None])
            # A few outliers can give a large gain; a real effect rests on many rows.
            shares = new * residual
            if not len(new) or shares.sum() ** 2 < _FEWEST_WITNESSES * (shares * shares).sum():
                return
            self._add(new, residuals)
            if gain > 1.3 * bar * left / self.freedom:
                bar = min(bar, 9)

    def _choose_response(self) -> tuple[Any, Any]:
        """The response, of squared length `rows`, and its residual."""
        column, rows = self.column, self._rows
        if column.categorical:
            # The contrast of the categories that the conditions predict best.
            contrasts = orthonormalize(column.factors.copy())
            shared = inner(contrasts, self.basis.rows)
            best = np.linalg.eigh(shared @ shared.T)[1][:, -1:].T * rows**0.5
            response, weights = self._xp.asarray(best) @ contrasts, best @ shared
        else:
            # Values or normal scores, whichever has the larger Gaussian likelihood.
            both = inner(column.responses, self.basis.rows)
            raw, scored = (rows - np.einsum("ij,ij->i", both, both)).tolist()
            exact = min(raw, scored) < 1e-9 * rows
            pick = int(scored * (1 if exact else math.exp(-2 * column.stretch)) < raw)
            response, weights = column.responses[pick : pick + 1], both[pick : pick + 1]
        residual = response.copy()
        subtract(residual, weights, self.basis.rows)
        return response, residual

    def _add_link(self, fitted: Any, residual: Any) -> None:
        """Add splines of the fitted values, which repair a distortion of the whole response."""
        explained = float(inner(fitted, fitted)[0, 0])
        chance = (self._rows - explained) * (self._rows - self.freedom) / self.freedom
        if explained < 2 * chance or self.freedom < _SPARE_ROWS + 2 * _LINK_SPLINES:
            return
        squashed = fitted[0] / self._xp.sqrt(fitted[0] * fitted[0] + 6 * explained / self._rows)
        functions = aligned((_LINK_SPLINES, self._rows), xp=self._xp)
        shapes.splines(squashed, float(squashed.min()), float(squashed.max()), functions)
        self._add(self._new(functions[1:]), residual)  # All of them add up to a constant.

    def _new(self, functions: Any) -> Any:
        """An orthonormal basis of what `functions`, with values near 1, add."""
        self.remove(functions)
        return orthonormalize(functions, np.full(len(functions), 1e3))

    def _add(self, new: Any, residuals: Any) -> None:
        if len(new):
            remove(residuals, new)
            self._own = self._xp.concatenate((self._own, new)) if len(self._own) else new

    def _all_determined(self) -> bool:
        indicators = self.column.indicators()
        self.remove(indicators)
        return bool(inner(indicators, indicators).trace() < NEGLIGIBLE * self._rows)
