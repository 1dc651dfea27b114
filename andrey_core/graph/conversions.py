"""A graph as a matrix, as a NetworkX graph, as one DAG, and as a DAG's class."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

import attrs
import numpy as np

from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.data.table import Label, label_key
from andrey_core.errors import InputError, listing
from andrey_core.graph.equivalence import dag_to_cpdag, pdag_to_dag
from andrey_core.graph.mixed import MARKS, Edge, MixedGraph


@attrs.frozen(eq=False)
class Matrix:
    """A graph as square arrays whose rows and columns follow `labels`."""

    labels: tuple[Label, ...]
    values: Ints
    """1 at `[i, j]` for `i --> j` or `i o-> j`; an edge with equal marks has 1 both ways."""
    marks: Array
    """At `[i, j]`, the mark at j on the edge between i and j: "-", ">", "o", or "" for no edge."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)


def _arcs(graph: MixedGraph) -> list[Edge]:
    """Each edge from its first node, and back again if its two marks are the same."""
    edges = graph.edges()
    return edges + [(b, text, a) for a, text, b in edges if len(set(MARKS[text])) == 1]


def to_matrix(graph: MixedGraph) -> Matrix:
    shape = (len(graph.nodes),) * 2
    values, marks = np.zeros(shape, np.int64), np.full(shape, "", "U1")
    for a, text, b in _arcs(graph):
        i, j = graph.position(a), graph.position(b)
        values[i, j] = 1
        marks[j, i], marks[i, j] = MARKS[text]
    return Matrix(graph.nodes, values, marks)


def to_networkx(graph: MixedGraph) -> Any:
    try:
        import networkx
    except ImportError:
        raise InputError("to_networkx needs NetworkX: run `pip install networkx`.") from None
    converted = networkx.DiGraph(kind=graph.kind)
    converted.add_nodes_from(graph.nodes)
    converted.add_edges_from((a, b, {"edge": text}) for a, text, b in _arcs(graph))
    return converted


def to_dag(graph: MixedGraph, allow_new_colliders: bool) -> MixedGraph:
    if graph.kind == "pag" or any(text not in ("-->", "---") for _, text, _ in graph.edges()):
        raise InputError(
            "A PAG allows hidden causes, which a DAG over its nodes would deny. Use to_dagitty, "
            "which keeps every mark, or search with pc."
        )
    labels, matrix = _by_label(graph)
    _topological_order(labels, matrix & ~matrix.T)  # Names a cycle, if there is one.
    if graph.kind == "cyclic":
        raise InputError("The graph has a cycle of two nodes that cause each other.")
    if not pdag_to_dag(matrix, np.empty(len(labels), np.int32)):
        if not allow_new_colliders:
            raise InputError(
                "Every way to direct the undirected edges adds a collider or a cycle, so no DAG "
                "is consistent with this graph. Settle some directions with knowledge, or pass "
                "allow_new_colliders=True for a DAG that keeps every edge and arrow."
            )
        # What `pdag_to_dag` has directed stays; the rest follows an order that agrees with it.
        place = np.argsort(_topological_order(labels, matrix & ~matrix.T))
        matrix &= place[:, None] < place
    return _from_matrix(graph, labels, matrix, "dag")


def to_cpdag(graph: MixedGraph) -> MixedGraph:
    if other := [f"{a} {text} {b}" for a, text, b in graph.edges() if text != "-->"]:
        raise InputError(f"to_cpdag needs a DAG, but the graph has {listing(other, 3)}.")
    labels, matrix = _by_label(graph)
    dag_to_cpdag(matrix, _topological_order(labels, matrix))
    return _from_matrix(graph, labels, matrix, "cpdag")


def _by_label(graph: MixedGraph) -> tuple[list[Label], Bools]:
    # Sorted, so that the choice of a DAG does not depend on the order of the columns.
    labels = sorted(graph.nodes, key=label_key)
    return labels, to_matrix(MixedGraph(labels, graph.edges())).values.astype(bool)


def _topological_order(labels: list[Label], directed: Bools) -> Ints:
    parents = {b: np.flatnonzero(column).tolist() for b, column in enumerate(directed.T)}
    try:
        return np.array(list(TopologicalSorter(parents).static_order()), np.int32)
    except CycleError as error:
        cycle = listing(labels[i] for i in error.args[1])
        raise InputError(f"The graph has a directed cycle: {cycle}.") from None


def _from_matrix(graph: MixedGraph, labels: list[Label], matrix: Bools, kind: str) -> MixedGraph:
    edges = [
        (labels[a], "---" if matrix[b, a] else "-->", labels[b])
        for a, b in np.argwhere(matrix).tolist()
        if a < b or not matrix[b, a]
    ]
    return MixedGraph(graph.nodes, edges, kind)
