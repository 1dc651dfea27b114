"""What a stage of the skeleton search keeps of its answers."""

import numpy as np

from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.jit import plain_kernel, unsigned

_BOUND = int(Status.BOUND)


class Separations:
    """For each pair: the first set that separates it or, failing that, the nearest miss."""

    def __init__(self, count: int, size: int, alpha: float, wanted: Bools | None) -> None:
        self._alpha = alpha
        self.wanted = np.ones(count, bool) if wanted is None else wanted.copy()
        self.p, self.bound = np.full(count, -1.0), np.zeros(count, bool)
        self.sets = np.empty((count, size), np.int32)
        self.untestable = np.empty((0, size + 2), np.int32)
        """Each row is a pair's number, a status, and the conditions."""

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        status = answers.status
        chunk = queries.sets, queries.starts, pair_ids, answers.p, status
        if keep_best(chunk, self._alpha, (self.wanted, self.p, self.sets, self.bound)):
            at = status > Status.BOUND
            rows = np.column_stack((pair_ids[at], status[at], queries.columns()[at, 2:]))
            self.untestable = np.vstack((self.untestable, rows))

    def note(self) -> str:
        return f"{np.count_nonzero(self.wanted):,} edges left"


# Answers that workers gave for a pair after the one that closed it are dropped, so the outcome
# is that of asking one query at a time.
@plain_kernel
def keep_best(chunk: tuple[Array, ...], alpha: float, found: tuple[Array, ...]) -> bool:
    """Take a chunk's answers into `found`. Returns whether any was untestable."""
    sets, starts, pair_ids, p, status = chunk
    wanted, best_p, best_set, bound = found
    any_untestable = False
    for group in range(len(sets)):
        for query in range(unsigned(starts[group]), unsigned(starts[group + 1])):
            pair = unsigned(pair_ids[query])
            if not wanted[pair]:
                status[query] = 0
            elif status[query] > _BOUND:
                any_untestable = True
            elif p[query] > best_p[pair]:
                best_p[pair], bound[pair] = p[query], status[query] == _BOUND
                wanted[pair] = p[query] <= alpha
                for i in range(sets.shape[1]):
                    best_set[pair, i] = sets[group, i]
    return any_untestable
