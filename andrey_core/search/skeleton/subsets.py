"""Every subset of some pools, as chunks of queries grouped by conditioning set."""

import copy
from typing import Any, NamedTuple

import numpy as np

from andrey_core.citest.queries import Queries
from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.jit import inline_kernel, plain_kernel, unsigned
from andrey_core.search.skeleton.candidate_sets import CandidateSets


class Skips(NamedTuple):
    """Which queries are not worth asking."""

    wanted: Bools
    """By pair: whether it is still open. The tally closes pairs as answers arrive."""
    tiers: Ints
    """By column, -1 for none."""
    blocked_starts: Ints
    blocked: Ints
    """By pair, sets padded with -1 whose supersets are untestable."""


# A cursor is: done, queries passed, pool, holder, partner offset, then the subset's indices.
_DONE, _PASSED, _POOL, _HOLDER, _OFFSET, _SUBSET = range(6)


class Subsets:
    """The `Stream` of all queries with `size` conditions."""

    def __init__(self, candidates: CandidateSets, size: int, skips: Skips) -> None:
        self._candidates, self._skips = candidates, skips
        self.size, self.ceiling = size, candidates.ceiling(size)
        self._cursor = np.append(np.zeros(_SUBSET, np.int64), np.arange(size))

    @property
    def done(self) -> bool:
        return bool(self._cursor[_DONE])

    @property
    def passed(self) -> int:
        return int(self._cursor[_PASSED])

    def total(self) -> float:
        return self._candidates.queries(self.size)

    def take(self, enough: int, most: int) -> tuple[Queries, Ints]:
        n_columns, words = self._candidates.holders.shape
        pairs, ids = np.empty((most, 2), np.int32), np.empty(most, np.int32)
        sets, starts = np.empty((enough, self.size), np.int32), np.empty(enough + 1, np.int32)
        scratch = np.empty(n_columns + 1, np.bool_), np.empty(words, np.uint64)
        task = tuple(self._candidates), tuple(self._skips), self._cursor
        count = starts[groups := _enumerate(*task, (pairs, ids, sets, starts), scratch)]
        return Queries(pairs[:count], sets[:groups], starts[: groups + 1]), ids[:count]

    def fork(self) -> "Subsets":
        other = copy.copy(self)
        other._cursor = self._cursor.copy()
        return other


@inline_kernel
def too_late(condition: Any, x: Any, y: Any) -> Any:
    """Given their tiers, whether a condition is later than both of its pair."""
    return (x >= 0) & (x < condition) & (y >= 0) & (y < condition)


# A set is visited once, from the first entry whose pool holds it, and then serves every such
# entry. So a test prepares each set once, and the order of queries does not depend on chunking.
@plain_kernel
def _enumerate(
    candidates: tuple[Any, ...],
    skips: tuple[Array, ...],
    cursor: Ints,
    out: tuple[Ints, ...],
    scratch: tuple[Bools, Array],
) -> int:
    anchors, pool_starts, pools, partner_starts, partners, pair_ids, twins, holders, _ = candidates
    wanted, tiers, blocked_starts, blocked = skips
    pairs, ids, sets, starts = out
    subset = cursor[_SUBSET:]
    size, count, groups, one = len(subset), 0, 0, np.uint64(1)
    in_set, holding = scratch
    for column in range(len(in_set)):
        in_set[column] = column == len(holders)  # The last is the padding of blocked sets.
    starts[0] = 0
    while cursor[_POOL] < (len(anchors) if size else 1):
        entry = cursor[_POOL]
        pool = pool_starts[entry]
        pool_size = pool_starts[entry + 1] - pool
        if size and (pool_size < size or partner_starts[entry] == partner_starts[entry + 1]):
            cursor[_POOL] += 1
            continue
        if count >= len(sets):
            return groups
        latest = -1
        for word in range(len(holding)):
            holding[word] = ~np.uint64(0)
        holding[-1] = (one << np.uint64(len(anchors) & 63)) - one
        for i in range(size):
            column = pools[pool + subset[i]]
            sets[groups, i], in_set[column], latest = column, True, max(latest, tiers[column])
            for word in range(len(holding)):
                holding[word] &= holders[column, word]
        holder = cursor[_HOLDER]
        while holder < len(anchors):
            bits = holding[holder >> 6] >> np.uint64(holder & 63)
            if not bits:
                holder = (holder | 63) + 1
                continue
            holder += int(np.log2(bits & (~bits + one)))
            if holder < entry:
                break
            x, first, last = anchors[holder], partner_starts[holder], partner_starts[holder + 1]
            for at in range(unsigned(first + cursor[_OFFSET]), unsigned(last)):
                if count == len(ids):
                    cursor[_HOLDER], cursor[_OFFSET] = holder, at - first
                    starts[groups + 1] = count
                    return groups + (count > starts[groups])
                # Every query is written and only some are kept, as a branch here is a coin toss.
                y, pair, twin = (
                    unsigned(partners[at]),
                    unsigned(pair_ids[at]),
                    unsigned(twins[at]),
                )
                asked = holding[twin >> 6] >> np.uint64(twin & 63) & one
                keep = wanted[pair] & ~in_set[y] & (asked == 0)
                if latest > 0:
                    keep &= not too_late(latest, tiers[x], tiers[y])
                if len(blocked):
                    for row in range(blocked_starts[pair], blocked_starts[pair + 1]):
                        inside = keep
                        for i in range(blocked.shape[1] * keep):
                            inside &= in_set[blocked[row, i]]
                        keep &= not inside
                slot = unsigned(count)
                pairs[slot, 0], pairs[slot, 1], ids[slot] = x, y, pair
                count += keep
            cursor[_PASSED] += last - first
            cursor[_OFFSET] = 0
            holder += 1
        cursor[_HOLDER] = 0
        for i in range(size):
            in_set[sets[groups, i]] = False
        if count > starts[groups]:
            groups += 1
            starts[groups] = count
        # Step to the next subset of this pool, or to the first of the next pool.
        i = size - 1
        while i >= 0 and subset[i] == pool_size - size + i:
            i -= 1
        if i < 0:
            cursor[_POOL] += 1
        else:
            subset[i] += 1
        for j in range(i + 1, size):
            subset[j] = subset[j - 1] + 1 if j else 0
    cursor[_DONE] = 1
    return groups
