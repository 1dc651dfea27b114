"""From arguments to a table and a test's options."""

import json
from argparse import Namespace
from typing import Any

from andrey_ci_workbench.reading.tables import read_table
from andrey_core import InputError, Table, as_table

_READING = (
    *("columns", "drop", "categorical", "rows", "encoding"),
    *("delimiter", "decimal", "na", "header_row", "sheet"),
)
_WORDS = {"true": True, "false": False, "none": None}


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given, so that the library's defaults hold for the rest."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def table_of(args: Namespace) -> Table:
    frame = read_table(args.file, **given(args, *_READING))
    # Plain arrays spare the import of the data-frame layer.
    return as_table({column.name: column.to_numpy() for column in frame})


def test_options(args: Namespace) -> dict[str, Any]:
    options = {}
    for item in args.option or ():
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise InputError(f"--option takes NAME=VALUE, such as k_cmi=0.2; got {item!r}.")
        options[name.replace("-", "_")] = _value(text)
    return options


def _value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for parse in (int, float, json.loads):
        try:
            return parse(text)
        except ValueError:
            continue
    return text
