"""The graph that every search returns."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from andrey_core.data.table import Label
from andrey_core.graph import comparison, conversions, formats, parsing
from andrey_core.graph.mixed import MixedGraph


@attrs.frozen(eq=False, slots=False, repr=False)
class Graph(MixedGraph):
    """Labelled nodes and marked edges, with their conversions, formats and comparison."""

    def to_networkx(self) -> Any:
        """A `DiGraph` whose arcs hold their marks as "edge"; equal marks give an arc each way."""
        return conversions.to_networkx(self)

    def to_matrix(self) -> conversions.Matrix:
        """The labels, the adjacency matrix and the matrix of marks."""
        return conversions.to_matrix(self)

    def to_dag(self, *, allow_new_colliders: bool = False) -> "Graph":
        """One of the DAGs that a CPDAG stands for. The directions that it adds are arbitrary."""
        return _public(conversions.to_dag(self, allow_new_colliders))

    def to_cpdag(self) -> "Graph":
        """The equivalence class of a DAG: all that `pc` can learn of it without knowledge."""
        return _public(conversions.to_cpdag(self))

    def to_dot(self) -> str:
        """The graph in Graphviz's language. Every edge but `-->` has an arc each way."""
        return formats.to_dot(self)

    def to_dagitty(self) -> str:
        """The graph in dagitty's syntax, as a `dag`, `pdag` or `pag`."""
        return formats.to_dagitty(self)

    def to_tetrad(self) -> str:
        """Tetrad's text. What Tetrad would misread in a name is percent-encoded."""
        return formats.to_tetrad(self)

    def to_csv(self) -> str:
        """A row for each edge and each isolated node, safe to open in a spreadsheet."""
        return formats.to_csv(self)

    def compare(self, known: MixedGraph) -> comparison.Comparison:
        """The SHD, precision and recall of this graph against `known`, mark for mark."""
        return comparison.compare(self, known)

    @staticmethod
    def from_edges(edges: Iterable[Sequence[Label]], nodes: Iterable[Label] = ()) -> "Graph":
        """The graph of `(cause, effect)` or `(a, mark, b)` edges; `nodes` adds isolated ones."""
        return _public(parsing.from_edges(edges, nodes))

    @staticmethod
    def from_tetrad(text: str) -> "Graph":
        """Read Tetrad's text."""
        return _public(parsing.from_tetrad(text))

    @staticmethod
    def from_edge_list(text: str) -> "Graph":
        """Read lines such as `a --> b`, or CSV with the columns source and target."""
        return _public(parsing.from_edge_list(text))


def _public(graph: MixedGraph) -> Graph:
    return Graph(graph.nodes, graph.edges(), graph.kind)
