"""Pictures of a graph, laid out by the Graphviz inside pygraphviz's wheels."""

from pathlib import Path

import attrs

from andrey_ci_workbench.reading.files import PathLike
from andrey_core import Graph, InputError, Result, Stability
from andrey_core.graph.formats import dot_arrows, dot_label
from andrey_core.result.atomic import write_atomically

_FONT = "Helvetica,Arial,sans-serif"
# Layers show the causal order, but with more nodes their edges tangle; springs keep them apart.
_MOST_LAYERED_NODES = 24
# Routing more edges round the nodes takes minutes.
_MOST_ROUTED_EDGES = 300


@attrs.frozen(repr=False)
class Picture:
    """A drawn graph. It shows itself in a notebook."""

    dot: str
    engine: str = "dot"

    def __repr__(self) -> str:
        return "Picture(use .save('graph.svg'), or show it in a notebook)"

    def _repr_svg_(self) -> str:
        return self.svg()

    def svg(self) -> str:
        """The picture as one `<svg>` element."""
        text = self._render("svg").decode()
        return text[text.index("<svg") :]

    def png(self) -> bytes:
        # `size` shrinks a very large graph to a bitmap that viewers can open.
        return self._render("png", dpi="144", size="40,40")

    def save(self, path: PathLike) -> None:
        """Write SVG or PNG, by the extension, atomically."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise InputError(f"A picture is saved as .svg or .png; got {str(path)!r}.")
        write_atomically(path, self.png() if suffix == ".png" else self.svg().encode())

    def _render(self, form: str, **attributes: str) -> bytes:
        import pygraphviz

        graph = pygraphviz.AGraph(string=self.dot)
        graph.graph_attr.update(attributes)
        return graph.draw(format=form, prog=self.engine)


def draw(result: Result | Graph, stability: Stability | None = None) -> Picture:
    """Draw a result or a graph. With `stability`, or a result that has it, weight shows it."""
    return picture_of(result, stability, linked=False)


def picture_of(result: Result | Graph, stability: Stability | None, *, linked: bool) -> Picture:
    """`linked` makes edge i a link to the anchor `#e{i}`."""
    if not isinstance(result, Result | Graph):
        raise InputError(f"draw takes a result or a graph; got {type(result).__name__}.")
    graph = result if isinstance(result, Graph) else result.graph
    settings = {} if isinstance(result, Graph) else result.provenance.settings
    stability = stability or (None if isinstance(result, Graph) else result.stability)
    edges = graph.edges()
    untested = set(() if isinstance(result, Graph) else result.untested_edges)
    layered = len(graph.nodes) <= _MOST_LAYERED_NODES
    routed = "true" if len(edges) <= _MOST_ROUTED_EDGES else "false"
    layout = (
        "nodesep=0.35, ranksep=0.55, mclimit=5"
        if layered
        else f'overlap=vpsc, sep="+18", esep="+5", splines={routed}, outputorder=edgesfirst'
    )
    lines = [
        f'graph [{layout}, pack=12, pad=0.15, bgcolor=white, tooltip=" "];',
        f'node [shape=box, style="rounded,filled", fillcolor="#eef3f8", color="#5b7590", '
        f'fontname="{_FONT}", fontsize=13, height=0.36, width=0.5, margin="0.12,0.04"];',
        'edge [dir=both, color="#26384a", penwidth=1.3, arrowsize=0.9, len=1.9];',
    ]
    # Sorted, so that the order of the columns does not change the picture.
    ids = {node: f"n{i}" for i, node in enumerate(sorted(graph.nodes, key=repr))}
    for node, name in ids.items():
        text = dot_label(str(node))
        context = "context" in settings and settings["context"] == node
        fill = ', fillcolor="#fbeccb"' if context else ""
        lines.append(f"{name} [label={text}{fill}];")
    for i, (a, mark, b) in enumerate(edges):
        style = dot_arrows(mark)
        if (a, mark, b) in untested:
            # Faint and slack, so that it neither looks like evidence nor bends the layout.
            style += ', style=dotted, color="#8c9bab", penwidth=1.1, constraint=false, len=7'
        elif stability:
            share = stability.frequency(a, b)
            style += f", penwidth={0.6 + 1.8 * share**2:.2f}"
            style += ', style=dashed, color="#66788a"' if share < 0.5 else ""
        if linked:
            style += f', href="#e{i}", tooltip="Show the evidence"'
        lines.append(f"{ids[a]} -> {ids[b]} [{style}];")
    return Picture("\n".join(["digraph causal {", *lines, "}"]), "dot" if layered else "neato")
