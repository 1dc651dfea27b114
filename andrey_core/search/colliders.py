"""Whether the middle of a triple is a collider, from the sets that separate its ends."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.arrays import Array, Floats, Ints
from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.execution.subsets import Families, Skips
from andrey_core.jit import kernel
from andrey_core.result.evidence import Outcome, pair_index, pairs_at
from andrey_core.search.marks import Claim, Marks, Reason, Triple
from andrey_core.search.skeleton import Budget, busiest_first, separate
from andrey_core.search.study import Study

LARGEST_CANDIDATE = 3
"""Besides the recorded set, subsets of either end's neighbours up to this size get a vote."""
_BY_MARGIN = ("mean_p", "max_p")
_P_FLOOR = 0.01
"""`mean_p` averages log(p + this), so that all clear rejections count alike."""
_TIE = 1e-9
_BOUND = int(Status.BOUND)


def orient_colliders(
    study: Study, marks: Marks, triples: Sequence[Triple], strength: Floats
) -> None:
    """Orient the triples with a positive `strength`, strongest first; zero is ambiguous."""
    marks.unsure.update(triples[i] for i in np.flatnonzero(strength >= 0).tolist())
    claimed = np.flatnonzero(strength > 0)
    ranked = study.options.collider_order == "p_value"
    level = strength[claimed].round(9) if ranked else np.ones(len(claimed))
    order = np.argsort(-level, kind="stable")
    by_strength = zip(level[order].tolist(), claimed[order].tolist())
    for _, equals in itertools.groupby(by_strength, key=lambda entry: entry[0]):
        marks.apply([_collider(marks, *triples[i]) for _, i in equals])


def _collider(marks: Marks, a: int, b: int, c: int) -> Claim:
    return Claim(marks.into(a, b) + marks.into(c, b), Reason("collider", (a, b, c)))


def judge_triples(study: Study, edges: Ints, triples: Sequence[Triple]) -> Floats:
    """For each `(a, b, c)` with a and c not adjacent: above 0 if b is a collider, below if not.

    The value is the strength of the claim, and 0 leaves the triple ambiguous.
    """
    if not triples:
        return np.empty(0)
    options, evidence = study.options, study.evidence
    nodes = np.array(triples, np.int32)
    indices, pair_of = np.unique(pair_index(nodes[:, ::2]), return_inverse=True)
    pairs = pairs_at(indices)
    edges = edges[study.varying[edges].all(axis=1)]
    degree = np.bincount(edges.ravel(), minlength=len(study.ranks))
    families = Families.between(pairs, edges, busiest_first(study, degree))
    _separate_untested(study, pairs, indices, families)

    ranked = options.collider_rule in _BY_MARGIN or options.collider_order == "p_value"
    votes = _Votes(nodes[:, 1], pair_of, options.alpha)
    largest = -1
    if options.collider_rule != "sepset":
        largest = min(LARGEST_CANDIDATE, int(families.pool_sizes.max()))
        largest = largest if study.allows(largest) else int(options.max_depth or 0)
        everything = np.ones(len(pairs), bool)
        skips = Skips(everything, study.constraints.tiers, *evidence.blocked(pairs))
        for size in range(largest + 1):
            alpha = None if ranked else options.alpha
            study.runner.sweep(f"Colliders, depth {size}", families, size, skips, votes, alpha)
    adjacent = np.zeros((len(degree), len(degree)), bool)
    adjacent[edges[:, 0], edges[:, 1]] = adjacent[edges[:, 1], edges[:, 0]] = True
    sizes = np.where(evidence.separated[indices], evidence.size[indices], np.int16(-1))
    for size in sorted(set(sizes.tolist()) - {-1}):
        at = (sizes == size).nonzero()[0]
        sets = evidence.sets(indices[at], size)
        if size <= largest:  # A set within either end's neighbours has voted already.
            within: Any = adjacent[pairs[at, :, None], sets[:, None, :]].all(axis=2)
            fresh = ~within.any(axis=1)
            at, sets = at[fresh], sets[fresh]
        if not len(at):
            continue
        if ranked:
            evidence.complete(indices[at], study.test)
        queries = Queries(pairs[at], sets, np.arange(len(at) + 1, dtype=np.int32))
        votes.add(queries, at.astype(np.int32), Answers.of(evidence.p[indices[at]]))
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
        pool_sizes = np.where(asking, families.pool_sizes, 0)
        if pool_sizes.max() < size:
            return
        budget.check(pool_sizes, size, families.anchors)
        wanted = separate(study, f"Excluded pairs, depth {size}", pairs, families, size, wanted)


class _Votes:
    """For each triple, what the sets without its middle say, and what those with it say."""

    def __init__(self, middles: Ints, pair_of: Ints, alpha: float) -> None:
        self._alpha, self._middles = alpha, np.ascontiguousarray(middles)
        self._triples = np.argsort(pair_of)
        self._starts = np.concatenate(([0], np.bincount(pair_of).cumsum()))
        # [triple, without or with, figure]: sets, separating sets, largest p, sum of logs.
        self.state: dict[str, Array] = {"votes": np.zeros((len(middles), 2, 4))}

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        logs = np.log1p(answers.p / _P_FLOOR)
        _vote(
            (queries.sets, queries.starts, pair_ids, answers.p, logs, answers.status),
            (self._starts, self._triples, self._middles),
            self._alpha,
            self.state["votes"],
        )

    def note(self) -> str:
        return f"{len(self._middles):,} triples"

    def verdicts(self, rule: str) -> Floats:
        sets, (without, within), best, logs = self.state["votes"].T
        if rule in _BY_MARGIN:
            support = best if rule == "max_p" else logs / np.maximum(sets, 1)
            margin = support[0] - support[1]
            return np.where((np.abs(margin) > _TIE) & (without + within > 0), margin, 0)
        sign = np.sign(without - within)
        if rule == "conservative":
            sign[(without > 0) & (within > 0)] = 0
        return sign * np.where(sign > 0, best[0], 1)


@kernel
def _vote(chunk: tuple[Array, ...], layout: tuple[Ints, ...], alpha: float, votes: Floats) -> None:
    sets, starts, pair_ids, p, logs, status = chunk
    triple_starts, triples, middles = layout
    for group in range(len(sets)):
        for query in range(starts[group], starts[group + 1]):
            if status[query] > _BOUND:
                continue
            for at in range(triple_starts[pair_ids[query]], triple_starts[pair_ids[query] + 1]):
                triple, side = triples[at], 0
                for i in range(sets.shape[1]):
                    side |= sets[group, i] == middles[triple]
                votes[triple, side, 0] += 1
                votes[triple, side, 1] += p[query] > alpha
                votes[triple, side, 2] = max(votes[triple, side, 2], p[query])
                votes[triple, side, 3] += logs[query]
