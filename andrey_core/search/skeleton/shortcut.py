"""Edges with many conditioning sets, settled by the test's own search where it has one."""

from functools import partial

import numpy as np
from scipy.special import binom

from andrey_core.citest.queries import Queries, Status
from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.subsets import too_late
from andrey_core.search.study.study import Study

_WORTH_A_DEPTH, _WORTH_AN_EDGE = 1 << 23, 1 << 6
"""The queries from which a depth, and an edge in it, are handed to `Speedups.seek`.

Listing a smaller depth takes under a second. So small an edge is as quick to list as to bound.
"""


def settle(
    study: Study,
    title: str,
    edges: Ints,
    candidates: CandidateSets,
    size: int,
    budget: int,
    hubs: list[int],
) -> tuple[Bools, Bools] | None:
    """Which edges need no further queries at this depth, and which of those are separated.

    It is None if the test has no search or the depth is not worth it. The edges of `hubs`, whose
    subsets would pass the `budget`, are always tried.
    """
    test = study.test
    able = size > 2 and study.asker.speedups.seek and test.table.n_rows >= test.rows_needed(size)
    many = able and candidates.ceiling(size) > _WORTH_A_DEPTH < candidates.queries(size)
    if not (many or (able and hubs)):
        return None
    task = edges, candidates, size, budget, hubs
    found = study.execution.once(partial(_seek, study, title, *task), *task)
    separated = found["p"] > study.options.alpha
    exact = np.zeros(len(edges), bool)
    study.evidence.record(edges, found["p"], found["sets"], exact, ~separated)
    return found["settled"], separated


def _seek(
    study: Study,
    title: str,
    edges: Ints,
    candidates: CandidateSets,
    size: int,
    budget: int,
    hubs: list[int],
) -> dict[str, Array]:
    seek = study.asker.speedups.seek
    assert seek is not None
    study.execution.progress.start(title, 2 * len(edges))
    entry = np.repeat(np.arange(len(candidates.anchors)), np.diff(candidates.partner_starts))
    subsets = binom(np.maximum(candidates.pool_sizes()[entry] - 1, 0), size)
    at_hub = np.isin(candidates.anchors[entry], hubs)
    settled = np.bincount(candidates.pair_ids, subsets / _WORTH_AN_EDGE + at_hub, len(edges)) >= 1
    p, sets = np.full(len(edges), -1.0), np.zeros((len(edges), size), np.int32)
    handed = np.flatnonzero(settled[candidates.pair_ids])
    ends: Ints = handed[np.argsort(candidates.pair_ids[handed], kind="stable")].reshape(-1, 2)
    # The end with fewer subsets goes first, as a set from there spares the other's search.
    ends = np.where(subsets[ends[:, :1]] < subsets[ends[:, 1:]], ends, ends[:, ::-1])
    for turn, side in enumerate(ends.T):
        for block in np.array_split(side, len(side) // 4096 + 1):
            at = block[p[candidates.pair_ids[block]] <= study.options.alpha]
            pairs = np.column_stack((candidates.anchors[entry[at]], candidates.partners[at]))
            usable, starts, pools = _pools(
                candidates, entry[at], pairs, study.constraints.tiers, size
            )
            ids, pairs = candidates.pair_ids[at[usable]], pairs[usable]
            if not len(ids):
                continue
            best, done = seek(pairs, starts, pools, size, study.options.alpha, budget)
            answers = study.asker.ask(Queries(pairs, best, np.arange(len(ids) + 1, dtype=np.int32)))
            exact = answers.status == Status.EXACT
            settled[ids] &= done & exact
            better = exact & (answers.p > p[ids])
            p[ids[better]], sets[ids[better]] = answers.p[better], best[better]
            study.execution.progress.update(
                turn * len(edges) + int(ids[-1]), f"{len(edges):,} edges"
            )
    return {"settled": settled | (p > study.options.alpha), "p": p, "sets": sets}


def _pools(
    candidates: CandidateSets, entry: Ints, pairs: Ints, tiers: Ints, size: int
) -> tuple[Bools, Ints, Ints]:
    """Which pairs have `size` possible conditions, and for those the starts and the conditions."""
    lengths = candidates.pool_sizes()[entry]
    owner = np.repeat(np.arange(len(pairs)), lengths)
    places = (
        np.arange(len(owner)) + (candidates.pool_starts[entry] - lengths.cumsum() + lengths)[owner]
    )
    pools = candidates.pools[places]
    allowed = (pools != pairs[owner, 1]) & ~too_late(tiers[pools], *tiers[pairs[owner]].T)
    lengths = np.bincount(owner[allowed], minlength=len(pairs))
    usable = lengths >= size
    return usable, np.concatenate(([0], lengths[usable].cumsum())), pools[allowed & usable[owner]]
