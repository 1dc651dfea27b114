"""What is left of each column given each set, and the comparison of two such residuals."""

import math
from typing import NamedTuple

import numpy as np

from andrey_ci_gpdc.distance import Ranked, distance_test
from andrey_ci_gpdc.process import Process, kernel_factor
from andrey_core import ByteCache, Given, RegressionStage, Status, Table
from andrey_core.data import Floats, normal_score_table
from andrey_core.regression import is_linear_function

LENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
"""The kernel's length scales, in standard deviations times the root of the number of conditions."""
_LINEAR_SHARE = 0.9
"""How much of the statistic's leading term is the plain correlation of the two residuals."""


class Residual(NamedTuple):
    values: Floats
    ranked: Ranked
    fitted: float
    """The degrees of freedom that its regression took."""
    discrete: bool

    @property
    def nbytes(self) -> int:
        return 4 * self.values.nbytes

    def compare(self, other: "Residual") -> tuple[float, float]:
        """The distance correlation of the two, and the p-value."""
        rows = len(self.values)
        # Two residuals of one regression lie in a smaller space, so they correlate more by chance.
        shared = min(self.fitted, other.fitted)
        surplus = shared / max(rows - 1 - shared, 1)
        correlation, p = distance_test(self.ranked, other.ranked, 1 + _LINEAR_SHARE * surplus)
        if self.discrete and other.discrete:
            # No such column is a function plus independent noise: both residuals still depend on
            # the conditions, and only their covariance is zero (Shah and Peters 2020).
            a, b = self.values, other.values
            variance = max(a**2 @ b**2, (a @ a) * (b @ b) / rows) * (1 + surplus)
            p = math.erfc(abs(a @ b) / math.sqrt(2 * variance))
        return correlation, p


class _Processes(NamedTuple):
    mean: Process
    spread: Process | None

    @property
    def nbytes(self) -> int:
        return self.mean.nbytes + (self.spread.nbytes if self.spread else 0)


class Residuals:
    """Builds and remembers each column's residual given each set."""

    def __init__(self, table: Table, max_rank: int, residualize: bool) -> None:
        self._rows, self._max_rank = table.n_rows, max_rank
        self._stage = RegressionStage(table) if residualize else None
        self._values = (table.scored if residualize else table).summaries.standardized
        # Room for one set at the largest size, or a query would decompose its kernels twice.
        limit = max(256 << 20, 16 * len(LENGTHS) * max_rank * table.n_rows)
        self._processes: ByteCache[_Processes] = ByteCache(limit)
        self._kept: ByteCache[Residual] = ByteCache()

    def of(self, column: int, given: Given) -> Residual | Status:
        """The residual, or why there is none."""
        if (found := self._kept.find((column, given))) is not None:
            return found
        values, fitted, discrete = self._values[column], 0.0, False
        if given:
            if self._stage is not None:
                fit = self._stage.fit(column, given)
                if fit.status != Status.EXACT:
                    return fit.status
                fitted, discrete = self._rows - 1 - fit.freedom, bool(fit.discrete)
                values = normal_score_table(self._rows)[fit.ranks]
                fit.remove(values[None])
            elif is_linear_function(self._values, column, given):
                return Status.DETERMINED
            mean, spread = self._processes.get(given, lambda: self._decompose(given))
            values, taken = mean.residual(values)
            fitted += taken
            if values.std() < 1e-9:
                return Status.DETERMINED
            # Of a row that is fitted exactly only rounding is left, which must not be ranked.
            values[np.abs(values) < 1e-6 * values.std()] = 0
            if spread is not None and not discrete:
                values = values * fit.basis.weights
                # The logarithm of a size that is kept from zero has nearly Gaussian noise.
                size = np.log(np.abs(values) + 0.2 * np.abs(values).mean())
                values *= np.exp(1.3 * (spread.residual(size)[0] - size))
        found = Residual(values, Ranked(values), fitted, discrete)
        self._kept.keep((column, given), found)
        return found

    def _decompose(self, given: Given) -> _Processes:
        points = self._values[list(given)] / math.sqrt(len(given))
        factors = [kernel_factor(points, length, self._max_rank) for length in LENGTHS]
        constant = np.full((1, self._rows), self._rows**-0.5)
        if self._stage is None:
            return _Processes(Process(factors, constant), None)
        # The stage has fitted what is smoothest, and the spread shows too little for fine detail.
        mean = Process(factors[:3], self._stage.basis(given).rows)
        return _Processes(mean, Process(factors[1:], constant))
