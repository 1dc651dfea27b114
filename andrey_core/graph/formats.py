"""A graph as text for other programs: DOT, dagitty, Tetrad and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from urllib.parse import quote

from andrey_core.data.table import Label
from andrey_core.errors import InputError, listing
from andrey_core.graph.mixed import ARROW, CIRCLE, MARKS, TAIL, MixedGraph

MARK_NAMES = {TAIL: "tail", ARROW: "arrow", CIRCLE: "circle"}
_DOT_ENDS = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
CSV_COLUMNS = ("source", "target", "source_mark", "target_mark")
_FORMULA_START = re.compile(
    r"""(?: (?:^|(?<=[,;|\t\r\n])) (?=['"\s]*[=+\-@])  # After a usual separator: any sign.
          | (?<=[ :]) (?=['"]*=)  # After a rare one: not the + and - that are common in names.
          | ^(?='*[\t\r\n]) )""",
    re.VERBOSE,
)
"""Where a formula would start in a cell, split at any separator, or a guarded one seems to."""
_GUARD = re.compile(_FORMULA_START.pattern + "'", re.VERBOSE)
# Tetrad has no quoting. It splits names at spaces, commas and semicolons, and takes (a) for a
# latent node and [a] for a selection node.
_TETRAD_SYNTAX = re.compile(r"[\s;,]|%(?=[0-9A-Fa-f]{2})|^[(\[](?=.*[)\]]\Z)", re.DOTALL)
# Two keywords, and what every JavaScript object has: dagitty refuses these even in quotes.
_DAGITTY_RESERVED = re.compile(
    r"node|graph|constructor|valueOf|to(Locale)?String|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable|__proto__|__(define|lookup)[GS]etter__"
)
_DAGITTY_EDGES = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@", "--o": "--@"}


def to_dot(graph: MixedGraph) -> str:
    names = _names(graph)
    ids = {node: _quoted(name) for node, name in names.items()}
    lines = [f"{ids[node]} [label={dot_label(name)}];" for node, name in names.items()]
    for a, text, b in graph.edges():
        lines.append(f"{ids[a]} -> {ids[b]} [dir=both, {dot_arrows(text)}];")
        if text != "-->":
            # To a reader that ignores arrow styles, one arc alone would be a direction.
            lines.append(f"{ids[b]} -> {ids[a]} [style=invis, constraint=false];")
    return _block("digraph", lines)


def dot_arrows(text: str) -> str:
    """The DOT attributes that draw the marks of an edge such as "o->"."""
    tail, head = (_DOT_ENDS[mark] for mark in MARKS[text])
    return f"arrowtail={tail}, arrowhead={head}"


def dot_label(text: str) -> str:
    """A DOT string that Graphviz shows as `text`, though it reads entities and escapes."""
    return _quoted(re.sub(r"[\x00-\x1f]", " ", text).replace("&", "&amp;"))


def to_dagitty(graph: MixedGraph) -> str:
    names = _names(graph)
    # dagitty's only escape is a backslash before a quote.
    if odd := [name for name in names.values() if re.search(r"[\x00-\x1f\x7f]|\\$", name)]:
        raise InputError(
            f"dagitty has no way to write {listing(odd)}: a name may not hold a control "
            "character or end in a backslash. Rename it."
        )
    ids, nodes, taken = {}, [], set(names.values())
    for node, name in names.items():
        free = name
        while _DAGITTY_RESERVED.fullmatch(free) or (free != name and free in taken):
            free += "_"
        ids[node] = '"' + free.replace('"', '\\"') + '"'
        nodes.append(ids[node] if free == name else f'{ids[node]} [label="{name}"]')
    edges = [f"{ids[a]} {_DAGITTY_EDGES[text]} {ids[b]}" for a, text, b in graph.edges()]
    keyword = {"cpdag": "pdag", "cyclic": "digraph"}.get(graph.kind, graph.kind)
    return _block(keyword, [*nodes, *edges])


def to_tetrad(graph: MixedGraph) -> str:
    ids = {
        node: _TETRAD_SYNTAX.sub(lambda found: quote(found[0]), name)
        for node, name in _filled_names(graph).items()
    }
    edges = [f"{i}. {ids[a]} {text} {ids[b]}" for i, (a, text, b) in enumerate(graph.edges(), 1)]
    return "\n".join(["Graph Nodes:", ";".join(ids.values()), "", "Graph Edges:", *edges, ""])


def to_csv(graph: MixedGraph) -> str:
    # Marks are words, because a spreadsheet takes "-->" for a formula.
    names = _filled_names(graph)
    rows = [
        (names[a], names[b], *(MARK_NAMES[mark] for mark in MARKS[text]))
        for a, text, b in graph.edges()
    ]
    rows += [(name, "", "", "") for node, name in names.items() if not graph.neighbours(node)]
    return csv_text([CSV_COLUMNS, *rows])


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running text as a formula."""
    out = io.StringIO()
    csv.writer(out).writerows(map(_guarded, row) for row in rows)
    return out.getvalue()


def _guarded(cell: object) -> object:
    return cell if cell is None or isinstance(cell, Real) else _FORMULA_START.sub("'", str(cell))


def unguarded(cell: str) -> str:
    """A cell of `csv_text`, without the apostrophes that it added."""
    return _GUARD.sub("", cell)


def _names(graph: MixedGraph) -> dict[Label, str]:
    owners: dict[str, Label] = {}
    for node in graph.nodes:
        if owners.setdefault(str(node), node) is not node:
            raise InputError(
                f"The nodes {owners[str(node)]!r} and {node!r} are the same as text. Rename one."
            )
    return {node: name for name, node in owners.items()}


def _filled_names(graph: MixedGraph) -> dict[Label, str]:
    names = _names(graph)
    if not all(map(str.strip, names.values())):
        raise InputError("A node has a blank name, which would read back as no node. Rename it.")
    return names


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _block(keyword: str, lines: list[str]) -> str:
    return "".join([f"{keyword} {{\n", *(f"  {line}\n" for line in lines), "}\n"])
