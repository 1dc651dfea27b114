"""The commands other than the searches. Each imports only what it needs."""

from argparse import Namespace
from pathlib import Path

import andrey_core as ac
from andrey_ci_workbench.cli.console import note


def tests(args: Namespace) -> None:
    for test in ac.available_tests().values():
        print(f"{test.name} ({f'{test.distribution} {test.version}'.strip()})")
        if test.error:
            print(f"  unusable: {test.error}")
            continue
        print(f"  for: {test.summary}")
        print(f"  columns: {', '.join(test.kinds)}")
        if options := [f"{name}={value}" for name, value in test.options.items() if name != "seed"]:
            print(f"  options: {', '.join(options)}")


def check(args: Namespace) -> None:
    from andrey_ci_workbench import checking
    from andrey_ci_workbench.cli import inputs

    print(checking.check(inputs.table_of(args)[0], args.test, context=args.context))


def query(args: Namespace) -> None:
    from andrey_ci_workbench.cli import inputs
    from andrey_ci_workbench.reading.choices import known

    if args.test is None:
        usable = [f"{t.name} ({t.summary})" for t in ac.available_tests().values() if not t.error]
        raise ac.InputError(
            "--test is required, because no test is safe on all data. "
            f"Installed: {'; '.join(usable)}."
        )
    # Gaps or text in columns that the query does not read must not refuse it.
    table, names = inputs.table_of(args, [args.x, args.y, *(args.given or ())])
    given = known(args.given or (), names)
    options = inputs.given(args, "missing", "seed") | inputs.test_options(args)
    test = ac.make_test(args.test, table, **options)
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

    folder = scaffold(args.name, Path(args.dir))
    print(folder)
    note(f"Install it with `pip install -e {folder.resolve()}`.")
