"""Equivalence classes under knowledge. Graphs are the matrices of `graph.equivalence`."""

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.graph.equivalence import dag_to_cpdag, pdag_to_dag
from andrey_core.graph.extension import make_extendable
from andrey_core.graph.knowledge import Constraints
from andrey_core.graph.marks import Claim, Marks, Reason
from andrey_core.graph.meek import apply_meek_rules


def obeying_dag(cpdag: Bools, known: Constraints) -> Bools | None:
    """A DAG of the class that obeys the knowledge, if there is one."""
    dag = cpdag & ~(known.forbidden | known.apart | known.required.T)
    order = np.empty(len(dag), np.intp)
    if (known.required & ~dag).any() or not pdag_to_dag(dag, order):
        return None
    # The knowledge may have cost an edge, or made a collider that the class lacks.
    dag_to_cpdag(own := dag.copy(), order)
    return dag if np.array_equal(own, cpdag) else None


def made_to_obey(cpdag: Bools, known: Constraints) -> Bools:
    """A DAG that obeys the knowledge: one of the class, or else one without the edges at fault."""
    if (dag := obeying_dag(cpdag, known)) is not None:
        return dag
    pdag_to_dag(dag := cpdag.copy(), order := np.empty(len(cpdag), np.intp))
    place, (causes, effects) = np.argsort(order), known.required.nonzero()
    while (place[causes] >= place[effects]).any():
        np.maximum.at(place, effects, place[causes] + 1)
    return dag & (place[:, None] < place) & ~(known.forbidden | known.apart) | known.required


def marks_of(dag: Bools, known: Constraints, ranks: Ints, constant: list[int]) -> Marks:
    """The marks that all DAGs of this one's class share, if they obey the knowledge (Meek 1995)."""
    edges = np.argwhere(dag)
    idle = np.isin(edges, constant).any(axis=1)
    marks = Marks(ranks, edges[~idle], edges[idle], hidden_causes=False)
    marks.apply(
        Claim(marks.directed(a, b), Reason("required", (a, b)))
        for a, b in np.argwhere(known.required).tolist()
    )
    marks.apply(
        Claim(marks.directed(a, b), Reason("forbidden", (b, a)))
        for a, b in np.argwhere(dag & known.forbidden.T).tolist()
    )
    place = marks.ranks.__getitem__
    triples = sorted(marks.unshielded_triples(), key=lambda t: (place(t[1]), sorted(map(place, t))))
    marks.apply(marks.collider(a, b, c) for a, b, c in triples if dag[a, b] and dag[c, b])
    for a, b, c in triples:
        if not (dag[a, b] and dag[c, b]):
            marks.take_non_collider(a, b, c)
    apply_meek_rules(marks)
    if idle.any():  # No rule reads an idle edge, which may yet force a collider.
        make_extendable(marks, {})
        apply_meek_rules(marks)
    return marks
