"""The commands that search."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import andrey_core as ac
from andrey_ci_workbench.cli import inputs, outputs
from andrey_ci_workbench.cli.console import note
from andrey_ci_workbench.reading.knowledge import read_knowledge
from andrey_core.errors import require_int

_OPTIONS = (
    *("alpha", "max_depth", "missing", "collider_rule", "collider_order"),
    *("seed", "n_jobs", "progress", "context"),
)


def search(args: Namespace) -> None:
    known = outputs.prepare(args, args.file, args.knowledge, args.checkpoint)
    _check_stability(args)
    if args.dag and args.command in ("fci", "gfci"):
        raise ac.InputError(
            f"--dag would deny the hidden causes that {args.command} allows. Search with pc."
        )
    method, options = inputs.method(args), inputs.given(args, *_OPTIONS)
    options["test_options" if "test" in args else "score_options"] = inputs.options_of(args.option)
    if args.command == "gfci":
        options["score"] = args.score
        options["score_options"] = inputs.options_of(args.score_option, "--score-option")
    table, names = inputs.table_of(args)
    if args.knowledge:
        left_out = set(names).difference(table.labels)
        options["knowledge"] = read_knowledge(args.knowledge, names).without(*left_out)
    if known is not None:
        ac.Graph(table.labels).compare(known)  # Refuses other nodes now, not after the search.
    run = getattr(ac, args.command)
    with _cluster(args.scheduler) as client:
        result = run(table, method, client=client, checkpoint=args.checkpoint, **options)
        try:
            # The edges come first, so that an interruption of what follows does not lose them.
            closed = _print_edges(result.graph.to_dag() if args.dag else result.graph)
            _summarize(result)
            if args.stability is not None:
                options.update(inputs.given(args, "fraction"), n_subsamples=args.stability)
                measured = ac.stability(run, table, method, client=client, **options)
                result = result.with_stability(measured)
                _summarize_stability(result.graph, measured)
        except (ac.AndreyError, KeyboardInterrupt):
            outputs.write_all(result, args, args.file)
            raise
    outputs.compare(result.graph, known)
    outputs.write_all(result, args, args.file)
    if closed:
        raise BrokenPipeError


def _check_stability(args: Namespace) -> None:
    if args.stability is not None:
        require_int("--stability", args.stability, 1)
        if args.covariance is not None:
            raise ac.InputError("--stability draws rows, which --covariance does not have.")
    if args.fraction is not None and (args.stability is None or not 0 < args.fraction <= 1):
        raise ac.InputError(
            f"--fraction goes with --stability, and is above 0 and at most 1; got {args.fraction}."
        )


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ac.InputError("--scheduler needs Dask: run `pip install distributed`.") from None
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise ac.InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def _print_edges(graph: ac.Graph) -> bool:
    """Returns whether the reader has gone, which must not keep the files from being written."""
    try:
        if graph.edges():
            print(graph, flush=True)
    except BrokenPipeError:
        return True
    return False


def _summarize(result: ac.Result) -> None:
    graph, made = result.graph, result.provenance
    parts = [f"{len(graph.edges()):,} edges among {len(graph.nodes):,} columns"]
    parts.append(f"{made.n_rows:,} rows")
    if result.conflicts:
        parts.append(f"conflicting orientations: {len(result.conflicts):,}")
    if untestable := sum(map(len, result.evidence.untestable)):
        parts.append(f"untestable queries: {untestable:,}")
    note("; ".join(parts) + ".")
    if untested := result.untested_edges:
        ends = Counter(end for a, _, b in untested for end in (a, b))
        note(
            f"warning: Edges that could not be tested, and are kept without evidence: "
            f"{len(untested):,}, of which {ends.most_common(1)[0][0]!r} has {max(ends.values()):,}."
        )
    if made.search == "cdnod":
        names = ", ".join(map(str, result.changing)) or "none"
        note(f"Mechanisms that change with {made.settings['context']}: {names}.")


def _summarize_stability(graph: ac.Graph, stable: ac.Stability) -> None:
    note(f"In {stable.n_subsamples} subsamples of {stable.n_rows:,} rows:")
    note("adjacent  same marks")
    for a, text, b in sorted(graph.edges(), key=lambda edge: -stable.frequency(edge[0], edge[2])):
        same = stable.marks(a, b).get(text, 0.0)
        note(f"{stable.frequency(a, b):8.0%}  {same:10.0%}  {a} {text} {b}")
