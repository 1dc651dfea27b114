"""A result in whichever form a file's extension names."""

import os
from collections.abc import Callable
from pathlib import Path

from andrey_ci_workbench.reading.files import PathLike
from andrey_core import Graph, InputError, Result
from andrey_core.graph.formats import csv_text
from andrey_core.result.atomic import write_atomically


def _edge_table(result: Result) -> str:
    columns = result.edge_columns()
    # The marks have columns of their own, in words; a spreadsheet takes "-->" for a formula.
    del columns["edge"]
    graph = result.graph
    alone = [
        [node] + [""] * (len(columns) - 1) for node in graph.nodes if not graph.neighbours(node)
    ]
    return csv_text([list(columns), *zip(*columns.values()), *alone])


_TEXTS: dict[str, Callable[[Graph], str]] = {
    ".csv": Graph.to_csv,
    ".dot": Graph.to_dot,
    ".gv": Graph.to_dot,
    ".dagitty": Graph.to_dagitty,
    ".txt": Graph.to_tetrad,
}
WHOLE = (".html", ".json")
"""The forms that hold a whole result, and cannot be made of a graph alone."""
EXTENSIONS = (*WHOLE, ".svg", ".png", *_TEXTS)


def write(result: Result | Graph, path: PathLike, *, title: str | None = None) -> None:
    """Write a report (with `title`), a picture, the whole result or an export, atomically."""
    suffix = _extension(path)
    if suffix in (".svg", ".png"):
        from andrey_ci_workbench.drawing import draw

        draw(result).save(path)
    elif suffix in _TEXTS:
        if isinstance(result, Graph):
            text = _TEXTS[suffix](result)
        else:
            text = _edge_table(result) if suffix == ".csv" else _TEXTS[suffix](result.graph)
        # Without a byte-order mark, Excel does not read accents as UTF-8.
        write_atomically(path, text.encode("utf-8-sig" if suffix == ".csv" else "utf-8"))
    elif isinstance(result, Graph):
        raise InputError(f"A {suffix} file holds a whole result, not a graph alone.")
    elif suffix == ".json":
        result.save(path)
    else:
        from andrey_ci_workbench.reporting import report

        report(result, path, title=title)


def require_writable(path: PathLike, inputs: list[PathLike]) -> None:
    """Refuse, before any work is done, a path that `write` could not use or that is an input."""
    _extension(path)
    target = Path(path).expanduser().resolve()
    for source in (Path(name).expanduser().resolve() for name in inputs):
        if source == target or (source.exists() and target.exists() and source.samefile(target)):
            raise InputError(f"{path} is an input of this command, and is not overwritten.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is not writable.")


def _extension(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in EXTENSIONS:
        raise InputError(f"The name {path} must end in one of {', '.join(EXTENSIONS)}.")
    return suffix
