"""Whether the middle of a triple is a collider, from the sets that separate its ends."""

import itertools
from collections.abc import Sequence

import numpy as np

from andrey_core.arrays import Array, Bools, Floats, Ints, filled
from andrey_core.citest.queries import Answers, Queries
from andrey_core.execution.families import Families
from andrey_core.execution.subsets import Skips
from andrey_core.jit import plain_kernel
from andrey_core.result.evidence import Outcome
from andrey_core.search import brief
from andrey_core.search.marks import Claim, Marks, Reason, Triple
from andrey_core.search.skeleton import Budget, separate
from andrey_core.search.study import Study
from andrey_core.search.votes import BY_MARGIN, Votes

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
    for level in sorted(by_level, reverse=True):
        marks.apply([_collider(marks, *triple) for triple in by_level[level]])


def _collider(marks: Marks, a: int, b: int, c: int) -> Claim:
    return Claim(marks.into(a, b) + marks.into(c, b), Reason("collider", (a, b, c)))


def judge_triples(study: Study, edges: Ints, triples: Sequence[Triple]) -> Floats:
    """For each `(a, b, c)` with a and c not adjacent: above 0 if b is a collider, below if not.

    The value is the strength of the claim, and 0 leaves the triple ambiguous.
    """
    if not triples:
        return np.empty(0)
    options, evidence = study.options, study.evidence
    votes = Votes(triples, options.alpha)
    pairs, indices = votes.pairs, votes.indices
    families = Families.between(pairs, study.varying(edges), study.ranks)
    if np.count_nonzero(evidence.separated[indices]) < len(pairs):
        _separate_untested(study, pairs, indices, families)
    ranked = options.collider_rule in BY_MARGIN or options.collider_order == "p_value"
    largest = -1
    if options.collider_rule != "sepset":
        largest = min(LARGEST_CANDIDATE, families.widest)
        largest = largest if study.allows(largest) else int(options.max_depth or 0)
        everything = filled(len(pairs), True, bool)
        skips = Skips(everything, study.constraints.tiers, *evidence.blocked(pairs))
        for size in range(brief.first_votes(study, families, skips, votes, largest), largest + 1):
            alpha = None if ranked else options.alpha
            study.runner.sweep(f"Colliders, depth {size}", families, size, skips, votes, alpha)
    _add_recorded(study, votes, families, largest, exact=ranked)
    return votes.verdicts(options.collider_rule)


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


def _add_recorded(study: Study, votes: Votes, f: Families, largest: int, *, exact: bool) -> None:
    """Give a vote to each recorded set that was not among the subsets up to `largest`."""
    evidence, sizes = study.evidence, np.empty(len(votes.pairs), np.int32)
    held = evidence.separated, evidence.size, evidence.start, evidence.conditions
    if not _unheard(f.partner_starts, f.pair_ids, f.holders, votes.indices, held, largest, sizes):
        return
    for size in sorted(set(sizes.tolist()) - {-1}):
        at = (sizes == size).nonzero()[0]
        indices = votes.indices[at]
        if exact:
            evidence.complete(indices, study.test)
        starts = np.arange(len(at) + 1, dtype=np.int32)
        queries = Queries(votes.pairs[at], evidence.sets(indices, size), starts)
        votes.add(queries, at.astype(np.int32), Answers.of(evidence.p[indices]))


@plain_kernel
def _unheard(
    partner_starts: Ints,
    pair_ids: Ints,
    holders: Array,
    indices: Ints,
    held: tuple[Bools, Array, Ints, Ints],
    largest: int,
    sizes: Ints,
) -> int:
    """Count those sets, and write each one's size; -1 for the other pairs."""
    separated, size, start, conditions = held
    count = 0
    for pair in range(len(indices)):
        sizes[pair] = size[indices[pair]] if separated[indices[pair]] else -1
        count += sizes[pair] >= 0
    for family in range(len(partner_starts) - 1):
        for at in range(partner_starts[family], partner_starts[family + 1]):
            pair, within = pair_ids[at], np.uint64(1) << np.uint64(family & 63)
            if 0 <= sizes[pair] <= largest:
                for i in range(sizes[pair]):
                    within &= holders[conditions[start[indices[pair]] + i], family >> 6]
                if within:
                    sizes[pair] = -1
                    count -= 1
    return count
