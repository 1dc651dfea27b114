"""The one skeleton search: order-independent, as in Colombo and Maathuis (2014)."""

import itertools

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.result.evidence import Outcome, pair_index
from andrey_core.search.skeleton.budget import EDGE_BUDGET, SURELY_WITHIN_BUDGET, Budget
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.separations import Separations
from andrey_core.search.skeleton.shortcut import settle
from andrey_core.search.skeleton.subsets import Skips, Subsets
from andrey_core.search.skeleton.totals import block_determined
from andrey_core.search.study.study import Study


def find_skeleton(study: Study, start: Bools | None = None) -> Ints:
    """Remove edges from `start`, or from the complete graph. Returns the rest as `[edge, 2]`.

    Pairs outside `start` are still tested with no conditions, which prunes Possible-D-SEP.
    Edges that were untestable with no conditions are not among them; the evidence has them.
    """
    edges, required = _marginal(study)
    block_determined(study, edges)
    if start is not None:
        kept = start[edges[:, 0], edges[:, 1]]
        study.evidence.set_outcome(edges[~kept], Outcome.SCORED_OUT)
        edges = edges[kept]
    return _conditional(study, edges, required)


def _conditional(study: Study, edges: Ints, required: Ints) -> Ints:
    """The edges that no set of neighbours removes, and the required ones."""
    sources, budget, depth = study.varying(required), Budget(study), 1
    while len(edges) and study.allows(depth):
        # Neighbours are frozen for the whole depth, which is what makes the order immaterial.
        pools = np.vstack((edges, sources)) if len(sources) else edges
        candidates = CandidateSets.between(edges, pools, study.ranks, study.context)
        if candidates.widest <= depth:
            break
        edges = edges.compress(_deepen(study, edges, pools, candidates, depth, budget), axis=0)
        depth += 1
    return np.concatenate((edges, required)) if len(required) else edges


def _marginal(study: Study) -> tuple[Ints, Ints]:
    """The pairs that depend with no conditions, and those that knowledge joins untested."""
    evidence, known, n = study.evidence, study.constraints, len(study.ranks)
    allowed = np.ones((n, n), bool)
    for column in study.constant:
        allowed[column] = allowed[:, column] = False
    required: Ints = np.empty((0, 2), np.int32)
    if known.any:
        either = known.required | known.required.T
        required = CandidateSets.marginal(either)[0]
        evidence.set_outcome(required, Outcome.REQUIRED)
        evidence.set_outcome(CandidateSets.marginal(known.apart)[0], Outcome.EXCLUDED)
        allowed &= ~(either | known.apart)
    pairs, candidates = CandidateSets.marginal(allowed)
    edges = pairs.compress(separate(study, "Depth 0", pairs, candidates, 0), axis=0)
    if evidence.untestable:
        edges = edges[evidence.outcomes(edges) == Outcome.DEPENDENT]
    at = pair_index(strong := edges[evidence.p[pair_index(edges)] <= study.strong])
    evidence.strong = strong, evidence.p[at], evidence.bound[at]
    return edges, required


def _deepen(
    study: Study, edges: Ints, pools: Ints, candidates: CandidateSets, depth: int, budget: Budget
) -> Bools:
    """Which edges no `depth` neighbours of either end separate."""
    title, hubs = f"Depth {depth}", {}
    if candidates.widest > SURELY_WITHIN_BUDGET:
        hubs = budget.exceeded(candidates.pool_sizes()[np.argsort(candidates.anchors)] - 1, depth)
    shortcut = settle(study, title, edges, candidates, depth, EDGE_BUDGET, list(hubs))
    rest = edges if shortcut is None else edges[~shortcut[0]]
    budget.refuse({hub: cause for hub, cause in hubs.items() if hub in rest})
    if shortcut is None:
        return separate(study, title, edges, candidates, depth)
    settled, gone = shortcut
    if len(rest):
        candidates = CandidateSets.between(rest, pools, study.ranks, study.context)
        gone[~settled] = ~separate(study, title, rest, candidates, depth)
    return ~gone


def separate(
    study: Study,
    title: str,
    pairs: Ints,
    candidates: CandidateSets,
    size: int,
    wanted: Bools | None = None,
) -> Bools:
    """Seek a separating set of `size` for each wanted pair. Returns which are still joined."""
    tally = seek_sets(study, title, pairs, candidates, size, wanted)
    study.evidence.record(pairs, tally.p, tally.sets, tally.bound, tally.wanted)
    study.evidence.record_untestable(pairs, tally.untestable)
    return tally.wanted


def seek_sets(
    study: Study,
    title: str,
    pairs: Ints,
    candidates: CandidateSets,
    size: int,
    wanted: Bools | None,
) -> Separations:
    """The answers of `separate`, not yet recorded."""
    tally = Separations(len(pairs), size, study.options.alpha, wanted)
    if len(pairs):
        skips = Skips(tally.wanted, study.constraints.tiers, *study.evidence.blocked(pairs))
        study.runner.sweep(title, Subsets(candidates, size, skips), tally, study.options.alpha)
    return tally


def separate_untested(study: Study, pairs: Ints, candidates: CandidateSets) -> None:
    """Find separating sets for pairs that knowledge or a score left out without a test."""
    evidence, indices = study.evidence, pair_index(pairs)
    wanted = (evidence.outcome[indices] >= Outcome.EXCLUDED) & ~evidence.separated[indices]
    budget = Budget(study)
    for size in itertools.count():
        if not wanted.any() or not study.allows(size):
            return
        asking = np.isin(candidates.anchors, pairs[wanted])
        pool_sizes = np.where(asking, candidates.pool_sizes(), 0)
        if pool_sizes.max() < size:
            return
        budget.check(pool_sizes, size, candidates.anchors)
        wanted = separate(study, f"Excluded pairs, depth {size}", pairs, candidates, size, wanted)
