"""A graph from Tetrad's text or from a list of edges."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from urllib.parse import unquote

from andrey_core.data.table import Label
from andrey_core.errors import InputError, listing
from andrey_core.graph.formats import MARK_NAMES, unguarded
from andrey_core.graph.mixed import ARROW, CIRCLE, MARKS, TAIL, TEXTS, Edge, MixedGraph

_ENDS = [("source", "target"), ("from", "to"), ("cause", "effect"), ("parent", "child")]
_BRACKETED = re.compile(r"\(.+\)|\[.+\]")
_EDGE = re.compile(r"(?<=\s)(" + "|".join([*map(re.escape, MARKS), "->", "<-"]) + r")(?=\s)")


def from_edges(edges: Iterable[Sequence[Label]], nodes: Iterable[Label] = ()) -> MixedGraph:
    found: list[Edge] = []
    for edge in edges:
        if isinstance(edge, str) or len(edge) not in (2, 3):
            raise InputError(f"An edge is (cause, effect) or (a, mark, b); got {edge!r}.")
        found.append((edge[0], str(edge[1]) if len(edge) == 3 else "-->", edge[-1]))
    labels = dict.fromkeys([*nodes, *(end for a, _, b in found for end in (a, b))])
    found = [(b, "-->", a) if text == "<--" else (a, text, b) for a, text, b in found]
    # A pair has one edge, so two nodes that cause each other get a tail at each end.
    arcs = {(a, b) for a, text, b in found if text == "-->"}
    mutual = {(a, b) for a, b in arcs if (b, a) in arcs}
    found = [(a, "---" if (a, b) in mutual and text == "-->" else text, b) for a, text, b in found]
    graph = MixedGraph(labels, found)
    return MixedGraph(labels, graph.edges(), "cyclic" if mutual else _kind(graph))


def _kind(graph: MixedGraph) -> str:
    texts = {text for _, text, _ in graph.edges()}
    if texts - {"-->", "---"}:
        return "pag"
    try:
        TopologicalSorter({node: graph.parents(node) for node in graph.nodes}).prepare()
    except CycleError:
        return "cyclic"
    return "cpdag" if "---" in texts else "dag"


def from_tetrad(text: str) -> MixedGraph:
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    titles = [line.lower() for _, line in lines]
    if "graph nodes:" not in titles or "graph edges:" not in titles:
        raise InputError('Tetrad text needs the lines "Graph Nodes:" and "Graph Edges:".')
    start, stop = titles.index("graph nodes:"), titles.index("graph edges:")
    listed = [name for _, line in lines[start + 1 : stop] for name in re.findall(r"[^;,\s]+", line)]
    # A (latent) or [selection] node has its brackets in this list, but not in its edges.
    bare = {name: name[1:-1] if _BRACKETED.fullmatch(name) else name for name in listed}
    known, edges = {*bare, *bare.values()}, []
    for number, line in lines[stop + 1 :]:
        words = line.split()
        numbered = re.fullmatch(r"\d+\.", words[0]) and len(words) > 3 and words[2] in MARKS
        words = words[1:] if numbered else words
        if len(words) < 3 or words[1] not in MARKS:
            if line.endswith(":"):  # Attributes and ambiguous triples follow the edges.
                break
            raise InputError(f"Line {number} is not an edge such as '1. a --> b': {line!r}.")
        for name in (words[0], words[2]):
            if name not in known:
                raise InputError(f"Line {number} names {name!r}, which is not among the nodes.")
            if name in bare:  # Any brackets that an edge repeats are part of the name.
                bare[name] = name
        edges.append((unquote(words[0]), words[1], unquote(words[2])))
    return from_edges(edges, map(unquote, bare.values()))


def from_edge_list(text: str) -> MixedGraph:
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        try:
            rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} cannot be read: {error}.") from None
        for at, (_, row) in enumerate(rows):
            header = [cell.strip().lower() for cell in row]
            for ends in _ENDS:
                if set(ends) <= set(header):
                    # In our own CSV, which has marks and no padding, spaces belong to the names.
                    own = "target_mark" in row
                    below = [(n, r if own else [c.strip() for c in r]) for n, r in rows[at + 1 :]]
                    return _from_rows(header, ends, below)
    edges = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or (line.startswith("#") and not _EDGE.search(line)):
            continue
        parts = [part.strip() for part in _EDGE.split(line)]
        if len(parts) != 3:
            raise InputError(
                f"Line {number} is not one edge such as 'a --> b': {line!r}. A table of edges "
                "needs the header source,target."
            )
        edges.append((parts[0], {"->": "-->", "<-": "<--"}.get(parts[1], parts[1]), parts[2]))
    if not edges:
        raise InputError("The edge list is empty.")
    return from_edges(edges)


def _from_rows(
    header: list[str], ends: tuple[str, str], rows: list[tuple[int, list[str]]]
) -> MixedGraph:
    marks = {name: mark for mark, name in MARK_NAMES.items()}
    nodes, edges = [], []
    for number, row in rows:
        if len(row) > len(header) and any(row[len(header) :]):
            raise InputError(f"Line {number} has {len(row)} cells; the header has {len(header)}.")
        cells = dict(zip(header, map(unguarded, row)))
        a, b = (cells.get(end, "") for end in ends)
        # Only our own CSV, which has marks, lists isolated nodes.
        if not a or not (b or cells.get("target_mark") == ""):
            raise InputError(f"Line {number} needs both a {ends[0]} and a {ends[1]}.")
        if not b:
            nodes.append(a)
            continue
        at_a = cells.get("source_mark", MARK_NAMES[TAIL]).lower()
        at_b = cells.get("target_mark", MARK_NAMES[ARROW]).lower()
        if at_a not in marks or at_b not in marks:
            choices = listing(MARK_NAMES[mark] for mark in (TAIL, ARROW, CIRCLE))
            raise InputError(
                f"Line {number} has the marks {at_a!r} and {at_b!r}. Marks: {choices}."
            )
        edges.append((a, cells.get("edge") or TEXTS[marks[at_a], marks[at_b]], b))
    if not rows:
        raise InputError("The edge list is empty.")
    return from_edges(edges, nodes)
