"""A covariance or correlation matrix from a file."""

import re
from collections.abc import Sequence
from pathlib import Path

import attrs
import polars as pl

from andrey_ci_workbench.reading.categories import as_labels
from andrey_ci_workbench.reading.choices import Mark, Names, known
from andrey_ci_workbench.reading.delimited import ragged_rows
from andrey_ci_workbench.reading.files import PathLike, form_of, read_text, reading
from andrey_ci_workbench.reading.layout import NUMBER, TOP_ROWS
from andrey_ci_workbench.reading.parquet import read_parquet
from andrey_ci_workbench.reading.values import MISSING, typed_columns
from andrey_core import Covariance, InputError
from andrey_core.data.arrays import Floats
from andrey_core.errors import listing, require_int

_BLANK = {"", "-", ".", *MISSING}
"""What fills the other triangle."""


def read_covariance(
    path: PathLike,
    n_rows: int,
    *,
    columns: Names | None = None,
    drop: Names = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Covariance:
    """Read the covariances or correlations of `n_rows` samples: a square, or one triangle.

    The names may be above the numbers, to their left, or both. The options are `read_table`'s.
    """
    return open_matrix(path, encoding, delimiter, decimal, sheet).typed(n_rows, columns, drop)


@attrs.frozen(eq=False)
class Matrix:
    """All the numbers of a file, before any column is chosen."""

    path: PathLike
    names: list[str]
    values: Floats
    """`[row, column]`, with NaN in a triangle that was left out."""
    n_rows: int | None
    """As Tetrad states it above the names."""

    def typed(self, n_rows: int, columns: Names | None = None, drop: Names = ()) -> Covariance:
        """The covariances, by the options of `read_covariance`."""
        require_int("The number of rows", n_rows, 2)
        with reading(self.path):
            if self.n_rows not in (None, n_rows):
                raise InputError(f"It says that it is of {self.n_rows} rows, not of {n_rows}.")
            whole = Covariance(self.values, n_rows, self.names)
            dropped = set(known(drop, self.names))
            kept = self.names if columns is None else known(columns, self.names)
            if not (kept := [name for name in kept if name not in dropped]):
                raise InputError("No column is left to read.")
        if kept == self.names:
            return whole
        at = list(map(whole.position, kept))
        return Covariance(whole.matrix[at][:, at], n_rows, kept)


def open_matrix(
    path: PathLike,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Matrix:
    """Find the matrix in a file. Its last row is always whole, and so gives its size."""
    with reading(path) as file:
        every, comma_likely = _rows(file, encoding, delimiter, sheet)
        filled = {i: _trimmed(row) for i, row in enumerate(every, 1) if any(map(str.strip, row))}
        if not filled:
            raise InputError("It is empty.")
        indent = min(next(i for i, cell in enumerate(row) if cell) for row in filled.values())
        rows, numbers = [row[indent:] for row in filled.values()], list(filled)
        named = _names_its_rows(rows)
        size = len(rows[-1]) - named
        above, body = rows[:-size], rows[-size:]
        if not 1 < size <= len(rows) or any(len(title) >= size for title in above[:-1]):
            raise InputError(
                f"It is no covariance matrix: its last row has {size} numbers, so it should be "
                f"{size} rows below a header, but there are {len(rows):,} rows in all. Leave out "
                "means, counts and notes, and keep the diagonal."
            )
        row_names = [row[0] for row in body] if named else []
        names = _names(above, row_names, size)
        cells = [row[named:] for row in body]
        values = _numbers(cells, names, numbers[-size:], decimal, comma_likely)
    if set(row_names) == set(names):
        place = {name: i for i, name in enumerate(row_names)}
        values = values[[place[name] for name in names]]
    counts = [int(row[0]) for row in above if len(row) == 1 and re.fullmatch(r"\d{1,18}", row[0])]
    return Matrix(path, names, values, counts[-1] if counts else None)


def _rows(
    file: Path, encoding: str | None, delimiter: str | None, sheet: str | None
) -> tuple[Sequence[Sequence[str]], bool]:
    """The cells as text, and whether a comma is likely to be their decimal mark."""
    match form_of(file, sheet):
        case "spreadsheet":
            from andrey_ci_workbench.reading.spreadsheets import sheet_rows

            return sheet_rows(file, sheet), False
        case "parquet":
            grid = read_parquet(file)
            _require_short(grid.cells.height, grid.cells.width)
            columns = [
                [name, *as_labels(column).fill_null("")]
                for name, column in zip(grid.names, grid.cells)
            ]
            # pandas stores its index, here the names of the rows, last.
            if len(columns) == grid.cells.height + 1 and grid.cells.dtypes[0].is_float():
                columns.insert(0, ["", *columns.pop()[1:]])
            return list(zip(*columns)), False
    text = read_text(file, encoding, "--encoding").rstrip()
    _require_short(text.count("\n"), len(text) - text.rfind("\n"))
    rows, delimiter = ragged_rows(text, delimiter)
    return rows, delimiter == ";"


def _require_short(height: int, most_width: int) -> None:
    """Refuse a long table of samples before its cells become Python objects."""
    if height > most_width + TOP_ROWS:
        raise InputError(f"It is no covariance matrix: it has {height:,} rows, and fewer columns.")


def _numbers(
    body: list[list[str]], names: list[str], rows: list[int], decimal: str | None, comma: bool
) -> Floats:
    size = len(names)
    for number, row in zip(rows, body):
        if not _BLANK.issuperset(row[size:]):
            raise InputError(f"Row {number} has more than the {size} numbers of the last row.")
    padded = [
        [None if cell in _BLANK else cell for cell in (row + [""] * size)[:size]] for row in body
    ]
    text = pl.DataFrame(padded, {repr(name): pl.String for name in names}, orient="row")
    marks: dict[str, list[Mark]] = {name: [] for name in text.columns}
    typed = typed_columns(text, pl.Series(rows), (), decimal, marks, comma)
    for column in typed:
        if not column.dtype.is_float():
            raise InputError(
                f"Column {column.name} holds {listing(column.drop_nulls(), 2)}, not plain numbers. "
                "Only the first column may hold names."
            )
    return pl.DataFrame(typed).to_numpy()


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [" ".join(cell.split()) for cell in row]
    while not cells[-1]:
        cells.pop()
    return cells


def _names_its_rows(rows: list[list[str]]) -> bool:
    first, width = rows[-1][0], len(rows[-1])
    if not NUMBER.fullmatch(first):
        return first not in _BLANK
    # Rows may be named by numbers. Then the header's corner is no number or, from R, is left out.
    header, *body = rows[-width:]
    firsts = [row[0] for row in body]
    from_r = len(header) == width - 1 and firsts in (header, [str(i) for i in range(1, width)])
    return len(rows) >= width > 2 and (from_r or not NUMBER.fullmatch(header[0]))


def _names(above: list[list[str]], row_names: list[str], size: int) -> list[str]:
    header = above[-1] if above and len(above[-1]) > 1 else None
    if header and header[0].startswith("#"):  # As NumPy writes a header.
        header = [cell for cell in (header[0].lstrip("# "), *header[1:]) if cell]
    if header and not 0 <= len(header) - size <= bool(row_names):
        raise InputError(f"Its header has {len(header)} names, but its last row {size} numbers.")
    names = header[-size:] if header else row_names or [f"X{i + 1}" for i in range(size)]
    # A paper numbers the columns, and names the rows.
    if row_names and all(re.fullmatch(r"\(?\d+[.)]?", name) for name in names):
        names = row_names
    if not all(names) or len(set(names)) < size:
        raise InputError(f"A name of its columns is blank or repeated: {listing(names)}.")
    # As in a triangle with no diagonal, whose rows start one name later than its columns.
    own = set(names)
    if set(row_names) != own and any(a != b and a in own for a, b in zip(row_names, names)):
        raise InputError(
            f"Its rows are {listing(row_names)}, but its columns are {listing(names)}. Give both "
            "the same names, and keep the diagonal."
        )
    return names
