"""The commands other than the searches. Each imports only what it needs."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import andrey_core as ac
from andrey_ci_workbench.cli.console import note


def tests(args: Namespace) -> None:
    _print_installed(ac.available_tests())


def scores(args: Namespace) -> None:
    _print_installed(ac.available_scores())


def _print_installed(installed: Mapping[str, Any]) -> None:
    for one in installed.values():
        print(f"{one.name} ({f'{one.distribution} {one.version}'.strip()})")
        if one.error:
            print(f"  unusable: {one.error}")
            continue
        print(f"  for: {one.summary}")
        print(f"  columns: {', '.join(one.kinds)}")
        if options := [f"{name}={value}" for name, value in one.options.items() if name != "seed"]:
            print(f"  options: {', '.join(options)}")


def check(args: Namespace) -> None:
    from andrey_ci_workbench import checking
    from andrey_ci_workbench.cli import inputs

    print(checking.check(inputs.table_of(args)[0], args.test, context=args.context))


def query(args: Namespace) -> None:
    from andrey_ci_workbench.cli import inputs
    from andrey_ci_workbench.reading.choices import known

    name = inputs.method(args)
    # Gaps or text in columns that the query does not read must not refuse it.
    table, names = inputs.table_of(args, [args.x, args.y, *(args.given or ())])
    given = known(args.given or (), names)
    options = inputs.given(args, "missing", "seed") | inputs.options_of(args.option)
    test = ac.make_test(name, table, **options)
    print(f"{(test.statistic if args.statistic else test)(args.x, args.y, given):.6g}")


def explain(args: Namespace) -> None:
    if len(args.pair) not in (0, 2):
        raise ac.InputError(f"explain takes two columns, or none; got {len(args.pair)}.")
    if Path(args.result).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".parquet"):
        raise ac.InputError(
            f"explain reads a saved result, not a table. Run `andrey-ci pc {args.result} --test "
            "NAME --out run.json`, then explain run.json."
        )
    result = ac.load(args.result)
    # A result saved from Python may have numbers as labels.
    labels = {str(node): node for node in result.graph.nodes}
    pairs = [(a, b) for a, _, b in result.graph.edges()]
    if args.pair:
        a, b = (labels.get(name, name) for name in args.pair)
        pairs = [(a, b)]
    print("\n\n".join(result.explain(a, b) for a, b in pairs) or "The graph has no edges.")


def export(args: Namespace) -> None:
    from andrey_ci_workbench.cli import outputs

    if not (args.out or args.compare or args.dag):
        raise ac.InputError("export needs --out PATH, --compare GRAPH or --dag.")
    known = outputs.prepare(args, args.result)
    result = ac.load(args.result)
    outputs.compare(result.graph, known)
    if args.dag and not args.out:
        print(result.graph.to_dag())
    outputs.write_all(result, args, args.result)


def new_plugin(args: Namespace) -> None:
    from andrey_ci_workbench.scaffold import new_plugin as scaffold

    folder = scaffold(args.name, Path(args.dir), score=args.score)
    print(folder)
    note(f"Install it with `pip install -e {folder.resolve()}`.")
