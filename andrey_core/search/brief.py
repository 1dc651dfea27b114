"""Stages so short that Python would take longer over them than their queries do.

Where the test is Fisher's z on a matrix, a kernel takes such stages in a row, through the same
steps as `Runner.sweep`. It gives up at a stage that needs more than one chunk or, in the skeleton,
holds an untestable query, and the runner goes on to the same result. They have no progress bar and
go to no worker. A checkpoint keeps only their numbers: they are quicker to redo than to read.
"""

from functools import cache
from typing import Any

import numpy as np

from andrey_core.arrays import Array, Floats, Ints
from andrey_core.citest.partial_correlation import fisher_z
from andrey_core.execution.families import lists_between
from andrey_core.execution.subsets import DONE, first_cursor, next_chunk
from andrey_core.jit import kernel, signed, two_way
from andrey_core.result.evidence import index_of, record_each
from andrey_core.search.separations import keep_best
from andrey_core.search.study import Study
from andrey_core.search.votes import Votes, find_unheard, vote, vote_recorded

_WIDEST, _MOST_QUERIES, _DEEPEST = 64, 2048, 6
"""The columns of a table, and the queries and conditions of a stage, that count as brief."""
_Basis = tuple[Floats, int]


def first_depths(study: Study, largest_pool: int) -> tuple[Ints, int | None] | None:
    """The skeleton after its brief depths, and the next depth if there is one.

    It is None if not even depth 0 is brief. A depth with a pool past `largest_pool` is not.
    """
    if study.constraints.any or (basis := _basis(study)) is None:
        return None
    evidence, limit = study.evidence, study.options.max_depth
    edges = study.varying(_all_pairs(len(study.ranks))).copy()
    conditions = np.empty(len(edges) * _DEEPEST * (_DEEPEST + 1) // 2, np.int32)
    last = _DEEPEST if limit is None else min(int(limit), _DEEPEST)
    count, used, depth, finished = _deepen(
        basis,
        (edges, study.ranks, conditions),
        (study.constraints.tiers, *evidence.blocked(edges)),
        (float(study.options.alpha), last, largest_pool),
        evidence.by_pair(),
    )
    evidence.conditions = conditions[:used].copy()
    study.runner.pass_stages(depth)
    return (edges[:count], None if finished else depth) if depth else None


def poll(study: Study, edges: Ints, votes: Votes, largest: int) -> bool:
    """Count all the votes if that is brief, and return whether it was."""
    if (basis := _basis(study)) is None:
        return False
    evidence, pairs = study.evidence, votes.pairs
    skips = study.constraints.tiers, *evidence.blocked(pairs)
    graph = pairs, edges, study.ranks
    stages = _poll(basis, graph, skips, largest, evidence.recorded(), *votes.ballot())
    if stages < 0:
        votes.state["votes"].fill(0)
        return False
    study.runner.pass_stages(stages)
    return True


def _basis(study: Study) -> _Basis | None:
    """What `fisher_z` reads; None if the runner has to see every stage."""
    if len(study.ranks) > _WIDEST:
        return None
    test = study.test
    rows, matrix = study.table.n_rows, test.fisher_z_matrix()
    if matrix is None or rows < test.rows_needed(_DEEPEST) or rows < test.reliable_rows:
        return None
    return matrix, rows


@cache
def _all_pairs(n_columns: int) -> Ints:
    return np.column_stack(np.triu_indices(n_columns, 1)).astype(np.int32)


@two_way
def _answered(
    basis: _Basis, families: tuple[Any, ...], skips: tuple[Array, ...], size: int
) -> tuple[bool, tuple[Array, ...]]:
    """Whether a stage fits one chunk and, if so, that chunk with its answers."""
    cursor, most = first_cursor(size), signed(_MOST_QUERIES)
    pairs, sets, starts, ids = next_chunk(families, skips, cursor, most, most)
    whole = cursor[DONE] > 0
    p, status = fisher_z(
        basis[0], basis[1], pairs[: len(pairs) * whole], sets[: len(sets) * whole], starts
    )
    return whole, (sets, starts, ids, p, status)


# The edges that stay are moved to the front of their array.
@kernel
def _deepen(
    basis: _Basis,
    skeleton: tuple[Ints, Ints, Ints],
    skips: tuple[Array, ...],
    limits: tuple[float, int, int],
    held: tuple[Array, ...],
) -> tuple[int, int, int, bool]:
    (edges, ranks, conditions), (alpha, last, largest_pool) = skeleton, limits
    used = signed(0)
    for depth in range(last + 1):
        families, count = lists_between(edges, edges, ranks), len(edges)
        busiest = families[1][1]
        if busiest <= depth or (depth and busiest > largest_pool):
            return count, used, depth, busiest <= depth
        joined, bound = np.empty(count, np.bool_), np.empty(count, np.bool_)
        p, sets = np.empty(count), np.empty((count, depth), np.int32)
        for edge in range(count):
            joined[edge], bound[edge], p[edge] = True, False, -1.0
        whole, chunk = _answered(basis, families, (joined, *skips), depth)
        if not whole or keep_best(chunk, alpha, (joined, p, sets, bound)):
            return count, used, depth, False
        record_each(edges, p, bound, joined, depth, used, held)
        kept = 0
        for edge in range(count):
            for i in range(depth):
                conditions[used] = sets[edge, i]
                used += 1
            edges[kept, 0], edges[kept, 1] = edges[edge, 0], edges[edge, 1]
            kept += joined[edge]
        edges = edges[:kept]
    return len(edges), used, last + 1, False


@kernel
def _poll(
    basis: _Basis,
    graph: tuple[Ints, Ints, Ints],
    skips: tuple[Array, ...],
    largest: int,
    recorded: tuple[Array, ...],
    alpha: float,
    ballot: tuple[Array, ...],
) -> int:
    """The number of stages that it took, or -1 if it gave up."""
    pairs, edges, ranks = graph
    families, chosen = lists_between(pairs, edges, ranks), np.empty(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        chosen[pair] = recorded[0][index_of(pairs[pair, 0], pairs[pair, 1])]
        if not chosen[pair]:  # A separating set has to be found first.
            return -1
    stages = min(largest, families[-1]) + 1
    for size in range(stages):
        whole, chunk = _answered(basis, families, (chosen, *skips), size)
        if not whole:
            return -1
        vote(chunk, alpha, ballot)
    find_unheard(pairs, families, largest, recorded, chosen)
    vote_recorded(pairs, chosen, recorded, alpha, ballot)
    return stages
