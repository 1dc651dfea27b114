"""A file as a data frame."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import attrs
import polars as pl

from andrey_ci_workbench.reading.delimited import read_delimited
from andrey_ci_workbench.reading.files import PathLike, read_text, reading
from andrey_ci_workbench.reading.layout import Grid, data_columns, unnamed
from andrey_ci_workbench.reading.values import refuse_infinity, typed_columns
from andrey_core import DataWarning, InputError
from andrey_core.errors import listing, require_choice, require_int

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
Names = str | Iterable[str]


def read_table(
    path: PathLike,
    *,
    columns: Names | None = None,
    drop: Names = (),
    categorical: Names = (),
    rows: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    na: Names = (),
    header_row: int | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read delimited text, a spreadsheet or Parquet into a Polars frame that any search takes.

    `columns` keeps and `drop` removes columns; `categorical` takes their values as labels;
    `rows` keeps the first so many. The rest settle what a file leaves open: its `encoding`,
    `delimiter` and `decimal` mark, more marks for a missing value (`na`), its `header_row`
    (from 1, or 0 for none), and its `sheet`. Text in place of a list is split at commas.
    """
    if decimal is not None:
        require_choice("decimal", decimal, (".", ","))
    if rows is not None:
        require_int("rows", rows, 1)
    if header_row is not None:
        require_int("header_row", header_row, 0)
    with reading(path) as file:
        grid = _grid(file, encoding, delimiter, header_row, sheet)
        if rows is not None:
            grid = attrs.evolve(grid, cells=grid.cells.head(rows), rows=grid.rows.head(rows))
        if grid.cells.is_empty():
            raise InputError("It has no rows of data below its header.")
        _refuse_summary_row(grid)
        found, indexes = data_columns(grid)
        names = [column.name for column in found]
        labelled = _known(categorical, names)
        chosen = _choose(found, None if columns is None else _known(columns, names), drop, grid)
        # Polars takes names such as "*" and "^a$" for patterns, so they travel in quotes.
        quoted = [column.alias(repr(column.name)) for column in chosen]
        labelled = list(map(repr, labelled))
        text = pl.DataFrame([column for column in quoted if column.dtype == pl.String])
        marks = [na] if isinstance(na, str) else list(na)
        typed = typed_columns(text, grid.rows, labelled, decimal, marks, grid.comma_likely)
        by_name = {column.name: column for column in [*quoted, *typed]}
        for name, column in by_name.items():
            refuse_infinity(column, grid.rows)
            if name in labelled:
                by_name[name] = _as_labels(column)
    notes = [note for column in by_name.values() if (note := _near_labels(column))]
    if indexes:
        notes.append(f"{file.name} has a saved index (a column with no name), which was left out.")
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=2)
    return pl.DataFrame(dict(zip((column.name for column in chosen), by_name.values())))


def _grid(
    file: Path, encoding: str | None, delimiter: str | None, header: int | None, sheet: str | None
) -> Grid:
    if file.suffix.lower() in _SPREADSHEETS:
        from andrey_ci_workbench.reading.spreadsheets import read_sheet

        return read_sheet(file, sheet, header)
    if sheet is not None:
        raise InputError("It is not a spreadsheet, so it has no sheets.")
    if file.suffix.lower() not in (".parquet", ".pq"):
        return read_delimited(read_text(file, encoding, "--encoding"), delimiter, header)
    try:
        cells = pl.read_parquet(file.read_bytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"It cannot be read as Parquet ({error}).") from None
    return Grid(cells.columns, cells, pl.int_range(1, cells.height + 1, eager=True))


def _refuse_summary_row(grid: Grid) -> None:
    for column in grid.cells:
        last = column[-1]
        if isinstance(last, str) and _SUMMARY.fullmatch(last) and (column == last).sum() == 1:
            raise InputError(
                f"Row {grid.rows[-1]} ({last!r}) seems to sum up the others. Delete it, or pass "
                f"--rows {len(column) - 1}."
            )


def _known(given: Names, names: list[str]) -> list[str]:
    found = []
    for item in [given] if isinstance(given, str) else given:
        parts = [item] if item in names else [part.strip() for part in str(item).split(",")]
        if unknown := [part for part in parts if part not in names]:
            raise InputError(f"No column {listing(unknown)}. Columns: {listing(names, 30)}.")
        found += parts
    return list(dict.fromkeys(found))


def _choose(
    found: list[pl.Series], keep: list[str] | None, drop: Names, grid: Grid
) -> list[pl.Series]:
    names = [column.name for column in found]
    dropped = _known(drop, names)
    wanted = [name for name in (names if keep is None else keep) if name not in dropped]
    counts = Counter(names)
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Rename one.")
    for place in range(1, len(grid.names) + 1):
        if keep is None and unnamed(place) in counts and unnamed(place) not in dropped:
            raise InputError(
                f"Column {place} has values but no name. Name it, pass --drop '{unnamed(place)}', "
                "or pass --header-row if the header is another row."
            )
    if not wanted:
        raise InputError("No column is left to read.")
    by_name = dict(zip(names, found))
    return [by_name[name] for name in wanted]


def _near_labels(column: pl.Series) -> str | None:
    """A warning if two labels look like one that was typed in two ways."""
    if column.dtype != pl.String:
        return None
    labels = column.drop_nulls().unique().sort()
    plain = labels.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if not (alike := plain.is_duplicated()).any():
        return None
    twins = listing(labels.filter(plain == plain.filter(alike)[0]))
    return (
        f"In {column.name}, {twins} count as different labels. If they are one, spell it one way."
    )


def _as_labels(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f"Column {column.name} holds lists or records, not labels.")
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
