"""What the conditioning sets of two columns say of a neighbour that they share."""

import math
from collections.abc import Sequence

import numpy as np

from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.graph.marks import Triple
from andrey_core.jit import plain_kernel
from andrey_core.result.evidence import pair_index, pairs_at

BY_MARGIN = ("mean_p", "max_p")
_P_FLOOR = 0.01
"""`mean_p` averages log(p + this), so that all clear rejections count alike."""
_TIE = 1e-9
"""A margin this small is rounding."""
_BOUND = int(Status.BOUND)
_SETS, _SEPARATING, _BEST, _LOGS = range(4)


class Votes:
    """For each triple, what the sets without its middle say, and what those with it say."""

    def __init__(self, triples: Sequence[Triple], alpha: float) -> None:
        nodes = np.array(triples, np.int32)
        indices, owner, counts = np.unique(
            pair_index(nodes[:, ::2]), return_inverse=True, return_counts=True
        )
        self.pairs = pairs_at(indices)
        """The triples' distinct pairs of ends, in the order of the evidence."""
        self._alpha = alpha
        self._by_pair = np.append(0, counts.cumsum()), owner.argsort(), nodes[:, 1].copy()
        # [triple, without or with, figure]
        self._votes = np.zeros((len(triples), 2, 4))

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        chunk = queries.sets, queries.starts, pair_ids, answers.p, answers.status
        _count(chunk, self._alpha, self._by_pair, self._votes)

    def note(self) -> str:
        return f"{len(self._votes):,} triples"

    def verdicts(self, rule: str) -> Floats:
        """For each triple: above 0 if its middle is a collider, below if not, else 0."""
        sets, separating, best, logs = self._votes.T
        if rule in BY_MARGIN:
            without, within = logs / np.maximum(sets, 1) if rule == "mean_p" else best
            margins = without - within
            return np.where((np.abs(margins) > _TIE) & separating.any(axis=0), margins, 0.0)
        sign = np.sign(separating[0] - separating[1])
        if rule == "conservative":
            sign[separating.all(axis=0)] = 0
        return sign * np.where(sign > 0, *best)


# A pair's triples are `triples[firsts[pair] : firsts[pair + 1]]`.
@plain_kernel
def _count(
    chunk: tuple[Array, ...], alpha: float, by_pair: tuple[Ints, ...], votes: Floats
) -> None:
    sets, starts, pair_ids, p, status = chunk
    firsts, triples, middles = by_pair
    for group in range(len(sets)):
        for query in range(starts[group], starts[group + 1]):
            if status[query] > _BOUND:
                continue
            pair, log = pair_ids[query], math.log(1 + p[query] / _P_FLOOR)
            for at in range(firsts[pair], firsts[pair + 1]):
                side = 0
                for i in range(sets.shape[1]):
                    side |= sets[group, i] == middles[triples[at]]
                own = votes[triples[at], side]
                own[_SETS] += 1
                own[_SEPARATING] += p[query] > alpha
                own[_BEST] = max(own[_BEST], p[query])
                own[_LOGS] += log
