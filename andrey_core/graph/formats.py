"""A graph as text for other programs: DOT, dagitty, Tetrad and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from andrey_core.errors import InputError, listing
from andrey_core.graph.graph import ARROW, CIRCLE, MARKS, TAIL, Graph
from andrey_core.table import Label

MARK_NAMES = {TAIL: "tail", ARROW: "arrow", CIRCLE: "circle"}
DOT_ENDS = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
CSV_COLUMNS = ("source", "target", "source_mark", "target_mark")
GUARDED_CELL = re.compile(r"'*[=+\-@\t\r\n]")
"""Text that a spreadsheet would run as a formula, or that looks like such text once guarded."""
_DAGITTY_EDGES = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@", "--o": "--@"}


def to_dot(graph: Graph) -> str:
    names = _names(graph)
    ids = {node: _quoted(name) for node, name in names.items()}
    lines = [f"{ids[node]} [label={dot_label(name)}];" for node, name in names.items()]
    for a, text, b in graph.edges():
        tail, head = (DOT_ENDS[mark] for mark in MARKS[text])
        lines.append(f"{ids[a]} -> {ids[b]} [dir=both, arrowtail={tail}, arrowhead={head}];")
    return _block("digraph", lines)


def dot_label(text: str) -> str:
    """A DOT string that Graphviz shows as `text`, though it reads entities and escapes."""
    return _quoted(re.sub(r"[\x00-\x1f]", " ", text).replace("&", "&amp;"))


def to_dagitty(graph: Graph) -> str:
    names = _names(graph)
    # dagitty's only escape is a backslash before a quote.
    if odd := [name for name in names.values() if re.search(r"[\x00-\x1f\x7f]|\\$", name)]:
        raise InputError(
            f"dagitty has no way to write {listing(odd)}: a name may not hold a control "
            "character or end in a backslash. Rename it."
        )
    ids = {node: '"' + name.replace('"', '\\"') + '"' for node, name in names.items()}
    edges = [f"{ids[a]} {_DAGITTY_EDGES[text]} {ids[b]}" for a, text, b in graph.edges()]
    return _block({"cpdag": "pdag"}.get(graph.kind, graph.kind), [*ids.values(), *edges])


def to_tetrad(graph: Graph) -> str:
    # The format has no quoting, and splits names at spaces, commas and semicolons.
    ids = {
        node: re.sub(r"[\s;,]|%(?=[0-9A-Fa-f]{2})", lambda found: quote(found[0]), name)
        for node, name in _names(graph).items()
    }
    edges = [f"{i}. {ids[a]} {text} {ids[b]}" for i, (a, text, b) in enumerate(graph.edges(), 1)]
    return "\n".join(["Graph Nodes:", ";".join(ids.values()), "", "Graph Edges:", *edges, ""])


def to_csv(graph: Graph) -> str:
    # Marks are words, because a spreadsheet takes "-->" for a formula.
    names = _names(graph)
    rows = [
        (names[a], names[b], *(MARK_NAMES[mark] for mark in MARKS[text]))
        for a, text, b in graph.edges()
    ]
    rows += [(name, "", "", "") for node, name in names.items() if not graph.neighbours(node)]
    return csv_text([CSV_COLUMNS, *rows])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""
    out = io.StringIO()
    csv.writer(out).writerows(
        [f"'{cell}" if isinstance(cell, str) and GUARDED_CELL.match(cell) else cell for cell in row]
        for row in rows
    )
    return out.getvalue()


def _names(graph: Graph) -> dict[Label, str]:
    owners: dict[str, Label] = {}
    for node in graph.nodes:
        if owners.setdefault(str(node), node) != node:
            raise InputError(
                f"The nodes {owners[str(node)]!r} and {node!r} are the same as text. Rename one."
            )
    return {node: name for name, node in owners.items()}


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _block(keyword: str, lines: list[str]) -> str:
    return "".join([f"{keyword} {{\n", *(f"  {line}\n" for line in lines), "}\n"])
