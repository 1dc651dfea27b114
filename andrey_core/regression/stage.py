"""The regression stage of one table, and what it keeps between queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.citest.queries import Given, Status
from andrey_core.data.arrays import Floats, on_host
from andrey_core.data.cache import ByteCache
from andrey_core.data.linear import NEGLIGIBLE
from andrey_core.data.ranks import normal_score_table
from andrey_core.data.table import Table
from andrey_core.regression.basis import Basis
from andrey_core.regression.column import Column
from andrey_core.regression.fit import Fit, Fits
from andrey_core.regression.refining import SPARE_ROWS
from andrey_core.regression.rows import BATCH, LONG
from andrey_core.threads import thread_map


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
        self.batch = BATCH if xp is np and table.n_rows <= LONG else 1
        """The most columns for `fits`."""
        scale = 1 if xp is np else 8
        self._columns: ByteCache[Column] = ByteCache(scale * max(512 << 20, 1000 * table.n_rows))
        # A few bases only: one is seldom wanted again, and fresh memory costs as much as making it.
        few = max(4 << 20, min(2500 * table.n_rows, 48 << 20), 200 * table.n_rows)
        self._bases: ByteCache[Basis] = ByteCache(scale * few)
        self._residuals: ByteCache[Floats] = ByteCache()

    @staticmethod
    def rows_needed(n_given: int) -> int:
        """The fewest rows that leave something of a column after this many conditions."""
        return 4 * n_given + 2 + SPARE_ROWS

    def column(self, position: int) -> Column:
        return self._columns.get(position, lambda: Column(self.table, position, self._xp))

    def basis(self, given: Given) -> Basis:
        """The basis of a set. Hold on to it while fitting several columns."""

        long = self._xp is np and self.table.n_rows > LONG

        def make() -> Basis:
            columns = thread_map(self.column, given) if long else [*map(self.column, given)]
            return Basis(columns, self.table.n_rows, self._most_interactions, self._xp)

        return self._bases.get(given, make)

    def fit(self, position: int, given: Given, basis: Basis | None = None) -> Fit:
        """Regress the column at `position` on `given`, whose `basis` may be passed in."""
        return self.fits([position], basis or self.basis(given))[0]

    def fits(self, positions: Sequence[int], basis: Basis) -> Fits:
        """`fit` for up to `batch` columns at once."""
        return Fits([self.column(position) for position in positions], basis)

    def residual_scores(self, position: int, given: Given) -> Floats | Status:
        """The normal scores of `Fit.ranks`, remembered; or why there are none."""
        if (scores := self._residuals.find((position, given))) is None:
            fit = self.fit(position, given)
            if fit.status != Status.EXACT:
                return fit.status
            scores = normal_score_table(self.table.n_rows)[on_host(fit.ranks)]
            self._residuals.keep((position, given), scores)
        return scores
