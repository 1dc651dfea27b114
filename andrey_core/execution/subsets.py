"""Every subset of some pools, as chunks of queries grouped by conditioning set."""

from functools import cached_property

import attrs
import numpy as np
from scipy.special import binom

from andrey_core.arrays import Array, Bools, Ints, differences
from andrey_core.citest.queries import Queries
from andrey_core.jit import kernel, unsigned


@attrs.frozen(eq=False, slots=False)
class Families:
    """Pairs to test, and where their conditions come from.

    A family is an anchor column, a pool of columns, and partners. It asks about the anchor and
    each partner given every subset of the pool that leaves the partner out. Lists are stored
    end to end, with their `starts`, as int32. Pools follow one order of the columns.
    """

    n_columns: int
    anchors: Ints
    pool_starts: Ints
    pools: Ints
    partner_starts: Ints
    partners: Ints
    pair_ids: Ints
    """For each partner, the number of its pair in the tally."""
    twins: Ints
    """For each partner, an earlier family that asks about the same pair, or the family count."""

    @classmethod
    def between(cls, pairs: Ints, edges: Ints, order: Ints) -> "Families":
        """Ask about `pairs` given the neighbours, along `edges`, of either end."""
        place = order.argsort().astype(np.int32)
        pool_starts, pools, _ = _incidence(edges, place, order)
        starts, partners, ids = (
            _incidence(pairs, place, order) if pairs is not edges else (pool_starts, pools, _)
        )
        own = np.arange(len(order), dtype=np.int32).repeat(differences(starts))
        twins = np.where(place[partners] < own, place[partners], np.int32(len(order)))
        return cls(len(order), order, pool_starts, pools, starts, partners, ids, twins)

    @classmethod
    def marginal(cls, pairs: Ints, n_columns: int) -> "Families":
        """Ask about `pairs`, which are sorted by their first column, with no conditions."""
        columns = np.arange(n_columns + 1, dtype=np.int32)
        starts = np.searchsorted(pairs[:, 0], columns).astype(np.int32)
        ids = np.arange(len(pairs), dtype=np.int32)
        partners = np.ascontiguousarray(pairs[:, 1])
        no_twins = np.full_like(ids, n_columns)
        return cls(
            n_columns, columns[:-1], 0 * columns, columns[:0], starts, partners, ids, no_twins
        )

    @classmethod
    def separate(cls, pairs: Ints, pools: list[list[list[int]]], n_columns: int) -> "Families":
        """Ask about each pair given each of its own pools."""
        ids = np.repeat(np.arange(len(pairs), dtype=np.int32), [len(own) for own in pools])
        flat = [pool for own in pools for pool in own]
        return cls(
            n_columns,
            pairs[ids, 0],
            np.cumsum([0, *map(len, flat)], dtype=np.int32),
            np.array([column for pool in flat for column in pool], np.int32),
            np.arange(len(ids) + 1, dtype=np.int32),
            pairs[ids, 1],
            ids,
            np.full_like(ids, len(ids)),
        )

    @cached_property
    def pool_sizes(self) -> Ints:
        """The size of each pool; -1 for a family with no partner."""
        return np.where(differences(self.partner_starts) > 0, differences(self.pool_starts), -1)

    @cached_property
    def holders(self) -> Array:
        """`[column, word]`: a bit for each family that has partners and the column in its pool."""
        bits = np.zeros((self.n_columns, len(self.anchors) // 64 + 1), np.uint64)
        if not len(self.pools):
            return bits
        family = np.repeat(
            np.arange(len(self.anchors), dtype=np.uint64), differences(self.pool_starts)
        )
        used = (self.pool_sizes[family] > 0).astype(np.uint64)
        np.bitwise_or.at(bits, (self.pools, family >> 6), used << (family & 63))
        return bits

    def count(self, size: int) -> float:
        """At most how many queries have conditioning sets of `size`."""
        usable = self.pool_sizes >= size
        return float(
            binom(self.pool_sizes[usable], size) @ differences(self.partner_starts)[usable]
        )


def _incidence(pairs: Ints, place: Ints, order: Ints) -> tuple[Ints, Ints, Ints]:
    """For each column in `order`: the other ends of its pairs, in order, and their numbers."""
    ends = place[pairs]
    near, far = ends.ravel(), ends[:, ::-1].ravel()
    by_end = (near.astype(np.int64) * len(order) + far).argsort()
    starts = np.bincount(near + 1, minlength=len(order) + 1).cumsum()
    return starts.astype(np.int32), order[far[by_end]], (by_end // 2).astype(np.int32)


@attrs.frozen(eq=False)
class Skips:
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
    return np.array([0] * _SUBSET + list(range(size)), np.int64)


def next_chunk(
    families: Families, skips: Skips, cursor: Ints, enough: int, most: int
) -> tuple[Queries, Ints]:
    """The queries from `cursor` on, which is advanced, and the number of each one's pair.

    The chunk ends with the first set that brings it to `enough` queries, or at `most`.
    """
    f, size = families, len(cursor) - _SUBSET
    pairs, ids = np.empty((most, 2), np.int32), np.empty(most, np.int32)
    sets, starts = np.empty((enough, size), np.int32), np.zeros(enough + 1, np.int32)
    groups = _enumerate(
        (f.anchors, f.pool_starts, f.pools, f.partner_starts, f.partners, f.pair_ids, f.twins),
        f.holders,
        (skips.wanted, skips.tiers, skips.blocked_starts, skips.blocked),
        cursor,
        (pairs, ids, sets, starts),
    )
    count = starts[groups]
    return Queries(pairs[:count], sets[:groups], starts[: groups + 1]), ids[:count]


# A set is visited once, from the first family whose pool holds it, and then serves every such
# family. So a test prepares each set once, and the order of queries does not depend on chunking.
@kernel
def _enumerate(
    families: tuple[Ints, ...],
    holders: Array,
    skips: tuple[Array, ...],
    cursor: Ints,
    out: tuple[Ints, ...],
) -> int:
    anchors, pool_starts, pools, partner_starts, partners, pair_ids, twins = families
    wanted, tiers, blocked_starts, blocked = skips
    pairs, ids, sets, starts = out
    subset = cursor[_SUBSET:]
    size, count, groups, one = len(subset), 0, 0, np.uint64(1)
    in_set = np.zeros(len(holders) + 1, np.bool_)
    in_set[-1] = True  # The padding of blocked sets.
    holding = np.empty(holders.shape[1], np.uint64)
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
