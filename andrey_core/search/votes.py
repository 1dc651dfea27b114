"""What the conditioning sets of two columns say of a neighbour that they share."""

import math
from collections.abc import Sequence

import numpy as np

from andrey_core.arrays import Array, Floats, Ints
from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.jit import plain_kernel
from andrey_core.result.evidence import index_of
from andrey_core.search.marks import Triple

BY_MARGIN = ("mean_p", "max_p")
_P_FLOOR = 0.01
"""`mean_p` averages log(p + this), so that all clear rejections count alike."""
_TIE = 1e-9
_BOUND = int(Status.BOUND)
_SETS, _SEPARATING, _BEST, _LOGS = range(4)


class Votes:
    """For each triple, what the sets without its middle say, and what those with it say."""

    def __init__(self, triples: Sequence[Triple], alpha: float) -> None:
        self._alpha, self._nodes = alpha, np.array(triples, np.int32)
        keys = np.array([index_of(a, c) for a, _, c in triples])
        self._by_pair, self._starts = keys.argsort(), np.empty(len(keys) + 1, np.int32)
        pairs = np.empty((len(keys), 2), np.int32)
        indices = keys[self._by_pair]
        count = _group(self._nodes, self._by_pair, indices, pairs, self._starts)
        self.pairs, self.indices = pairs[:count], indices[:count]
        """The triples' distinct pairs of ends, and where each is in the evidence."""
        # [triple, without or with, figure]
        self.state: dict[str, Array] = {"votes": np.zeros((len(keys), 2, 4))}

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        vote((queries.sets, queries.starts, pair_ids, answers.p, answers.status), *self.ballot())

    def ballot(self) -> tuple[float, tuple[Array, ...]]:
        """The arguments of `vote` after the chunk."""
        return self._alpha, (self._starts, self._by_pair, self._nodes, self.state["votes"])

    def note(self) -> str:
        return f"{len(self._nodes):,} triples"

    def verdicts(self, rule: str) -> Floats:
        """For each triple: above 0 if its middle is a collider, below if not, else 0."""
        votes, verdicts = self.state["votes"], np.empty(len(self._nodes))
        if rule in BY_MARGIN:
            _margins(votes, rule == "mean_p", verdicts)
            return verdicts
        without, within = votes[:, :, _SEPARATING].T
        sign = np.sign(without - within)
        if rule == "conservative":
            sign[(without > 0) & (within > 0)] = 0
        return sign * np.where(sign > 0, votes[:, 0, _BEST], 1)


@plain_kernel
def _group(nodes: Ints, by_pair: Ints, indices: Ints, pairs: Ints, starts: Ints) -> int:
    count = 0
    for i in range(len(by_pair)):
        if not count or indices[i] != indices[count - 1]:
            a, c = nodes[by_pair[i], 0], nodes[by_pair[i], 2]
            pairs[count, int(a > c)], pairs[count, int(a < c)] = a, c
            indices[count], starts[count] = indices[i], i
            count += 1
    starts[count] = len(by_pair)
    return count


@plain_kernel
def vote(chunk: tuple[Array, ...], alpha: float, ballot: tuple[Array, ...]) -> None:
    """Count a chunk's answers."""
    sets, starts, pair_ids, p, status = chunk
    triple_starts, triples, nodes, votes = ballot
    for group in range(len(sets)):
        for query in range(starts[group], starts[group + 1]):
            if status[query] > _BOUND:
                continue
            log = math.log(1 + p[query] / _P_FLOOR)
            for at in range(triple_starts[pair_ids[query]], triple_starts[pair_ids[query] + 1]):
                triple, side = triples[at], 0
                for i in range(sets.shape[1]):
                    side |= sets[group, i] == nodes[triple, 1]
                own = votes[triple, side]
                own[_SETS] += 1
                own[_SEPARATING] += p[query] > alpha
                own[_BEST] = p[query] if p[query] > own[_BEST] else own[_BEST]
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
