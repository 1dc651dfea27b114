"""The limit on the conditioning sets of one edge."""

import itertools
import math
from functools import cache

from andrey_core.data.arrays import Ints
from andrey_core.errors import BudgetError
from andrey_core.search.study.study import Study

EDGE_BUDGET = 1 << 20
"""The most conditioning sets that one end of an edge may supply: 17 minutes at 1 ms a query."""
SURELY_WITHIN_BUDGET = EDGE_BUDGET.bit_length() - 1
"""A pool of this size has no more subsets than that."""


class Budget:
    """Stops a search that cannot finish, as soon as that is plain."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._history: list[Ints] = []

    def check(self, pool_sizes: Ints, depth: int, anchors: Ints) -> None:
        """Refuse `depth` if it takes the pool of one of `anchors` past the budget."""
        self.refuse({anchors[i]: cause for i, cause in self.exceeded(pool_sizes, depth).items()})

    def exceeded(self, pool_sizes: Ints, depth: int) -> dict[int, tuple[int, int]]:
        """The pools that `depth` takes past the budget, with their size and the deepest that fits.

        A pool that two depths in a row have not shrunk is charged for all depths to come.
        """
        self._history.append(pool_sizes)
        limit, found = self._study.options.max_depth, {}
        for i in (pool_sizes > SURELY_WITHIN_BUDGET).nonzero()[0].tolist():
            size = int(pool_sizes[i])
            stuck = len(self._history) > 2 and self._history[-3][i] == size
            last = (size if limit is None else limit) if stuck else depth
            if (fits := _depths_within_budget(size)) <= last:
                found[i] = size, fits - 1
        return found

    def refuse(self, hubs: dict[int, tuple[int, int]]) -> None:
        """Stop the search if there are any of these columns, which `exceeded` describes."""
        for hub, (size, deepest) in hubs.items():
            raise BudgetError(
                f"{self._study.table.labels[hub]!r} is a hub: an edge of it has {size} possible "
                f"conditions, whose subsets pass the budget of {EDGE_BUDGET:,} queries for one "
                f"edge. Set max_depth to {deepest} or less; "
                f"{min(3, deepest)} is usual."
            )


@cache
def _depths_within_budget(size: int) -> int:
    """For how many depths, from 0, a pool of this size has no more subsets than the budget."""
    costs = itertools.accumulate(math.comb(size, depth) for depth in itertools.count())
    return next(depth for depth, cost in enumerate(costs) if cost > EDGE_BUDGET)
