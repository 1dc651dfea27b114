"""A graph from a file."""

from andrey_ci_workbench.reading.files import PathLike, read_text, reading
from andrey_core import Graph, load


def read_graph(path: PathLike) -> Graph:
    """Read Tetrad text, an edge list (CSV or lines such as `a --> b`), or a saved result."""
    if str(path).lower().endswith(".json"):
        return load(path).graph
    with reading(path) as file:
        text = read_text(file, None)
        tetrad = "graph nodes:" in map(str.strip, text.lower().split("\n"))
        return Graph.from_tetrad(text) if tetrad else Graph.from_edge_list(text)
