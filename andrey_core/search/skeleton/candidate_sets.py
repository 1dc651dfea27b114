"""Pairs to test, and the pools that their conditions come from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import binom

from andrey_core.data.arrays import Array, Bools, Ints


class CandidateSets(NamedTuple):
    """An entry is an anchor column, a pool of columns, and partners.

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
    """For each partner, an earlier entry that asks about the same pair, or the entry count."""
    holders: Array
    """`[column, word]`: a bit for each entry that has partners and the column in its pool."""
    widest: int
    """The largest pool of an entry with partners."""

    @classmethod
    def between(
        cls, pairs: Ints, edges: Ints, ranks: Ints, root: int | None = None
    ) -> "CandidateSets":
        """Ask about `pairs` given the neighbours, along `edges`, of either end other than `root`.

        Columns come in a canonical order, the busiest first, so likely separators are tried early.
        """
        n = len(ranks)
        order = np.lexsort((ranks, -np.bincount(edges.ravel(), minlength=n))).astype(np.int32)
        place = np.argsort(order).astype(np.int32)
        starts, partners, pair_ids = pools = _incidence(pairs, place)
        if edges is not pairs or root is not None:
            pools = _incidence(edges, place, root)
        twins = place[partners]
        twins[twins > np.repeat(np.arange(n), np.diff(starts))] = n
        return cls._of(n, order, *pools[:2], starts, partners, pair_ids, twins)

    @classmethod
    def marginal(cls, allowed: Bools) -> tuple[Ints, "CandidateSets"]:
        """The pairs above the diagonal of a symmetric matrix, and entries with empty pools."""
        n, upper = len(allowed), np.triu(allowed, 1)
        columns, counts = np.arange(n, dtype=np.int32), np.count_nonzero(upper, axis=1)
        partners = np.broadcast_to(columns, (n, n))[upper]
        pairs = np.column_stack((np.repeat(columns, counts), partners))
        starts, ids = (
            np.append(0, counts).cumsum(dtype=np.int32),
            np.arange(len(pairs), dtype=np.int32),
        )
        asked = starts, partners, ids, np.full_like(ids, n)
        return pairs, cls._of(n, columns, np.zeros(n + 1, np.int32), columns[:0], *asked)

    @classmethod
    def separate(
        cls, pairs: Ints, pools: Sequence[Sequence[Sequence[int]]], n_columns: int
    ) -> "CandidateSets":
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
    def _of(cls, n_columns: int, *lists: Ints) -> "CandidateSets":
        pool_starts, pools, partner_starts = lists[1:4]
        sizes, asking = np.diff(pool_starts), np.diff(partner_starts) > 0
        entry = np.repeat(np.arange(len(sizes), dtype=np.uint64), sizes)
        holders = np.zeros((n_columns, len(sizes) // 64 + 1), np.uint64)
        bits = asking[entry].astype(np.uint64) << (entry & 63)
        np.add.at(
            holders.ravel(), pools * np.intp(holders.shape[1]) + (entry >> 6).astype(np.intp), bits
        )
        return cls._make((*lists, holders, int(sizes.max(initial=0, where=asking))))

    def hold(self, owner: Ints, members: Ints, n_pairs: int) -> Bools:
        """By pair, whether one of its pools has its set. `members` belong to `partners[owner]`."""
        entry = np.repeat(np.arange(len(self.anchors)), np.diff(self.partner_starts))[owner]
        held = self.holders[members, entry >> 6] >> (entry & 63).astype(np.uint64) & 1
        lacking = np.bincount(owner, held == 0, len(self.partners))
        return np.bincount(self.pair_ids, lacking == 0, n_pairs) > 0

    def pool_sizes(self) -> Ints:
        """The size of each pool; -1 for an entry with no partner."""
        return np.where(np.diff(self.partner_starts) > 0, np.diff(self.pool_starts), -1)

    def queries(self, size: int) -> float:
        """At most how many queries have conditioning sets of `size`."""
        sizes = self.pool_sizes()
        usable = sizes >= size
        return float(binom(sizes[usable], size) @ np.diff(self.partner_starts)[usable])

    def ceiling(self, size: int) -> int:
        """A cruder bound than `queries`, and far quicker."""
        return len(self.partners) * math.comb(self.widest, size)


def _incidence(pairs: Ints, place: Ints, root: int | None = None) -> tuple[Ints, Ints, Ints]:
    """For each column but `root`, by `place`: its start, and its pairs' other ends and numbers."""
    near, far = pairs.ravel(), pairs[:, ::-1].ravel()
    ends = np.argsort(place[near] * np.int32(len(place)) + place[far]).astype(np.int32)
    ends = ends if root is None else ends[near[ends] != root]
    starts = np.searchsorted(place[near[ends]], np.arange(len(place) + 1))
    return starts.astype(np.int32), far[ends].astype(np.int32, copy=False), ends >> 1
