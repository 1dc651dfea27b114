"""FCI's second search, for separating sets outside the neighbourhoods."""

import itertools
import math

import numpy as np

from andrey_core.arrays import Bools, Ints
from andrey_core.execution.subsets import Families
from andrey_core.result.evidence import Outcome, pair_index
from andrey_core.search.possible_dsep import PossibleDSep
from andrey_core.search.skeleton import Budget, separate
from andrey_core.search.study import Study

FEW_SUBSETS = 256
"""Up to this many subsets of Possible-D-SEP are all tried; past it, only those that may be it."""
_TITLE = "Possible-D-SEP, depth {}"
_Plan = dict[tuple[int, int], list[list[int]]]


def separate_distantly(study: Study, edges: Ints, cpdag: Bools | None = None) -> Ints:
    """The edges that no set from Possible-D-SEP removes."""
    tried: set[tuple[int, int, frozenset[int]]] = set()
    while True:
        pools, guesses = _plan(study, edges, cpdag, tried)
        _try_subsets(study, pools)
        _try_guesses(study, guesses)
        kept = study.evidence.outcomes(edges) != Outcome.SEPARATED
        # A new separating set may complete the closure that another edge needs.
        if kept.all() or not guesses:
            return edges[kept]
        edges = edges[kept]


def _plan(
    study: Study, edges: Ints, cpdag: Bools | None, tried: set[tuple[int, int, frozenset[int]]]
) -> tuple[_Plan, _Plan]:
    ranks, limit = study.ranks.tolist(), study.options.max_depth
    sources = edges[study.varying[edges].all(axis=1)]
    dsep = PossibleDSep(len(ranks), sources, study.evidence, cpdag)
    tested = edges[study.evidence.outcomes(edges) == Outcome.DEPENDENT].tolist()
    pools: _Plan = {}
    guesses: _Plan = {}
    for ends in sorted(tested, key=lambda ends: sorted(ranks[end] for end in ends)):
        x, y = sorted(ends, key=ranks.__getitem__)
        # Each end's D-SEP separates, so both must reach past the neighbours, and one will do.
        if not (pool := dsep.beyond(x, y)) or not (other := dsep.beyond(y, x)):
            continue
        relevant = np.array(sorted(pool | other))
        if len(other) < len(pool):
            x, y, pool = y, x, other
        subsets = sum(math.comb(len(pool), k) for k in range(1 + (limit or len(pool))))
        many = subsets > FEW_SUBSETS * (1 if limit is None else 16)
        found = dsep.guesses(x, y, relevant) if many else None
        plan, sets = (pools, {frozenset(pool)}) if found is None else (guesses, found)
        if new := [sorted(s, key=ranks.__getitem__) for s in sets if (x, y, s) not in tried]:
            plan[x, y] = sorted(new, key=lambda nodes: [ranks[node] for node in nodes])
            tried.update((x, y, s) for s in sets)
    return pools, guesses


def _ask(study: Study, plan: _Plan, size: int, wanted: Bools) -> Bools:
    pairs = np.array(list(plan), np.int32)
    families = Families.separate(pairs, list(plan.values()), len(study.ranks))
    return separate(study, _TITLE.format(size), pairs, families, size, wanted)


def _try_subsets(study: Study, pools: _Plan) -> None:
    sizes = np.array([len(pool) for (pool,) in pools.values()], int)
    wanted, budget = np.ones(len(pools), bool), Budget(study)
    for size in itertools.count(1):
        if not study.allows(size) or (sizes * wanted).max(initial=0) < size:
            return
        budget.check(sizes * wanted, size, np.array([x for x, _ in pools]))
        wanted = _ask(study, pools, size, wanted)


def _try_guesses(study: Study, guesses: _Plan) -> None:
    if not guesses:
        return
    evidence, ranks = study.evidence, study.ranks.tolist()
    sizes = sorted({len(guess) for sets in guesses.values() for guess in sets})
    sizes = [size for size in sizes if study.allows(size)]
    joined = np.ones(len(guesses), bool)
    for size in sizes:
        plan = {pair: [s for s in sets if len(s) == size] for pair, sets in guesses.items()}
        joined = _ask(study, plan, size, joined)
    # Closures need minimal sets, so members are dropped for as long as the pair stays apart.
    indices = pair_index(np.array(list(guesses)))
    for size in range(max(sizes, default=0), 1, -1):
        if (shrinking := ~joined & (evidence.size[indices] == size)).any():
            plan = {
                pair: [sorted(evidence.given(index), key=ranks.__getitem__)] * shrinks
                for pair, index, shrinks in zip(guesses, indices.tolist(), shrinking.tolist())
            }
            _ask(study, plan, size - 1, shrinking)
