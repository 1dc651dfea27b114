"""From arguments to a table and the options of a test or score."""

import json
from argparse import Namespace
from typing import Any

import numpy as np

from andrey_ci_workbench.reading.choices import known
from andrey_ci_workbench.reading.covariances import open_matrix
from andrey_ci_workbench.reading.tables import open_table, refuse_empty
from andrey_core import InputError, Table, as_table, available_scores, available_tests
from andrey_core.data.matrices import holds_covariances

_OPENING = ("encoding", "delimiter", "sheet")
_OF_ROWS = ("rows", "header_row", "categorical", "ordinal", "na")
_WORDS = {"true": True, "false": False, "none": None}


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given, so that the library's defaults hold for the rest."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def table_of(args: Namespace, only: list[str] | None = None) -> tuple[Table, list[str]]:
    """The table, or `only` some of it, and the names of all the columns in the file."""
    if args.covariance is not None:
        return _covariances(args, only)
    try:
        return _samples(args, only)
    except InputError:
        _refuse_matrix(args)
        raise


def _covariances(args: Namespace, only: list[str] | None) -> tuple[Table, list[str]]:
    for name in given(args, *_OF_ROWS):
        raise InputError(f"--{name.replace('_', '-')} is for samples, not for --covariance.")
    matrix = open_matrix(args.file, **given(args, *_OPENING, "decimal"))
    table: Table = matrix.typed(args.covariance, **given(args, "columns", "drop"))
    if only:
        table = table.take(sorted(map(table.position, known(only, list(map(str, table.labels))))))
    return table, matrix.names


def _samples(args: Namespace, only: list[str] | None) -> tuple[Table, list[str]]:
    source = open_table(args.file, **given(args, *_OPENING, "rows", "header_row"))
    # Asked now, because a part of a matrix, or a triangle read as one column, would pass for rows.
    width = len(source.names)
    if width == 1 or abs(width - source.grid.cells.height) <= 1 or args.rows:
        _refuse_matrix(args)
    choices = given(args, "columns", "drop", "categorical", "ordinal", "decimal", "na")
    frame = source.typed(**choices)
    wanted = set(known(only, frame.columns) if only else frame.columns)
    columns = [column for column in frame if column.name in wanted]
    refuse_empty(args.file, columns)
    # Plain arrays spare the import of the data-frame layer.
    cells = {c.name: c.to_numpy() if c.dtype.is_float() else c.alias("") for c in columns}
    try:
        return as_table(cells), source.names
    except InputError:
        # A matrix with a margin of means or counts, which `open_matrix` does not take.
        numbers = [values for values in cells.values() if isinstance(values, np.ndarray)]
        if numbers and holds_covariances(np.array(numbers)):
            raise _needs_flag(args.file, None) from None
        raise


def _refuse_matrix(args: Namespace) -> None:
    try:
        matrix = open_matrix(args.file, **given(args, *_OPENING, "decimal"))
    except InputError:
        return
    if holds_covariances(matrix.values):
        raise _needs_flag(args.file, matrix.n_rows) from None


def _needs_flag(file: str, n_rows: int | None) -> InputError:
    return InputError(
        f"{file} is a covariance or correlation matrix, not one row to a sample. Pass "
        f"--covariance {n_rows or 'N'}, the number of rows that it came from."
    )


def method(args: Namespace) -> str:
    """The name of the test or, for a command that takes none, of the score."""
    noun = "test" if "test" in args else "score"
    if (name := getattr(args, noun)) is None:
        installed = available_tests() if noun == "test" else available_scores()
        usable = [f"{one.name} ({one.summary})" for one in installed.values() if not one.error]
        raise InputError(
            f"--{noun} must name a {noun}, because no {noun} is safe on all data. "
            f"Installed: {'; '.join(usable)}."
        )
    return name


def options_of(items: list[str] | None, flag: str = "--option") -> dict[str, Any]:
    options = {}
    for item in items or ():
        name, equals, text = (part.strip() for part in item.partition("="))
        if not (name and equals):
            raise InputError(f"{flag} takes NAME=VALUE, such as k_cmi=0.2; got {item!r}.")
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
