"""Strongly dependent pairs that the marks would make independent.

Without hidden causes, two columns depend only if they share an ancestor. Where the marks give a
dependent pair none, an edge is missing or a collider is false, and the pair's own edge mends both.
"""

from typing import Any

import numpy as np

from andrey_core.data.arrays import Array, Ints
from andrey_core.graph.marks import Marks
from andrey_core.graph.mixed import ARROW
from andrey_core.result.evidence import Outcome, pair_index
from andrey_core.search.study.study import Study
from andrey_core.threads import spans


def restore_unexplained(study: Study, marks: Marks) -> Ints:
    """Give back, strongest first, the edges of the pairs with no trek. Returns those."""
    evidence, (pairs, p, early) = study.evidence, study.evidence.strong
    left: Ints = np.flatnonzero(evidence.outcomes(pairs) == Outcome.SEPARATED)
    if not len(left):
        return pairs[:0]
    above = _possible_ancestors(marks, study.constraints.apart.any(axis=1))

    def unexplained(at: Ints) -> Ints:
        parts = (pairs[at[part]].T for part in spans(len(at), (1 << 21) // above.shape[1]))
        return at[np.concatenate([~(above[a] & above[b]).any(axis=1) for a, b in parts])]

    left = unexplained(left)
    study.complete(indices := pair_index(pairs[left]))
    # Rounded, so that the order of the rows cannot tell equal pairs apart.
    keys = evidence.p[indices].round(6), np.log(p[left] + 1e-320).round(3)
    left, restored = left[np.lexsort((*np.sort(study.ranks[pairs[left]]).T, *keys))], []
    while len(left):
        a, b = pairs[first := left[0]].tolist()
        evidence.overrule((a, b), "no_trek", p[first], [], early[first])
        restored.append(first)
        # Either direction is possible as yet.
        below = (above[:, a >> 6] >> (a & 63) | above[:, b >> 6] >> (b & 63)) & 1
        above[below > 0] |= above[a] | above[b]
        left = unexplained(left)
    return pairs[restored]


def _possible_ancestors(marks: Marks, excluded: Any) -> Array:
    """`[node, word]` of bits. A last bit stands for whatever links the `excluded` pairs."""
    n, at = len(marks.at), marks.at
    above = [1 << node | own << n for node, own in enumerate(excluded.tolist())]
    waiting = list(range(n))
    for node in waiting:
        for other in marks.links[node]:
            if at[other][node] != ARROW and above[node] & ~above[other]:
                above[other] |= above[node]
                waiting.append(other)
    words = b"".join(bits.to_bytes(8 * (n // 64 + 1), "little") for bits in above)
    return np.frombuffer(words, "<u8").reshape(n, -1).copy()
