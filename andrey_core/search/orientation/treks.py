"""Strongly dependent pairs that the marks would make independent.

Without hidden causes, two columns depend only if they share an ancestor. Where the marks give a
dependent pair none, an edge is missing or a collider is false, and the pair's own edge mends both.
"""

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.graph.marks import Marks
from andrey_core.graph.mixed import ARROW
from andrey_core.result.evidence import Outcome, pair_index
from andrey_core.search.study.study import Study

WIDEST = 100
"""Columns. From 100 to 400, chance edges make the false colliders, and this cut no errors."""


def restore_unexplained(study: Study, marks: Marks) -> Ints:
    """Give back, strongest first, the edges of the pairs with no trek. Returns those."""
    evidence, (pairs, p, early) = study.evidence, study.evidence.strong
    if len(study.ranks) - len(study.constant) > WIDEST:
        return pairs[:0]
    above = _possible_ancestors(marks, np.asarray(study.constraints.apart.any(axis=1)))

    def unexplained(at: Ints) -> Ints:
        return at[~(above[pairs[at, 0]] & above[pairs[at, 1]]).any(axis=1)]

    left = unexplained(np.flatnonzero(evidence.outcomes(pairs) == Outcome.SEPARATED))
    study.complete(indices := pair_index(pairs[left]))
    # Rounded, so that the order of the rows cannot tell equal pairs apart.
    keys = evidence.p[indices].round(6), np.log(p[left] + 1e-320).round(3)
    left, restored = left[np.lexsort((*np.sort(study.ranks[pairs[left]]).T, *keys))], []
    while len(left):
        a, b = pairs[first := left[0]].tolist()
        evidence.overrule((a, b), "no_trek", p[first], [], early[first])
        restored.append(first)
        # Either direction is possible as yet.
        above[above[:, a] | above[:, b]] |= above[a] | above[b]
        left = unexplained(left)
    return pairs[restored]


def _possible_ancestors(marks: Marks, excluded: Bools) -> Bools:
    """`[node, ancestor]`. A last ancestor stands for whatever links the `excluded` pairs."""
    above = np.column_stack((np.eye(len(excluded), dtype=bool), excluded))
    steps = [(a, b) for a, near in enumerate(marks.links) for b in near if marks.at[b][a] != ARROW]
    tails, heads = np.array(steps, int).reshape(-1, 2).T
    while (above[tails] > above[heads]).any():
        np.logical_or.at(above, heads, above[tails])
    return above
