"""The marks that knowledge sets, before any collider."""

import numpy as np

from andrey_core.data.arrays import Ints
from andrey_core.graph.marks import Claim, Marks, Reason
from andrey_core.result.evidence import Outcome, index_of, pair_index
from andrey_core.search.study.study import Study


def known_marks(study: Study, edges: Ints, *, hidden_causes: bool) -> Marks:
    """The skeleton with required edges directed and forbidden directions closed off."""
    evidence, known = study.evidence, study.constraints
    # No test supports the idle edges, so nothing may rest on them.
    tested, idle = study.split(edges)
    if evidence.untestable:
        idle = np.vstack((idle, evidence.pairs_with(Outcome.UNTESTABLE)))
    marks = Marks(study.ranks, tested, idle, hidden_causes=hidden_causes)
    if not known.any:
        return marks
    both_ways = np.vstack((tested, idle))
    both_ways = np.vstack((both_ways, both_ways[:, ::-1]))
    tails, heads = both_ways.T
    required = both_ways[known.required[tails, heads]].tolist()
    marks.apply(Claim(marks.directed(a, b), Reason("required", (a, b))) for a, b in required)
    forced = both_ways[known.forbidden[heads, tails]]
    p = np.abs(evidence.p[pair_index(forced)]).round(9)
    for a, b in forced[np.lexsort((*study.ranks[forced].T, p))].tolist():
        if not marks.take(Claim(marks.into(a, b), Reason("forbidden", (b, a)))):
            # One direction is forbidden and the other closes a cycle of better-supported edges.
            marks.remove(a, b)
            evidence.set_outcome(np.array([[a, b]]), Outcome.EXCLUDED)
        elif evidence.outcome[at := index_of(a, b)] == Outcome.EXCLUDED:
            # Dropped when the graph was oriented before, but now another edge gives way.
            evidence.outcome[at], evidence.separated[at] = Outcome.DEPENDENT, False
    return marks
