"""Whether the middle of a triple is a collider, from the sets that separate its ends."""

import itertools
from collections.abc import Sequence

import numpy as np

from andrey_core.citest.queries import Answers, Queries
from andrey_core.data.arrays import Floats, Ints
from andrey_core.graph.marks import Marks, Triple
from andrey_core.result.evidence import pair_index
from andrey_core.search.orientation.votes import BY_MARGIN, Votes
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.search.skeleton.depths import separate_untested
from andrey_core.search.skeleton.subsets import Skips, Subsets
from andrey_core.search.study.study import Study

LARGEST_CANDIDATE = 3
"""Besides the recorded set, subsets of either end's neighbours up to this size get a vote.

Their number grows as the neighbours to this power.
"""


def orient_colliders(
    study: Study, marks: Marks, triples: Sequence[Triple], strength: Floats
) -> None:
    """Settle the triples, the clearest first. A collider is above 0, and 0 is ambiguous."""
    nodes = np.array(triples, int).reshape(-1, 3)[strength != 0]
    strength, ranks = strength[strength != 0], study.ranks[nodes]
    nodes = np.where(ranks[:, :1] < ranks[:, 2:], nodes, nodes[:, ::-1])
    # Rounded, so that the order of the rows cannot tell equal claims apart.
    levels = np.rint(np.abs(strength) * 1e9) * (study.options.collider_order == "p_value")
    turns = 2 * levels + (strength > 0)
    order = np.lexsort((*study.ranks[nodes].T, -turns))
    turns, ordered = turns[order], nodes[order].tolist()
    starts = np.flatnonzero(np.diff(turns, prepend=-1, append=-1)).tolist()
    for (start, stop), collide in zip(
        itertools.pairwise(starts), (turns[starts[:-1]] % 2).tolist()
    ):
        if collide:
            _take_colliders(marks, ordered[start:stop])
            continue
        for a, b, c in ordered[start:stop]:
            if cause := marks.take_non_collider(a, b, c):
                marks.give_up_non_collider(a, b, c, cause)
                marks.force_collider(a, b, c)


def _take_colliders(marks: Marks, equals: list[list[int]]) -> None:
    claims, reasons = [marks.collider(a, b, c) for a, b, c in equals], marks.reasons
    for claim in marks.unopposed(claims) if len(claims) > 1 else claims:
        if not marks.take(claim):
            marks.take_non_collider(*claim.reason.nodes)
            continue
        # A collider explains its marks more directly than the rule that came to them first.
        for a, b, _ in claim.settings:
            if reasons[a, b].rule in marks.rules:
                reasons[a, b] = claim.reason


def judge_triples(study: Study, edges: Ints, triples: Sequence[Triple]) -> Floats:
    """For each `(a, b, c)` with a and c not adjacent: above 0 if b is a collider, below if not.

    The value is the strength of the claim, and 0 leaves the triple ambiguous.
    """
    if not triples:
        return np.empty(0)
    options, sources = study.options, study.varying(edges)
    votes = Votes(triples, options.alpha)
    largest = LARGEST_CANDIDATE if study.allows(LARGEST_CANDIDATE) else int(options.max_depth or 0)
    largest = -1 if options.collider_rule == "sepset" else largest
    _count_votes(study, sources, votes, largest)
    return votes.verdicts(options.collider_rule)


def _count_votes(study: Study, edges: Ints, votes: Votes, largest: int) -> None:
    """Give a vote to each recorded set, and to the ends' subsets of up to `largest` neighbours."""
    options, evidence, pairs = study.options, study.evidence, votes.pairs
    candidates, indices = (
        CandidateSets.between(pairs, edges, study.ranks, study.context),
        pair_index(pairs),
    )
    if np.count_nonzero(evidence.separated[indices]) < len(pairs):
        separate_untested(study, pairs, candidates)
    ranked = options.collider_rule in BY_MARGIN or options.collider_order == "p_value"
    skips = Skips(np.ones(len(pairs), bool), study.constraints.tiers, *evidence.blocked(pairs))
    for size in range(min(largest, candidates.widest) + 1):
        alpha = None if ranked else options.alpha
        study.runner.sweep(
            f"Colliders, depth {size}", Subsets(candidates, size, skips), votes, alpha
        )
    # A recorded set gets its vote here, unless it was among those subsets.
    counted = candidates.hold(*evidence.members(indices[candidates.pair_ids]), len(pairs))
    counted &= evidence.size[indices] <= largest
    left = np.flatnonzero(evidence.separated[indices] & ~counted).astype(np.int32)
    if ranked:
        study.complete(indices[left])
    for size in np.unique(evidence.size[indices[left]]).tolist():
        own = left[evidence.size[indices[left]] == size]
        sets, starts = evidence.sets(indices[own], size), np.arange(len(own) + 1, dtype=np.int32)
        votes.add(Queries(pairs[own], sets, starts), own, Answers.of(evidence.p[indices[own]]))
