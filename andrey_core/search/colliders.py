"""Whether the middle of a triple is a collider, from the sets that separate its ends."""

import itertools
from collections.abc import Sequence

import numpy as np

from andrey_core.arrays import Floats, Ints, filled
from andrey_core.execution.families import Families
from andrey_core.execution.subsets import Skips
from andrey_core.graph.graph import ARROW
from andrey_core.result.evidence import Outcome, pair_index
from andrey_core.search.marks import Claim, Marks, Reason, Triple
from andrey_core.search.skeleton import Budget, separate
from andrey_core.search.study import Study
from andrey_core.search.votes import BY_MARGIN, Votes, find_unheard, vote_recorded

LARGEST_CANDIDATE = 3
"""Besides the recorded set, subsets of either end's neighbours up to this size get a vote."""


def orient_colliders(
    study: Study, marks: Marks, triples: Sequence[Triple], strength: Floats
) -> None:
    """Orient the triples with a positive `strength`, strongest first; zero is ambiguous."""
    ranked = study.options.collider_order == "p_value"
    by_level: dict[int, list[Triple]] = {}
    for triple, claimed in zip(triples, strength.tolist()):
        if claimed >= 0:
            marks.unsure.add(triple)
        if claimed > 0:
            level = round(claimed * 1e9) if ranked else 0
            by_level.setdefault(level, []).append(triple)
    at, into = marks.at, marks.into
    for level in sorted(by_level, reverse=True):
        # The colliders at one node share arrowheads, so many find both of theirs set.
        claims = [
            Claim(into(a, b) + into(c, b), Reason("collider", (a, b, c)))
            for a, b, c in by_level[level]
            if at[a][b] != ARROW or at[c][b] != ARROW
        ]
        if claims:
            marks.apply(claims)


def judge_triples(study: Study, edges: Ints, triples: Sequence[Triple]) -> Floats:
    """For each `(a, b, c)` with a and c not adjacent: above 0 if b is a collider, below if not.

    The value is the strength of the claim, and 0 leaves the triple ambiguous.
    """
    if not triples:
        return np.empty(0)
    options, sources = study.options, study.varying(edges)
    votes = Votes(triples, len(study.ranks), options.alpha)
    largest = LARGEST_CANDIDATE if study.allows(LARGEST_CANDIDATE) else int(options.max_depth or 0)
    largest = -1 if options.collider_rule == "sepset" else largest
    _poll(study, sources, votes, largest)
    return votes.verdicts(options.collider_rule)


def _poll(study: Study, edges: Ints, votes: Votes, largest: int) -> None:
    """Give a vote to each recorded set, and to the ends' subsets of up to `largest` neighbours."""
    options, evidence, pairs = study.options, study.evidence, votes.pairs
    families, indices = Families.between(pairs, edges, study.ranks), pair_index(pairs)
    if np.count_nonzero(evidence.separated[indices]) < len(pairs):
        _separate_untested(study, pairs, indices, families)
    ranked = options.collider_rule in BY_MARGIN or options.collider_order == "p_value"
    skips = Skips(filled(len(pairs), True, bool), study.constraints.tiers, *evidence.blocked(pairs))
    for size in range(min(largest, families.widest) + 1):
        alpha = None if ranked else options.alpha
        study.runner.sweep(f"Colliders, depth {size}", families, size, skips, votes, alpha)
    unheard = np.empty(len(pairs), bool)
    if find_unheard(pairs, families[:], largest, evidence.recorded(), unheard):
        if ranked:
            evidence.complete(indices[unheard], study.test)
        vote_recorded(pairs, unheard, evidence.recorded(), *votes.ballot())


def _separate_untested(study: Study, pairs: Ints, indices: Ints, families: Families) -> None:
    """Find separating sets for pairs that knowledge or a score left out without a test."""
    evidence = study.evidence
    wanted = (evidence.outcome[indices] >= Outcome.EXCLUDED) & ~evidence.separated[indices]
    budget = Budget(study)
    for size in itertools.count():
        if not wanted.any() or not study.allows(size):
            return
        asking = np.isin(families.anchors, pairs[wanted])
        pool_sizes = np.where(asking, families.pool_sizes(), 0)
        if pool_sizes.max() < size:
            return
        budget.check(pool_sizes, size, families.anchors)
        wanted = separate(study, f"Excluded pairs, depth {size}", pairs, families, size, wanted)
