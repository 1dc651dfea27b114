"""Nodes, edges and marks: the plain value that the other modules of this folder work on."""

from collections.abc import Iterable
from functools import cached_property

import attrs

from andrey_core.data.table import Label, label_key
from andrey_core.errors import InputError, listing

Edge = tuple[Label, str, Label]

KINDS = ("dag", "cpdag", "pag", "cyclic")
TAIL, ARROW, CIRCLE = "-", ">", "o"
_LEFT = {TAIL: "-", ARROW: "<", CIRCLE: "o"}
_WRITTEN = ("-->", "---", "<->", "o->", "o-o", "--o")
MARKS = {f"{_LEFT[a]}-{b}": (a, b) for a in _LEFT for b in _LEFT}
"""Each way to write an edge, with the marks at its first and second end."""
TEXTS = {marks: text for text, marks in MARKS.items()}
_MIRROR = {text: TEXTS[b, a] for text, (a, b) in MARKS.items()}


def _labels(nodes: Iterable[Label]) -> tuple[Label, ...]:
    return tuple(nodes)


def _tidy(edges: Iterable[Edge]) -> tuple[Edge, ...]:
    """One spelling and one order, neither of which depends on the order of the columns."""
    edges = list(edges)
    labels = sorted({edge[0] for edge in edges} | {edge[2] for edge in edges}, key=label_key)
    place, tidy = {label: i for i, label in enumerate(labels)}, set()
    for a, text, b in edges:
        if text not in MARKS:
            raise InputError(f"{text!r} is not an edge. Edges: {listing(_WRITTEN)}.")
        if (mirror := _MIRROR[text]) in _WRITTEN and (mirror != text or place[b] < place[a]):
            a, text, b = b, mirror, a
        tidy.add((place[a], place[b], text))
    return tuple([(labels[i], text, labels[j]) for i, j, text in sorted(tidy)])


@attrs.frozen(eq=False, slots=False, repr=False)
class MixedGraph:
    """Labelled nodes, and edges with a tail, an arrowhead or a circle at each end.

    Graphs are equal when their nodes and edges are, in whatever order.
    """

    nodes: tuple[Label, ...] = attrs.field(converter=_labels)
    _edges: tuple[Edge, ...] = attrs.field(converter=_tidy, default=())
    kind: str = "cpdag"
    """How to read the marks: "dag", "cpdag" (no hidden causes), "pag", or "cyclic" (feedback)."""

    def __attrs_post_init__(self) -> None:
        if len(self._marks) < len(self.nodes):
            raise InputError(f"The nodes must be distinct; got {listing(self.nodes)}.")

    @cached_property
    def _marks(self) -> dict[Label, dict[Label, str]]:
        marks: dict[Label, dict[Label, str]] = {node: {} for node in self.nodes}
        for a, text, b in self._edges:
            if a not in marks or b not in marks or a == b or b in marks[a]:
                raise InputError(
                    f"The edge {a} {text} {b} must join two different nodes of the graph, once."
                )
            marks[b][a], marks[a][b] = MARKS[text]
        return marks

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MixedGraph) and self._marks == other._marks

    def __hash__(self) -> int:
        # Not of `_edges`, whose order and spelling can differ between equal labels of two types.
        return hash(frozenset((node, frozenset(at.items())) for node, at in self._marks.items()))

    def __repr__(self) -> str:
        return f"Graph({self.kind}; {len(self.nodes)} nodes, {len(self._edges)} edges)"

    def __str__(self) -> str:
        return "\n".join(f"{a} {text} {b}" for a, text, b in self._edges)

    def edges(self) -> list[Edge]:
        """Each edge as `(a, mark, b)`, with "-->", "---", "<->", "o->", "o-o" or "--o"."""
        return list(self._edges)

    def edge(self, a: Label, b: Label) -> str | None:
        """The edge as read from `a` to `b`, such as "<--"; None if they are not adjacent."""
        from_a, from_b = self._around(a), self._around(b)
        return TEXTS[from_b[a], from_a[b]] if b in from_a else None

    def neighbours(self, node: Label) -> list[Label]:
        """The nodes adjacent to `node`."""
        return list(self._around(node))

    def parents(self, node: Label) -> list[Label]:
        """The nodes with a directed edge into `node`."""
        return [other for other in self._around(node) if self.edge(other, node) == "-->"]

    def position(self, node: Label) -> int:
        """Where `node` is in `nodes`."""
        if node not in self._positions:
            raise InputError(f"No node {node!r}. Nodes: {listing(self.nodes, 30)}.")
        return self._positions[node]

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    def _around(self, node: Label) -> dict[Label, str]:
        return self._marks[self.nodes[self.position(node)]]
