"""The commands and their options. Nothing heavy is imported here, so that help is instant."""

import argparse
from typing import Any, NoReturn

SEARCHES = {
    "pc": "find a graph, assuming no hidden causes",
    "ges": "as pc, by a score and with no test",
    "fci": "find a graph that allows hidden causes",
    "gfci": "as fci, starting from a greedy search",
    "cdnod": "find a graph of data that changes with site or time",
}
_OUT = (
    "write a file, by its extension: .html (report), .svg, .png, .json (the whole result), "
    ".csv (edges and evidence), .dot, .dagitty, .txt (Tetrad); may be repeated"
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"andrey-ci {version('andrey-ci')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="andrey-ci", description="Find a causal graph in a table.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, module: str, function: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(handler=(module, function))
        return sub

    for name, summary in SEARCHES.items():
        search = command(name, summary, "searching", "search")
        _add_file(search)
        _add_method(search, "score" if name == "ges" else "test")
        _add_search(search, name)
        _add_outputs(search)

    check = command("check", "check a table, and recommend a test", "commands", "check")
    _add_file(check)
    check.add_argument("--test", metavar="NAME", help="check for this test, and time it")
    check.add_argument("--context", metavar="COLUMN", help="a column meant as cdnod's context")

    query = command("query", "print the p-value of one independence", "commands", "query")
    _add_file(query)
    query.add_argument("x", metavar="X")
    query.add_argument("y", metavar="Y")
    _add_names(query, "--given", "the conditions")
    query.add_argument("--statistic", action="store_true", help="print the statistic instead")
    _add_method(query, "test")

    explain = command("explain", "explain a pair, or every edge", "commands", "explain")
    explain.add_argument("result", metavar="RESULT", help="a file saved with --out NAME.json")
    explain.add_argument("pair", metavar="COLUMN", nargs="*", help="two columns, or none")

    export = command("export", "write a saved result in other forms", "commands", "export")
    export.add_argument("result", metavar="RESULT", help="a file saved with --out NAME.json")
    _add_outputs(export)

    command("tests", "list the installed tests", "commands", "tests")
    command("scores", "list the installed scores", "commands", "scores")

    plugin = command("new-plugin", "start a package for a test or score", "commands", "new_plugin")
    plugin.add_argument("name", metavar="NAME")
    plugin.add_argument("--score", action="store_true", help="make a score, and not a test")
    plugin.add_argument("--dir", default=".", metavar="FOLDER", help="where to make its folder")
    return parser


def _add_names(group: Any, flag: str, summary: str) -> None:
    group.add_argument(flag, action="append", metavar="A,B", help=summary)


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, spaced text, Excel or Parquet")
    group = parser.add_argument_group("reading the file")
    _add_names(group, "--columns", "use only these columns")
    _add_names(group, "--drop", "leave these columns out")
    _add_names(group, "--categorical", "take the values of these columns as labels")
    add = group.add_argument
    add("--ordinal", action="append", metavar="A=LOW,HIGH", help="the order of a column's levels")
    add("--covariance", type=int, metavar="N", help="FILE is the covariance matrix of N rows")
    add("--rows", type=int, metavar="N", help="use only the first N rows")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--delimiter", metavar="CHAR", help="a character, tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--na", action="append", metavar="[A=]TEXT", help="a mark for a missing value [in A]")
    add("--header-row", type=int, metavar="N", help="the row of names, from 1; 0 for none")
    add("--sheet", metavar="NAME", help="the sheet of a spreadsheet")


def _add_method(parser: argparse.ArgumentParser, noun: str) -> None:
    add = parser.add_argument_group(f"the {noun}").add_argument
    add(f"--{noun}", metavar="NAME", help=f"required; `andrey-ci {noun}s` lists them")
    add("--option", action="append", metavar="NAME=VALUE", help=f"an option of the {noun}")
    add("--missing", metavar="MODE", help="error (default), or testwise deletion")
    add("--seed", type=int, metavar="N", help="default: ANDREY_SEED, or else 0")


def _add_search(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument_group("the search").add_argument
    if name == "cdnod":
        add("--context", required=True, metavar="COLUMN", help="the column of sites or times")
    if name == "gfci":
        add("--score", metavar="NAME", help="one of `andrey-ci scores` (default: the test's)")
        add("--score-option", action="append", metavar="NAME=VALUE", help="an option of --score")
    if name != "ges":
        add("--alpha", type=float, help="the level of each test (default: 0.05)")
        rules = "mean_p (default), max_p, majority, conservative or sepset"
        add("--collider-rule", metavar="RULE", help=rules)
        add("--collider-order", metavar="ORDER", help="p_value (default) or none")
    add("--max-depth", type=int, metavar="N", help="the most columns to condition on")
    add("--knowledge", metavar="FILE", help="Tetrad's knowledge format, .json or .toml")
    add("--stability", type=int, metavar="N", help="repeat the search on N subsamples")
    add("--fraction", type=float, help="the share of the rows in a subsample (default: 0.5)")
    add = parser.add_argument_group("running").add_argument
    add("--n-jobs", type=int, metavar="N", help="threads (default: all usable cores)")
    add("--progress", action=argparse.BooleanOptionalAction, help="default: on in a terminal")
    add("--checkpoint", metavar="PATH", help="keep answers here, and go on from them")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", action="append", default=[], metavar="PATH", help=_OUT)
    add("--dag", action="store_true", help="give one DAG of the class, except in .json and .html")
    add("--compare", metavar="GRAPH", help="score the graph against Tetrad text or an edge list")
