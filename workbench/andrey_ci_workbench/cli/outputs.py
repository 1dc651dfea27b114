"""What a command does with a result."""

from argparse import Namespace
from pathlib import Path

from andrey_ci_workbench.cli.console import note
from andrey_ci_workbench.reading.graphs import read_graph
from andrey_ci_workbench.writing import WHOLE, require_writable, write
from andrey_core import AndreyError, Graph, InputError, Result


def prepare(args: Namespace, *inputs: str | None) -> Graph | None:
    """Check the outputs before any work is done, and read the graph to compare with."""
    for path in args.out:
        require_writable(path, [name for name in (*inputs, args.compare) if name])
    return read_graph(args.compare) if args.compare else None


def write_all(result: Result, args: Namespace, source: str) -> None:
    """Write every file, even if one of them fails."""
    failures = []
    for path in args.out:
        try:
            one_dag = args.dag and Path(path).suffix.lower() not in WHOLE
            write(result.graph.to_dag() if one_dag else result, path, title=Path(source).name)
        except AndreyError as error:
            failures.append(str(error))
        else:
            note(f"Wrote {path}")
    if failures:
        raise InputError(" ".join(dict.fromkeys(failures)))


def compare(graph: Graph, known: Graph | None) -> None:
    if known is not None:
        note(f"Against the known graph: {graph.compare(known)}")
        if known.kind == "dag" and graph.kind == "cpdag":
            note(f"Against its equivalence class: {graph.compare(known.to_cpdag())}")
