"""The cells of CSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import attrs
import polars as pl

from andrey_ci_workbench.reading.layout import TOP_ROWS, Grid, find_header
from andrey_core import InputError

# A comma comes late, because it is also a decimal mark and occurs in text.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_QUOTED = r'("[^"]*")'


def read_delimited(text: str, delimiter: str | None, header_row: int | None) -> Grid:
    delimiter = _settled(text, delimiter)
    text = _without_padding(text, delimiter)
    top = list(islice(_records(text, delimiter), TOP_ROWS))
    skipped, names = find_header([row for _, row in top], header_row)
    lines_above = top[skipped - 1][0] if skipped else 0
    body = "".join(text.split("\n", lines_above)[lines_above:])
    # One spare column takes a delimiter at the end of a line.
    width = max(len(names), *(len(row) for _, row in top[skipped - 1 if skipped else 0 :])) + 1
    source = delimiter.join(map(str, range(width))) + "\n" + body
    try:
        cells = pl.read_csv(source.encode(), separator=delimiter, infer_schema=False)
    except pl.exceptions.PolarsError:
        _refuse_uneven(body, delimiter, len(names), skipped, quotes=True)
        raise InputError("Its quotes do not pair up. Write a quote inside a cell twice.") from None
    grid = Grid.of_text(names, cells, skipped + 1)
    last = max(i for i, name in enumerate(grid.names) if name)
    beyond = grid.cells[:, len(names) :]
    # Polars fills a short line with nulls, which would pass for missing cells.
    if grid.cells[:, last].has_nulls() or any(c.null_count() < len(c) for c in beyond):
        _refuse_uneven(body, delimiter, len(names), skipped, least=last + 1)
    return attrs.evolve(grid, comma_likely=delimiter == ";")


def ragged_rows(text: str, delimiter: str | None) -> tuple[list[list[str]], str]:
    """The cells of lines that may differ in length, and their delimiter."""
    # A line of one cell, as at the top of a triangle, says nothing of the delimiter.
    telling = (line for line in text.split("\n") if re.search(r"\S[\s,;|]", line.strip()))
    delimiter = _settled("\n".join(islice(telling, TOP_ROWS)), delimiter)
    return [row for _, row in _records(_without_padding(text, delimiter), delimiter)], delimiter


def _settled(text: str, delimiter: str | None) -> str:
    delimiter = _find_delimiter(text) if delimiter is None else _NAMED.get(delimiter, delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one character, tab or space; got {delimiter!r}.")
    return delimiter


def _find_delimiter(text: str) -> str:
    lines = [line for line in text.split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]
    lines = [re.sub(_QUOTED, "q", line).strip(" ") for line in lines]
    # Numbers with decimal commas, set apart by spaces.
    if sum(bool(re.fullmatch(r"(-?\d+(,\d+)? +)+-?\d+(,\d+)?", s)) for s in lines) > len(lines) / 2:
        return " "
    for delimiter in _DELIMITERS:
        holding = sum(delimiter in line for line in lines)
        # A header of three names with no such mark outweighs the cells below it.
        overruled = delimiter in ";|" and delimiter not in lines[0] if lines else False
        if 2 * holding > len(lines) and not (overruled and _even_commas(lines)):
            return delimiter
    return ","


def _even_commas(lines: list[str]) -> bool:
    return "," in lines[0] and len({line.count(",") for line in lines}) == 1


def _without_padding(text: str, delimiter: str) -> str:
    """Drop the spaces that align columns or stand around quoted cells."""
    if delimiter == " ":
        if '"' not in text:
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        text = re.sub(rf"(?m){_QUOTED}|^[ \t]+|[ \t]+$", r"\1", text)
        return re.sub(rf"{_QUOTED}|[ \t]+", lambda found: found[1] or " ", text)
    if ' "' in text or '" ' in text:
        mark = re.escape(delimiter)
        return re.sub(rf'(?m)(^|{mark}) *((?:"[^"]*")+) *(?={mark}|$)', r"\1\2", text)
    return text


def _records(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its last line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"Its quotes do not pair up ({error}).") from None


def _refuse_uneven(
    body: str, delimiter: str, most: int, skipped: int, least: int = 0, quotes: bool = False
) -> None:
    for number, (_, row) in enumerate(_records(body, delimiter), skipped + 1):
        if quotes and (odd := [cell for cell in row if cell.count('"') % 2 or "\n" in cell]):
            raise InputError(
                f"Row {number} has an unpaired quote in {odd[0][:30]!r}. Put the cell in quotes, "
                "and write the quote inside it twice."
            )
        if any(map(str.strip, row)) and (len(row) < least or any(map(str.strip, row[most:]))):
            raise InputError(
                f"Row {number} ({delimiter.join(row)[:40]!r}) has {len(row)} cells, but the header "
                f"has {most}. Correct or delete it; --delimiter (taken as {delimiter!r}) and "
                "--header-row say how the table is laid out."
            )
