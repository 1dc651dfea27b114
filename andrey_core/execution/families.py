"""Pairs to test, and the pools that their conditions come from."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import binom

from andrey_core.arrays import Array, Bools, Ints, differences, filled
from andrey_core.jit import plain_kernel, unsigned


class Families(NamedTuple):
    """A family is an anchor column, a pool of columns, and partners.

    It asks about the anchor and each partner given every subset of the pool that leaves the partner
    out. Lists are stored end to end, with their `starts`, as int32. Pools follow one order of the
    columns.
    """

    anchors: Ints
    pool_starts: Ints
    pools: Ints
    partner_starts: Ints
    partners: Ints
    pair_ids: Ints
    """For each partner, the number of its pair in the tally."""
    twins: Ints
    """For each partner, an earlier family that asks about the same pair, or the family count."""
    holders: Array
    """`[column, word]`: a bit for each family that has partners and the column in its pool."""
    widest: int
    """The largest pool of a family with partners."""

    @classmethod
    def between(cls, pairs: Ints, edges: Ints, ranks: Ints) -> "Families":
        """Ask about `pairs` given the neighbours, along `edges`, of either end.

        Columns come in a canonical order, the busiest first, so likely separators are tried early.
        """
        return cls._make(lists_between(pairs, edges, ranks))

    @classmethod
    def marginal(cls, allowed: Bools) -> tuple[Ints, "Families"]:
        """The pairs above the diagonal of a symmetric matrix, and families with empty pools."""
        n = len(allowed)
        count = int(np.count_nonzero(allowed) - np.count_nonzero(allowed.diagonal())) // 2
        pairs, partners = np.empty((count, 2), np.int32), np.empty(count, np.int32)
        starts, columns = np.zeros(n + 1, np.int32), np.arange(n, dtype=np.int32)
        _list_pairs(allowed, pairs, partners, starts)
        asked = starts, partners, np.arange(count, dtype=np.int32), filled(count, n, np.int32)
        return pairs, cls._of(n, columns, np.zeros(n + 1, np.int32), columns[:0], *asked)

    @classmethod
    def separate(cls, pairs: Ints, pools: list[list[list[int]]], n_columns: int) -> "Families":
        """Ask about each pair given each of its own pools."""
        ids = np.repeat(np.arange(len(pairs), dtype=np.int32), [len(own) for own in pools])
        flat = [pool for own in pools for pool in own]
        return cls._of(
            n_columns,
            pairs[ids, 0],
            np.cumsum([0, *map(len, flat)], dtype=np.int32),
            np.array([column for pool in flat for column in pool], np.int32),
            np.arange(len(ids) + 1, dtype=np.int32),
            pairs[ids, 1],
            ids,
            np.full_like(ids, len(ids)),
        )

    @classmethod
    def _of(cls, n_columns: int, *lists: Ints) -> "Families":
        return cls._make(lists + _holders(n_columns, lists[1], lists[2], lists[3]))

    def pool_sizes(self) -> Ints:
        """The size of each pool; -1 for a family with no partner."""
        return np.where(differences(self.partner_starts) > 0, differences(self.pool_starts), -1)

    def queries(self, size: int) -> float:
        """At most how many queries have conditioning sets of `size`."""
        sizes = self.pool_sizes()
        usable = sizes >= size
        return float(binom(sizes[usable], size) @ differences(self.partner_starts)[usable])

    def ceiling(self, size: int) -> int:
        """A cruder bound than `queries`, and far quicker."""
        return len(self.partners) * math.comb(self.widest, size)


def lists_between(pairs: Ints, edges: Ints, ranks: Ints) -> tuple[Any, ...]:
    """The fields of `Families.between`."""
    n = len(ranks)
    order, place = np.empty(n, np.int32), np.empty(n, np.int32)
    _busiest_first(edges, ranks, order, place, np.empty(n + 1, np.int32))
    pools = asked = _incidence(edges, order, place)
    if pairs is not edges:
        asked = _incidence(pairs, order, place)
    return (order, pools[0], pools[1], *asked, *_holders(n, pools[0], pools[1], asked[0]))


def _holders(
    n_columns: int, pool_starts: Ints, pools: Ints, partner_starts: Ints
) -> tuple[Array, int]:
    holders = np.empty((n_columns, (len(pool_starts) - 1) // 64 + 1), np.uint64)
    return holders, _hold(pool_starts, pools, partner_starts, holders)


def _incidence(pairs: Ints, order: Ints, place: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """For each column in `order`: its start, and its pairs' other ends, numbers and twins."""
    starts, lists = np.empty(len(order) + 1, np.int32), np.empty((3, 2 * len(pairs)), np.int32)
    _sort_by_end(pairs, order, place, starts, lists)
    return starts, lists[0], lists[1], lists[2]


# A counting sort by degree of the columns in order of rank.
@plain_kernel
def _busiest_first(edges: Ints, ranks: Ints, order: Ints, place: Ints, ahead: Ints) -> None:
    n = len(ranks)
    ahead[n] = 0
    for column in range(n):
        order[ranks[column]], place[column], ahead[column] = column, n - 1, 0
    for edge in range(len(edges)):
        place[edges[edge, 0]] -= 1
        place[edges[edge, 1]] -= 1
    for column in range(n):
        ahead[place[column] + 1] += 1
    for i in range(n):
        ahead[i + 1] += ahead[i]
    for column in order:
        bucket = place[column]
        place[column] = ahead[bucket]
        ahead[bucket] += 1
    for column in range(n):
        order[place[column]] = column


# Two counting sorts: of the pairs' ends by their own place, and then by that of the other end.
@plain_kernel
def _sort_by_end(pairs: Ints, order: Ints, place: Ints, starts: Ints, lists: Ints) -> None:
    n, ends = len(order), 2 * len(pairs)
    for i in range(n + 1):
        starts[i] = 0
    for end in range(ends):
        starts[place[pairs[end >> 1, end & 1]] + 1] += 1
    for i in range(n):
        starts[i + 1] += starts[i]
    for end in range(ends):
        near = unsigned(place[pairs[end >> 1, end & 1]])
        lists[2, starts[near]] = end
        starts[near] += 1
    for at in range(ends - 1, -1, -1):
        pair, side = unsigned(lists[2, at] >> 1), lists[2, at] & 1
        far = unsigned(place[pairs[pair, 1 - side]])
        starts[far] -= 1
        lists[0, starts[far]], lists[1, starts[far]] = pairs[pair, side], pair
    for family in range(n):
        for at in range(starts[family], starts[family + 1]):
            twin = place[lists[0, at]]
            lists[2, at] = twin if twin < family else n


@plain_kernel
def _list_pairs(matrix: Bools, pairs: Ints, partners: Ints, starts: Ints) -> None:
    count = 0
    for a in range(len(matrix)):
        for b in range(a + 1, len(matrix)):
            if matrix[a, b]:
                pairs[count, 0], pairs[count, 1], partners[count] = a, b, b
                count += 1
        starts[a + 1] = count


@plain_kernel
def _hold(pool_starts: Ints, pools: Ints, partner_starts: Ints, holders: Array) -> int:
    widest = 0
    for column in range(len(holders)):
        for word in range(holders.shape[1]):
            holders[column, word] = 0
    for family in range(len(pool_starts) - 1):
        if partner_starts[family] < partner_starts[family + 1]:
            size = pool_starts[family + 1] - pool_starts[family]
            widest = size if size > widest else widest
            for at in range(pool_starts[family], pool_starts[family + 1]):
                holders[pools[at], family >> 6] |= np.uint64(1) << np.uint64(family & 63)
    return widest
