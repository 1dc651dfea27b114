"""How far a graph is from a known one."""

import math

import attrs

from andrey_core.data.table import Label
from andrey_core.errors import InputError, listing
from andrey_core.graph.mixed import ARROW, MARKS, Edge, MixedGraph


@attrs.frozen
class Comparison:
    """A precision or recall is NaN where there is nothing to divide by."""

    missing: tuple[Edge, ...]
    """Known edges whose nodes are not adjacent in the graph."""
    extra: tuple[Edge, ...]
    """Edges of the graph whose nodes are not adjacent in the known one."""
    misoriented: tuple[Edge, ...]
    """Edges of the graph that the known one has with other marks."""
    precision: float
    recall: float
    """With `precision`: of adjacencies, whatever their marks."""
    arrow_precision: float
    arrow_recall: float

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the pairs whose edge differs, each counted once."""
        return len(self.missing) + len(self.extra) + len(self.misoriented)

    def __str__(self) -> str:
        return (
            f"SHD {self.shd} ({len(self.missing)} missing, {len(self.extra)} extra, "
            f"{len(self.misoriented)} with other marks); adjacencies: precision "
            f"{self.precision:.2f}, recall {self.recall:.2f}; arrowheads: precision "
            f"{self.arrow_precision:.2f}, recall {self.arrow_recall:.2f}"
        )


def compare(graph: MixedGraph, known: MixedGraph) -> Comparison:
    nodes = set(graph.nodes)
    if unknown := [node for node in known.nodes if node not in nodes]:
        raise InputError(
            f"The known graph has {listing(unknown)}, which the graph lacks. Its nodes: "
            f"{listing(graph.nodes)}."
        )
    # An edge list leaves out isolated nodes.
    known = MixedGraph(graph.nodes, known.edges())
    found, true = graph.edges(), known.edges()
    missing = tuple((a, text, b) for a, text, b in true if not graph.edge(a, b))
    extra = tuple((a, text, b) for a, text, b in found if not known.edge(a, b))
    other = tuple((a, text, b) for a, text, b in found if known.edge(a, b) not in (None, text))
    heads, true_heads = _arrowheads(found), _arrowheads(true)
    shared, shared_heads = len(found) - len(extra), len(heads & true_heads)
    return Comparison(
        missing,
        extra,
        other,
        _share(shared, len(found)),
        _share(shared, len(true)),
        _share(shared_heads, len(heads)),
        _share(shared_heads, len(true_heads)),
    )


def _arrowheads(edges: list[Edge]) -> set[tuple[Label, Label]]:
    return {
        end
        for a, text, b in edges
        for end, mark in zip(((b, a), (a, b)), MARKS[text])
        if mark == ARROW
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
