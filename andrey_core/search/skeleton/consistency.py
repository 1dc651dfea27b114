"""Separating sets that the final skeleton can bear out, and the edges to keep where none can.

Two close measures of a cause each remove the other's edge to its effect. In a true graph, and so
with an oracle, neither of these happens:

- A member of a minimal separating set lies on no path between the pair (Li, Cabeli, Sella and
  Isambert 2019).
- Columns separate one another from y in a circle, and y's own neighbours cannot. Each member of a
  minimal set is an ancestor of the pair, so those on such a circle are ancestors of y, and y's
  parents separate them from it.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.graph.blocks import BlockTree
from andrey_core.result.evidence import Outcome, index_of, pair_index, pairs_at
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.depths import seek_sets, separate
from andrey_core.search.skeleton.totals import attach_to_parts
from andrey_core.search.study.study import Study

_TITLE = "Separating sets, depth {}"
_MOST_SUBSETS = 1024
"""Of one pool, so that a doubt costs no more than an edge with ten neighbours did."""


class _Doubt(NamedTuple):
    """A pair with no edge, and the pools from which a set could rightly separate it."""

    pair: tuple[int, int]
    """On a circle, its y comes first."""
    circular: bool
    pools: tuple[tuple[int, ...], ...]
    limit: float
    """The edge comes back if no set from the pools gives a larger p-value."""


class _Dependence(NamedTuple):
    """The nearest that a doubt's pools came to separating its pair, and the doubt's turn."""

    turn: tuple[bool, float, float, list[int]]
    p: float
    given: list[int]
    stopped_early: bool


def make_consistent(study: Study, edges: Ints) -> Ints:
    """The skeleton, with the strongly dependent pairs that only an impossible set separated."""
    edges = attach_to_parts(study, edges)
    _complete_circles(study)
    evidence = study.evidence
    # A weaker dependence is what chance gives among so many pairs, so any set may explain it.
    indices = pair_index(evidence.strong[0])
    apart = np.isin(evidence.outcome[indices], (Outcome.SEPARATED, Outcome.SCORED_OUT))
    doubts = _doubts(study, edges, indices[apart])
    asked: dict[_Doubt, _Dependence | None] = {}
    while True:
        new = [doubt for doubt in doubts if doubt not in asked]
        asked.update(_ask(study, new))
        strong = sorted((found, doubt) for doubt in doubts if (found := asked[doubt]))
        if not strong and not any(doubt.circular for doubt in new):
            return edges
        # One edge often explains many pairs, so only circles apart are opened in one round.
        touched: set[int] = set()
        for found, doubt in strong:
            if not touched or (doubt.circular and touched.isdisjoint(doubt.pair)):
                touched.update(
                    doubt.pair, edges[np.isin(edges, doubt.pair).any(axis=1)].ravel().tolist()
                )
                cause = "circular" if doubt.circular else "off_path"
                evidence.overrule(doubt.pair, cause, *found[1:])
                edges = np.vstack((edges, np.array([doubt.pair], edges.dtype)))
        # More edges explain more, so no other pair comes into doubt. A new set may be off a path.
        left = [doubt.pair for doubt in doubts if doubt.circular or asked[doubt]]
        indices = pair_index(np.array(left))
        doubts = _doubts(study, edges, indices[evidence.outcome[indices] != Outcome.DEPENDENT])


def _complete_circles(study: Study) -> None:
    """Where z separates y from a, and a score left y and z apart, ask whether a separates them."""
    evidence, ranks = study.evidence, study.ranks.tolist()
    if not (evidence.outcome == Outcome.SCORED_OUT).any():
        return
    pools: defaultdict[tuple[int, ...], list[list[int]]] = defaultdict(list)
    indices = np.flatnonzero((evidence.outcome == Outcome.SEPARATED) & (evidence.size > 0))
    for ends, given in zip(pairs_at(indices).tolist(), map(evidence.given, indices.tolist())):
        for (y, a), z in itertools.product((ends, ends[::-1]), given):
            if evidence.outcome[index_of(y, z)] == Outcome.SCORED_OUT:
                pool = sorted({a, *given} - {z}, key=ranks.__getitem__)
                pools[tuple(sorted((y, z), key=ranks.__getitem__))].append(pool)
    order = sorted(pools, key=lambda pair: [ranks[end] for end in pair])
    pairs, wanted = np.array(order, np.int32), np.ones(len(order), bool)
    sets = [sorted(pools[pair], key=lambda pool: [ranks[c] for c in pool]) for pair in order]
    for size in range(1, 1 + int(evidence.size[indices].max(initial=0)) * bool(pools)):
        candidates = CandidateSets.separate(pairs, sets, len(ranks))
        wanted = separate(study, _TITLE.format(size), pairs, candidates, size, wanted)


def _doubts(study: Study, edges: Ints, indices: Ints) -> list[_Doubt]:
    """The pairs, among those with these indices, whose absence the skeleton cannot explain."""
    evidence, known, ranks = study.evidence, study.constraints, study.ranks.tolist()
    if not len(indices):
        return []
    n, pairs, (owner, members) = len(ranks), pairs_at(indices), evidence.members(indices)
    separating = evidence.separated[indices][owner]
    owner, members = owner[separating], members[separating]
    around: list[list[int]] = [[] for _ in ranks]
    for a, b in study.varying(edges).tolist():
        around[a].append(b)
        around[b].append(a)
    # A pair that knowledge excludes may depend all the same, and so carry others' dependence.
    # Two extra nodes stand for all such links.
    excluded = np.flatnonzero(known.apart.any(axis=1)).tolist() if known.any else []
    linked = [*around, excluded, excluded]
    for node in excluded:
        linked[node] = [*around[node], n, n + 1]

    def pool(nodes: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(nodes, key=ranks.__getitem__))

    found: dict[frozenset[int], _Doubt] = {}
    for y, a in sorted(_circular(n, edges, pairs, owner, members), key=lambda e: ranks[e[0]]):
        # Only all subsets can show that none separates, unless max_depth has waived that.
        affordable = 2 ** len(around[y]) <= _MOST_SUBSETS or study.options.max_depth is not None
        if affordable and linked[y] == around[y] and y != study.context:
            found.setdefault(
                frozenset((y, a)), _Doubt((y, a), True, (pool(around[y]),), study.strong)
            )
    tree, (first, second) = BlockTree(linked), pairs.T
    fitting = np.bincount(owner, tree.between(first[owner], members, second[owner]), len(pairs))
    astray = ~tree.connected(first, second) | (fitting < np.bincount(owner, minlength=len(pairs)))
    # A set with no member on a path explains nothing. One with a spare member may still be right.
    limits = np.where(fitting[astray], study.strong, study.options.alpha).tolist()
    strays = {
        pool(ends): limit
        for ends, limit in zip(pairs[astray].tolist(), limits)
        if frozenset(ends) not in found
    }
    steps = [(x, z, y) for a, b in strays for x, y in ((a, b), (b, a)) for z in around[x]]
    on_path = set(itertools.compress(steps, tree.between(*np.array(steps, int).reshape(-1, 3).T)))
    for a, b in strays:
        pools = (pool(z for z in around[x] if (x, z, y) in on_path) for x, y in ((a, b), (b, a)))
        found[frozenset((a, b))] = _Doubt((a, b), False, tuple(pools), strays[a, b])
    return sorted(found.values(), key=lambda doubt: [ranks[end] for end in doubt.pair])


def _circular(n: int, edges: Ints, pairs: Ints, owner: Ints, members: Ints) -> list[list[int]]:
    """Each `(y, a)` among columns that only one another, and y's neighbours, separate from y."""
    near, far = np.vstack((pairs[owner], pairs[owner, ::-1])).astype(np.int64).T
    tails, heads = near * n + far, near * n + np.tile(members, 2)
    marked = np.zeros(n * n, bool)

    def among(keys: Ints, chosen: Ints) -> Bools:
        # np.isin would sort, which takes a third of a search of 400 columns.
        marked[chosen] = True
        found, marked[chosen] = marked[keys], False
        return found

    beyond = ~among(heads, np.vstack((edges, edges[:, ::-1])) @ [n, 1])
    tails, heads = tails[beyond], heads[beyond]
    while True:
        # Columns with a step out of the circle, or with none to them, are not on it.
        kept = ~among(tails, tails[~among(heads, tails)]) & among(tails, heads)
        if kept.all():
            return np.column_stack(np.divmod(np.unique(tails), n)).tolist()
        tails, heads = tails[kept], heads[kept]


def _ask(study: Study, doubts: list[_Doubt]) -> dict[_Doubt, _Dependence | None]:
    """Record a fitting set where there is one, and find which other pairs need their edge."""
    evidence, ranks = study.evidence, study.ranks.tolist()
    pairs = np.array([doubt.pair for doubt in doubts], np.int32).reshape(-1, 2)
    limits = np.array([doubt.limit for doubt in doubts])
    nearest, given = np.full(len(pairs), -1.0), dict[int, tuple[list[int], bool]]()
    joined = np.arange(len(pairs))
    for size in itertools.takewhile(study.allows, itertools.count()):
        pools = [
            [pool for pool in doubts[i].pools if 0 < math.comb(len(pool), size) <= _MOST_SUBSETS]
            for i in joined.tolist()
        ]
        if not any(pools):
            break
        candidates = CandidateSets.separate(own := pairs[joined], pools, len(ranks))
        tally = seek_sets(study, _TITLE.format(size), own, candidates, size, None)
        p, sets, gone = tally.p, tally.sets, ~tally.wanted
        evidence.record(own[gone], p[gone], sets[gone], tally.bound[gone], ~gone[gone])
        nearer = (nearest[joined] < p) & (p <= limits[joined])
        given.update(zip(joined[nearer].tolist(), zip(sets[nearer].tolist(), tally.bound[nearer])))
        nearest[joined] = np.maximum(nearest[joined], p)
        joined = joined[tally.wanted]
    found: dict[_Doubt, _Dependence | None] = dict.fromkeys(doubts)
    for i in np.flatnonzero((nearest >= 0) & (nearest <= limits)).tolist():
        found[doubts[i]] = _Dependence(_turn(study, doubts[i], nearest[i]), nearest[i], *given[i])
    return found


def _turn(study: Study, doubt: _Doubt, nearest: float) -> tuple[bool, float, float, list[int]]:
    """Circles come first, and then the most dependent pair."""
    evidence, index = study.evidence, index_of(*doubt.pair)
    study.complete(np.array([index]))
    nearest = _given_the_circle(study, doubt) if doubt.circular else nearest
    # Rounded, so that the order of the rows cannot tell equal pairs apart.
    own, removing = float(f"{nearest:.3g}"), round(evidence.p[index], 6)
    return not doubt.circular, own, removing, study.ranks[list(doubt.pair)].tolist()


def _given_the_circle(study: Study, doubt: _Doubt) -> float:
    """The larger p given the rest of the circle, with and without y's neighbours, up to alpha.

    On a circle all depend on y alike, but a true neighbour does so given any of these.
    """
    evidence, ranks, (y, a), (around,) = study.evidence, study.ranks, doubt.pair, doubt.pools
    circle = [a]
    for z in circle:
        if z not in around:
            circle += set(evidence.given(index_of(y, z))).difference(circle)
    pair, found = np.array([doubt.pair], np.int32), []
    for members in (circle[1:], {*circle[1:], *around}):
        if study.allows(size := len(members)):
            candidates = CandidateSets.separate(
                pair, [[sorted(members, key=ranks.__getitem__)]], len(ranks)
            )
            found += seek_sets(study, _TITLE.format(size), pair, candidates, size, None).p.tolist()
    # Above alpha, a test may have stopped early.
    return min(max((p for p in found if p >= 0), default=1), study.options.alpha)
