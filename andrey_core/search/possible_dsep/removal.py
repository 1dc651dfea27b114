"""FCI's second search, for separating sets outside the neighbourhoods."""

import itertools
import math

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.result.evidence import Outcome, pair_index, pairs_at
from andrey_core.search.possible_dsep.pools import PossibleDSep
from andrey_core.search.skeleton.budget import EDGE_BUDGET, Budget
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.depths import separate, separate_untested
from andrey_core.search.study.recorder import Recorder
from andrey_core.search.study.study import Study

FEW_SUBSETS = 256
"""Up to this many subsets of Possible-D-SEP are all tried; past it, only those that may be it."""
_FEW_GUESSES = 20_000
"""Past this many guesses, subsets are tried first; the guesses follow if those pass the budget."""
_TITLE = "Possible-D-SEP, depth {}"
_Pair = tuple[int, int]
_Plan = dict[_Pair, list[list[int]]]


def remove_by_possible_dsep(study: Study, edges: Ints, cpdag: Bools | None = None) -> Ints:
    """The edges that no set from Possible-D-SEP removes."""
    tried: set[tuple[int, int, frozenset[int]]] = set()
    sought = np.zeros_like(study.evidence.separated)
    while True:
        plans = _Round(study, edges, cpdag, tried)
        # Closures follow separating sets, which a pair that was left out untested lacks as yet.
        if len(untested := plans.untested(study.evidence, sought)):
            sought[pair_index(untested)] = True
            candidates = CandidateSets.between(untested, study.varying(edges), study.ranks)
            separate_untested(study, untested, candidates)
            tried.difference_update(plans.planned)
            continue
        _try_subsets(study, plans)
        _try_guesses(study, plans.guesses)
        kept = study.evidence.outcomes(edges) != Outcome.SEPARATED
        # A new separating set may complete the closure that another edge needs.
        if kept.all() or not plans.guesses:
            return edges[kept]
        edges = edges[kept]


class _Round:
    """For each edge, a pool whose subsets to try, or some guesses; none that was `tried` before."""

    def __init__(
        self,
        study: Study,
        edges: Ints,
        cpdag: Bools | None,
        tried: set[tuple[int, int, frozenset[int]]],
    ) -> None:
        self._ranks, self._tried = study.ranks.tolist(), tried
        ranks, limit = self._ranks, study.options.max_depth
        sources = study.varying(edges)
        self._dsep = dsep = PossibleDSep(len(ranks), sources, study.evidence, cpdag)
        self._relevant: dict[_Pair, Bools] = {}
        self.planned: list[tuple[int, int, frozenset[int]]] = []
        self._closing: list[Bools] = []
        self.pools: _Plan = {}
        self.guesses: _Plan = {}
        tested = edges[study.evidence.outcomes(edges) == Outcome.DEPENDENT].tolist()
        for ends in sorted(tested, key=lambda ends: sorted(ranks[end] for end in ends)):
            x, y = sorted(ends, key=ranks.__getitem__)
            # Each end's D-SEP separates, so both must reach past the neighbours, and one will do.
            if (own := dsep.beyond(x, y)) is None or (other := dsep.beyond(y, x)) is None:
                continue
            if np.count_nonzero(other) < np.count_nonzero(own):
                x, y, own, other = y, x, other, own
            self._relevant[x, y], pool = own | other, own.nonzero()[0].tolist()
            subsets = sum(math.comb(len(pool), k) for k in range(1 + (limit or len(pool))))
            many = subsets > FEW_SUBSETS * (1 if limit is None else 16)
            if many:
                self._closing.append(np.isin(range(len(ranks)), (x, y)) | own | other)
            if not (many and self._guess((x, y), _FEW_GUESSES)):
                self._add(self.pools, (x, y), {frozenset(pool)})

    def untested(self, evidence: Recorder, sought: Bools) -> Ints:
        """The pairs without a separating set, and not `sought` yet, that a closure could hold."""
        lacking = np.isin(evidence.outcome, (Outcome.EXCLUDED, Outcome.SCORED_OUT)) & ~sought
        pairs = pairs_at(np.flatnonzero(lacking & ~evidence.separated))
        within = np.zeros(len(pairs), bool)
        for nodes in self._closing if len(pairs) else ():
            within |= nodes[pairs[:, 0]] & nodes[pairs[:, 1]]
        return pairs[within]

    def _guess(self, pair: _Pair, most: int) -> bool:
        """Plan the guesses for this pair, unless there are more than `most`."""
        if (found := self._dsep.guesses(*pair, self._relevant[pair], most)) is not None:
            self._add(self.guesses, pair, found)
        return found is not None

    def give_up_subsets(self, pair: _Pair) -> bool:
        """Plan guesses in place of the pair's pool, unless they too pass the budget."""
        self._tried.remove((*pair, frozenset(self.pools[pair].pop())))
        return self._guess(pair, EDGE_BUDGET)

    def _add(self, plan: _Plan, pair: _Pair, sets: set[frozenset[int]]) -> None:
        rank = self._ranks.__getitem__
        if new := [sorted(s, key=rank) for s in sets if (*pair, s) not in self._tried]:
            plan[pair] = sorted(new, key=lambda nodes: list(map(rank, nodes)))
            self.planned += [(*pair, frozenset(nodes)) for nodes in new]
            self._tried.update(self.planned[-len(new) :])


def _ask(study: Study, plan: _Plan, size: int, wanted: Bools) -> Bools:
    pairs = np.array(list(plan), np.int32)
    candidates = CandidateSets.separate(pairs, list(plan.values()), len(study.ranks))
    return separate(study, _TITLE.format(size), pairs, candidates, size, wanted)


def _try_subsets(study: Study, plans: _Round) -> None:
    pairs = list(plans.pools)
    sizes = np.array([len(pool) for (pool,) in plans.pools.values()], int)
    wanted, budget = np.ones(len(pairs), bool), Budget(study)
    for size in itertools.count(1):
        if not study.allows(size) or (sizes * wanted).max(initial=0) < size:
            return
        for i, cause in budget.exceeded(sizes * wanted, size).items():
            if not plans.give_up_subsets(pairs[i]):
                budget.refuse({pairs[i][0]: cause})
            wanted[i] = False
        if wanted.any():
            wanted = _ask(study, plans.pools, size, wanted)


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
