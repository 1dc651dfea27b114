"""What the conditioning sets of two columns say of a neighbour that they share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.data.arrays import Array, Bools, Floats, Ints
from andrey_core.graph.marks import Triple
from andrey_core.jit import inline_kernel, plain_kernel
from andrey_core.result.evidence import index_of

BY_MARGIN = ("mean_p", "max_p")
_P_FLOOR = 0.01
"""`mean_p` averages log(p + this), so that all clear rejections count alike."""
_TIE = 1e-9
_BOUND = int(Status.BOUND)
_SETS, _SEPARATING, _BEST, _LOGS = range(4)


class Votes:
    """For each triple, what the sets without its middle say, and what those with it say."""

    def __init__(self, triples: Sequence[Triple], n_columns: int, alpha: float) -> None:
        count = len(triples)
        self._alpha, self._nodes = alpha, np.array(triples, np.int32)
        self._by_pair, self._starts = np.empty(count, np.int32), np.empty(count + 1, np.int32)
        pairs, scratch = np.empty((count, 2), np.int32), np.empty(count + n_columns + 1, np.int32)
        self.pairs = pairs[: _group(self._nodes, self._by_pair, pairs, self._starts, scratch)]
        """The triples' distinct pairs of ends, in the order of the evidence."""
        # [triple, without or with, figure]
        self._votes = np.zeros((count, 2, 4))

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        vote((queries.sets, queries.starts, pair_ids, answers.p, answers.status), *self.ballot())

    def ballot(self) -> tuple[float, tuple[Array, ...]]:
        """The arguments of `vote` after the chunk."""
        return self._alpha, (self._starts, self._by_pair, self._nodes, self._votes)

    def note(self) -> str:
        return f"{len(self._nodes):,} triples"

    def verdicts(self, rule: str) -> Floats:
        """For each triple: above 0 if its middle is a collider, below if not, else 0."""
        votes, verdicts = self._votes, np.empty(len(self._nodes))
        if rule in BY_MARGIN:
            _margins(votes, rule == "mean_p", verdicts)
            return verdicts
        without, within = votes[:, :, _SEPARATING].T
        sign = np.sign(without - within)
        if rule == "conservative":
            sign[(without > 0) & (within > 0)] = 0
        return sign * np.where(sign > 0, votes[:, 0, _BEST], votes[:, 1, _BEST])


# Two counting sorts of the triples: by their lower end, and then by their higher one.
@plain_kernel
def _group(nodes: Ints, by_pair: Ints, pairs: Ints, starts: Ints, scratch: Ints) -> int:
    total = len(nodes)
    before, ahead = scratch[:total], scratch[total:]
    for triple in range(total):
        by_pair[triple] = triple
    for higher in range(2):
        for column in range(len(ahead)):
            ahead[column] = 0
        for i in range(total):
            before[i] = triple = by_pair[i]
            starts[i] = nodes[triple, 2 * (higher == (nodes[triple, 0] < nodes[triple, 2]))]
            ahead[starts[i] + 1] += 1
        for column in range(1, len(ahead)):
            ahead[column] += ahead[column - 1]
        for i in range(total):
            by_pair[ahead[starts[i]]] = before[i]
            ahead[starts[i]] += 1
    count = 0
    for i in range(total):
        a, c = nodes[by_pair[i], 0], nodes[by_pair[i], 2]
        a, c = (a, c) if a < c else (c, a)
        if not count or a != pairs[count - 1, 0] or c != pairs[count - 1, 1]:
            pairs[count, 0], pairs[count, 1], starts[count] = a, c, i
            count += 1
    starts[count] = total
    return count


@plain_kernel
def vote(chunk: tuple[Array, ...], alpha: float, ballot: tuple[Array, ...]) -> None:
    """Count a chunk's answers."""
    sets, starts, pair_ids, p, status = chunk
    for group in range(len(sets)):
        for query in range(starts[group], starts[group + 1]):
            if status[query] <= _BOUND:
                _count(pair_ids[query], sets[group], p[query], alpha, ballot)


@plain_kernel
def find_unheard(
    pairs: Ints, families: tuple[Any, ...], largest: int, recorded: tuple[Array, ...], out: Bools
) -> int:
    """Mark and count the pairs whose recorded set is not among the subsets up to `largest`."""
    partner_starts, pair_ids, holders = families[3], families[5], families[7]
    separated, _, size, start, conditions = recorded
    count = 0
    for pair in range(len(pairs)):
        out[pair] = separated[index_of(pairs[pair, 0], pairs[pair, 1])]
        count += out[pair]
    for family in range(len(partner_starts) - 1):
        for at in range(partner_starts[family], partner_starts[family + 1]):
            pair, within = pair_ids[at], np.uint64(1) << np.uint64(family & 63)
            index = index_of(pairs[pair, 0], pairs[pair, 1])
            if out[pair] and size[index] <= largest:
                for i in range(size[index]):
                    within &= holders[conditions[start[index] + i], family >> 6]
                if within:
                    out[pair] = False
                    count -= 1
    return count


@plain_kernel
def vote_recorded(
    pairs: Ints, chosen: Bools, recorded: tuple[Array, ...], alpha: float, ballot: tuple[Array, ...]
) -> None:
    """Count the recorded set of each chosen pair."""
    _, p, size, start, conditions = recorded
    for pair in range(len(pairs)):
        if chosen[pair]:
            index = index_of(pairs[pair, 0], pairs[pair, 1])
            given = conditions[start[index] : start[index] + size[index]]
            _count(np.int32(pair), given, p[index], alpha, ballot)


@inline_kernel
def _count(pair: Any, given: Ints, p: float, alpha: float, ballot: tuple[Array, ...]) -> None:
    starts, triples, nodes, votes = ballot
    log = math.log(1 + p / _P_FLOOR)
    for at in range(starts[pair], starts[pair + 1]):
        triple, side = triples[at], 0
        for i in range(len(given)):
            side |= given[i] == nodes[triple, 1]
        own = votes[triple, side]
        own[_SETS] += 1
        own[_SEPARATING] += p > alpha
        own[_BEST] = p if p > own[_BEST] else own[_BEST]
        own[_LOGS] += log


@plain_kernel
def _margins(votes: Floats, averaged: bool, margins: Floats) -> None:
    for triple in range(len(votes)):
        margin, separating = 0.0, 0.0
        for side in range(2):
            own = votes[triple, side]
            support = own[_LOGS] / own[_SETS] if averaged and own[_SETS] else own[_BEST]
            margin += -support if side else support
            separating += own[_SEPARATING]
        margins[triple] = margin if abs(margin) > _TIE and separating else 0.0
