"""Every subset of some pools, as chunks of queries grouped by conditioning set."""

from typing import Any, NamedTuple

import numpy as np

from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.jit import plain_kernel, unsigned


class Skips(NamedTuple):
    """Which queries are not worth asking."""

    wanted: Bools
    """By pair: whether it is still open. The tally closes pairs as answers arrive."""
    tiers: Ints
    """By column, -1 for none. No condition may be in a later tier than both of its pair."""
    blocked_starts: Ints
    blocked: Ints
    """By pair, sets padded with -1 whose supersets are untestable."""


# A cursor is: done, queries passed, family, holder, partner offset, then the subset's indices.
DONE, PASSED = 0, 1
_FAMILY, _HOLDER, _OFFSET, _SUBSET = 2, 3, 4, 5


def first_cursor(size: int) -> Ints:
    """The place of the first query with `size` conditions."""
    cursor = np.empty(_SUBSET + size, np.int64)
    for i in range(_SUBSET + size):
        cursor[i] = i - _SUBSET if i > _SUBSET else 0
    return cursor


def next_chunk(
    families: tuple[Any, ...], skips: tuple[Array, ...], cursor: Ints, enough: int, most: int
) -> tuple[Ints, Ints, Ints, Ints]:
    """The fields of the `Queries` from `cursor` on, and the number of each one's pair.

    It takes those of `Families` and `Skips`, and advances the cursor. The chunk ends with the first
    set that brings it to `enough` queries, or at `most`.
    """
    size, (n_columns, words) = len(cursor) - _SUBSET, families[-2].shape
    pairs, ids = np.empty((most, 2), np.int32), np.empty(most, np.int32)
    sets, starts = np.empty((enough, size), np.int32), np.empty(enough + 1, np.int32)
    scratch = np.empty(n_columns + 1, np.bool_), np.empty(words, np.uint64)
    groups = _enumerate(families, skips, cursor, (pairs, ids, sets, starts), scratch)
    count = starts[groups]
    return pairs[:count], sets[:groups], starts[: groups + 1], ids[:count]


# A set is visited once, from the first family whose pool holds it, and then serves every such
# family. So a test prepares each set once, and the order of queries does not depend on chunking.
@plain_kernel
def _enumerate(
    families: tuple[Any, ...],
    skips: tuple[Array, ...],
    cursor: Ints,
    out: tuple[Ints, ...],
    scratch: tuple[Bools, Array],
) -> int:
    anchors, pool_starts, pools, partner_starts, partners, pair_ids, twins, holders, _ = families
    wanted, tiers, blocked_starts, blocked = skips
    pairs, ids, sets, starts = out
    subset = cursor[_SUBSET:]
    size, count, groups, one = len(subset), 0, 0, np.uint64(1)
    in_set, holding = scratch
    for column in range(len(in_set)):
        in_set[column] = column == len(holders)  # The last is the padding of blocked sets.
    starts[0] = 0
    while cursor[_FAMILY] < (len(anchors) if size else 1):
        family = cursor[_FAMILY]
        pool = pool_starts[family]
        pool_size = pool_starts[family + 1] - pool
        if size and (pool_size < size or partner_starts[family] == partner_starts[family + 1]):
            cursor[_FAMILY] += 1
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
            if holder < family:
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
                    keep &= not (0 <= tiers[x] < latest and 0 <= tiers[y] < latest)
                if len(blocked):
                    for row in range(blocked_starts[pair], blocked_starts[pair + 1]):
                        inside = keep
                        for i in range(blocked.shape[1] * keep):
                            inside &= in_set[blocked[row, i]]
                        keep &= not inside
                slot = unsigned(count)
                pairs[slot, 0], pairs[slot, 1], ids[slot] = x, y, pair
                count += keep
            cursor[PASSED] += last - first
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
            cursor[_FAMILY] += 1
        else:
            subset[i] += 1
        for j in range(i + 1, size):
            subset[j] = subset[j - 1] + 1 if j else 0
    cursor[DONE] = 1
    return groups
