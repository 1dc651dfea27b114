"""A file as a data frame."""

import re
import warnings
from collections import Counter
from pathlib import Path

import attrs
import polars as pl

from andrey_ci_workbench.reading.categories import as_labels, as_levels, near_labels
from andrey_ci_workbench.reading.choices import (
    Marks,
    Names,
    Orders,
    known,
    marks_by_column,
    orders_by_column,
)
from andrey_ci_workbench.reading.delimited import read_delimited
from andrey_ci_workbench.reading.files import PathLike, form_of, read_text, reading
from andrey_ci_workbench.reading.layout import Grid, data_columns, unnamed
from andrey_ci_workbench.reading.parquet import read_parquet
from andrey_ci_workbench.reading.values import refuse_infinity, typed_columns, without_marks
from andrey_core import DataWarning, InputError
from andrey_core.errors import listing, require_int

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


def read_table(
    path: PathLike,
    *,
    columns: Names | None = None,
    drop: Names = (),
    categorical: Names = (),
    ordinal: Orders = (),
    rows: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    na: Marks = (),
    header_row: int | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read delimited text, a spreadsheet or Parquet into a Polars frame that any search takes.

    `columns` keeps and `drop` removes columns; `categorical` takes their values as labels, and
    `ordinal` as levels, such as `{"pain": ["low", "mid", "high"]}`; `rows` keeps the first so
    many. The rest settle what a file leaves open: its `encoding`, `delimiter` and `decimal` mark,
    more marks for a missing value (`na`, or `{column: marks}`), its `header_row` (from 1, or 0 for
    none), and its `sheet`. Text in place of a list of columns or levels is split at commas.
    """
    source = open_table(path, rows, encoding, delimiter, header_row, sheet)
    frame = source.typed(columns, drop, categorical, ordinal, decimal, na)
    refuse_empty(path, frame.get_columns())
    return frame


@attrs.frozen(eq=False)
class Source:
    """All the columns of a file, before any is chosen or typed."""

    path: PathLike
    grid: Grid
    columns: list[pl.Series]
    has_index: bool

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def typed(
        self,
        columns: Names | None = None,
        drop: Names = (),
        categorical: Names = (),
        ordinal: Orders = (),
        decimal: str | None = None,
        na: Marks = (),
    ) -> pl.DataFrame:
        """The frame, by the options of `read_table`."""
        grid, names = self.grid, self.names
        with reading(self.path) as file:
            keep = None if columns is None else known(columns, names)
            chosen = _choose(self.columns, keep, drop, grid)
            # Polars takes names such as "*" and "^a$" for patterns, so they travel in quotes.
            quoted = [column.alias(repr(column.name)) for column in chosen]
            marks = {repr(name): own for name, own in marks_by_column(na, self.columns).items()}
            orders = {repr(name): own for name, own in orders_by_column(ordinal, names).items()}
            labelled = set(map(repr, known(categorical, names)))
            if both := sorted(labelled & set(orders)):
                raise InputError(f"Column {both[0]} cannot be both categorical and ordinal.")
            as_text = labelled | {name for name, levels in orders.items() if levels}
            text = pl.DataFrame([column for column in quoted if column.dtype == pl.String])
            read = typed_columns(text, grid.rows, as_text, decimal, marks, grid.comma_likely)
            from_text, typed = {column.name: column for column in read}, []
            for column in quoted:
                name = column.name
                column = (
                    from_text[name] if name in from_text else without_marks(column, marks[name])
                )
                refuse_infinity(column, grid.rows)
                if name in orders:
                    column = as_levels(column, orders[name])
                typed.append(as_labels(column) if name in labelled else column)
        notes = [note for column in typed if (note := near_labels(column))]
        if self.has_index:
            notes.append(
                f"{file.name} has a saved index (a column with no name), which was left out."
            )
        for note in notes:
            warnings.warn(note, DataWarning, stacklevel=3)
        return pl.DataFrame(dict(zip((column.name for column in chosen), typed)))


def open_table(
    path: PathLike,
    rows: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
) -> Source:
    """Find the table in a file, by the options of `read_table`."""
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
    return Source(path, grid, found, indexes > 0)


def refuse_empty(path: PathLike, columns: list[pl.Series]) -> None:
    """Refuse columns that hold no value, of which no test can say anything."""
    if empty := [
        column.name
        for column in columns
        if not (column.alias("").drop_nans() if column.dtype.is_float() else column).count()
    ]:
        subject = "Columns {} are" if empty[1:] else "Column {} is"
        with reading(path):
            raise InputError(
                f"{subject.format(listing(empty))} empty: every cell is blank or marked as "
                "missing. Pass --drop to go on without."
            )


def _grid(
    file: Path, encoding: str | None, delimiter: str | None, header: int | None, sheet: str | None
) -> Grid:
    match form_of(file, sheet):
        case "spreadsheet":
            from andrey_ci_workbench.reading.spreadsheets import read_sheet

            return read_sheet(file, sheet, header)
        case "parquet":
            return read_parquet(file)
    return read_delimited(read_text(file, encoding, "--encoding"), delimiter, header)


def _refuse_summary_row(grid: Grid) -> None:
    for column in grid.cells:
        last = column[-1]
        if isinstance(last, str) and _SUMMARY.fullmatch(last) and (column == last).sum() == 1:
            raise InputError(
                f"Row {grid.rows[-1]} ({last!r}) seems to sum up the others. Delete it, or pass "
                f"--rows {len(column) - 1}."
            )


def _choose(
    found: list[pl.Series], keep: list[str] | None, drop: Names, grid: Grid
) -> list[pl.Series]:
    names = [column.name for column in found]
    dropped = known(drop, names)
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
