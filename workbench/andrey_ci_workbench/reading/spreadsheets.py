"""The cells of an Excel or OpenDocument sheet."""

import io
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook

from andrey_ci_workbench.reading.layout import TOP_ROWS, Grid, find_header
from andrey_core import InputError
from andrey_core.errors import listing

_DAY_ZERO = datetime(1899, 12, 31)
"""Where a spreadsheet starts to count days."""


def read_sheet(path: Path, sheet: str | None, header_row: int | None) -> Grid:
    rows = sheet_rows(path, sheet)
    skipped, names = find_header(rows[:TOP_ROWS], header_row)
    schema = {str(i): pl.String for i in range(len(rows[0]))}
    return Grid.of_text(names, pl.DataFrame(rows[skipped:], schema, orient="row"), skipped + 1)


def sheet_rows(path: Path, sheet: str | None) -> list[Sequence[str]]:
    """Every cell as text."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"No sheet {sheet!r}. Sheets: {listing(book.sheet_names)}.")
        wanted = book.sheet_names if sheet is None else [sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
        filled = [found for found in sheets if found.height]
        if len(filled) > 1:
            titles = listing(found.name for found in filled)
            raise InputError(f"It has the sheets {titles}. Choose one with --sheet.")
        # A cell such as #DIV/0! must be reported, not taken for an empty one.
        cells = filled[0].to_python(skip_empty_area=False, preserve_errors=True) if filled else []
    except CalamineError as error:
        raise InputError(f"It cannot be read as a spreadsheet ({error}).") from None
    return list(zip(*map(_texts, zip(*cells))))


def _texts(column: Sequence[object]) -> list[str]:
    # In the format of a clock, 30 hours come as 6:00 on the first day of 1900.
    if not {time, timedelta}.isdisjoint(map(type, column)):
        column = [
            datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO
            if isinstance(cell, date) and cell < type(cell)(1900, 3, 1)
            else cell
            for cell in column
        ]
    return list(map(_text, column))


def _text(cell: object) -> str:
    # One column may hold numbers and numbers typed as text, so all go the way of a text file.
    if isinstance(cell, float):
        # With four decimals, a true 1.234 cannot be mistaken for a thousands mark.
        text = repr(cell).removesuffix(".0")
        return text + "0" if len(text.partition(".")[2]) == 3 and "e" not in text else text
    return str(cell)
