"""Where the table is in a file: which row is its header, and which columns are data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import attrs
import polars as pl

from andrey_core import InputError
from andrey_core.errors import listing

TOP_ROWS = 200
"""The layout is judged from this many rows."""
NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"^# (?!of )")  # "# of visits" is a name.
_INDEX_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1")


@attrs.frozen(eq=False)
class Grid:
    """The cells below a header."""

    names: list[str]
    """As the header has them; "" where it has none."""
    cells: pl.DataFrame
    rows: pl.Series
    """Where each row is in the file, counting from 1."""
    comma_likely: bool = False
    """True if the file is of a kind in which a comma usually is the decimal mark."""

    @classmethod
    def of_text(cls, names: Sequence[str], cells: pl.DataFrame, first_row: int) -> "Grid":
        """Trim the names and the cells, and drop the empty rows."""
        cells = cells.select(pl.all().str.strip_chars().replace("", None))
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        # A wrapped heading must not break "one edge a line".
        tidy = [re.sub(r"[\s\x00-\x1f\x7f]+", " ", name).strip() for name in names]
        tidy += [""] * (cells.width - len(tidy))
        return cls(tidy, cells.filter(filled), filled.arg_true() + first_row)


def find_header(top: Sequence[Sequence[str]], header_row: int | None) -> tuple[int, list[str]]:
    """How many of the rows `top` come before the data, and the names of the columns."""
    filled = {i: _filled(row) for i, row in enumerate(top) if _filled(row)}
    if not filled:
        raise InputError("It is empty.")
    # The lower half is data, however long the titles are.
    lower = list(filled.values())[len(filled) // 2 :]
    used = {c for c, n in Counter(c for row in lower for c in row).items() if 4 * n > len(lower)}
    if header_row == 0:
        return 0, [f"X{i + 1}" for i in range(max(map(max, filled.values())) + 1)]
    if header_row is not None and header_row - 1 not in filled:
        raise InputError(f"Row {header_row} is empty or too far down to be the header.")
    at = _first_full_row(top, filled, used) if header_row is None else header_row - 1
    names = [cell.strip() for cell in top[at]]
    if names[0] == "#" and len(names) > max(used, default=0) + 1:  # As NumPy writes a header.
        del names[0]
    names[0] = _COMMENT.sub("", names[0])
    if header_row is None:
        _refuse_numbers(names, at)
    below = [top[i] for i in filled if i > at]
    # R leaves the names of the rows out of the header.
    longer = all(len(row) == len(names) + 1 and row[-1].strip() for row in below)
    if below and longer and _names_rows(below):
        names.insert(0, "")
    return at + 1, names


def _names_rows(rows: list[Sequence[str]]) -> bool:
    firsts = [row[0].strip() for row in rows]
    if all(cell.isdecimal() for cell in firsts):
        return all(int(a) < int(b) for a, b in pairwise(firsts))
    return len(set(firsts)) == len(firsts) and not any(map(NUMBER.fullmatch, firsts))


def _filled(row: Sequence[str]) -> set[int]:
    return {i for i, cell in enumerate(row) if cell.strip()}


def _first_full_row(
    top: Sequence[Sequence[str]], filled: dict[int, set[int]], used: set[int]
) -> int:
    for at, below in pairwise(filled):
        own, next_cells = filled[at], [top[below][c].strip() for c in filled[below]]
        words_follow = not any(map(NUMBER.fullmatch, next_cells))
        saved_index = own == filled[below] - {0} and len(own) > 1
        narrower = len(own) < len(next_cells) and not saved_index
        comment = _COMMENT.match(top[at][0])
        is_title = (narrower or comment) and words_follow
        if len(own) >= min(2, len(used)) and 2 * len(own) > len(used) and not is_title:
            return at
    return next(iter(filled))


def _refuse_numbers(names: list[str], at: int) -> None:
    given = [name for name in names if name]
    numbers = [name for name in given if NUMBER.fullmatch(name)]
    # pandas names the columns of an array 0, 1, 2 and so on.
    counted = len(given) > 2 and given == [str(i) for i in range(len(given))]
    if 2 * len(numbers) >= len(given) and not counted:
        raise InputError(
            f"Row {at + 1} holds numbers ({listing(numbers, 3)}) where the names of the columns "
            f"should be. Pass --header-row 0 if there is no header, or --header-row {at + 1} if "
            "these are names."
        )


def data_columns(grid: Grid) -> tuple[list[pl.Series], int]:
    """The named columns, and how many were left out as a saved index."""
    found: list[pl.Series] = []
    indexes = 0
    for place, (name, column) in enumerate(zip(grid.names, grid.cells.iter_columns()), 1):
        if not _INDEX_NAME.fullmatch(name):
            found.append(column.alias(name))
        elif column.null_count() == len(column):
            continue
        elif name.startswith("__") or (not found and _is_index(column)):
            indexes += 1
        else:
            # A name to choose or drop it by; reading it is an error.
            found.append(column.alias(unnamed(place)))
    return found, indexes


def unnamed(place: int) -> str:
    """What a column without a name is called, counting from 1."""
    return f"(column {place})"


def _is_index(column: pl.Series) -> bool:
    whole = column.cast(pl.String).str.contains(r"^\d+$").all()
    measured = not whole and column.cast(pl.Float64, strict=False).null_count() == 0
    # The index of frames that were joined end to end starts again with each.
    counts = whole and (column.cast(pl.Float64).diff() == 1).sum() > 0.9 * len(column)
    return not measured and (counts or column.n_unique() == len(column))
