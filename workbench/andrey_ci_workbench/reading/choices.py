"""Options that name columns, matched to the names in a file."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from andrey_core import InputError
from andrey_core.errors import listing

Names = str | Iterable[str]
Mark = str | float
"""What stands for a missing value."""
Marks = Mark | Iterable[Mark] | Mapping[str, Mark | Iterable[Mark]]
Orders = Names | Mapping[str, str | Iterable[object] | None]


def known(given: Names, names: list[str]) -> list[str]:
    """The columns that `given` names. Text that is no name is split at commas."""
    found: list[str] = []
    for item in _several(given):
        parts = [item] if item in names else _split(str(item))
        if unknown := [part for part in parts if part not in names]:
            raise InputError(f"No column {listing(unknown)}. Columns: {listing(names, 30)}.")
        found += parts
    return list(dict.fromkeys(found))


def marks_by_column(na: Marks, columns: list[pl.Series]) -> dict[str, list[Mark]]:
    """The user's marks for a missing value, for each column."""
    names = [column.name for column in columns]
    found: dict[str, list[Mark]] = {name: [] for name in names}
    stated = na.items() if isinstance(na, Mapping) else [_mark(m, columns) for m in _several(na)]
    for given, marks in stated:
        for name in names if given is None else known(given, names):
            found[name] += map(_checked, _several(marks))
    return found


def _mark(item: Any, columns: list[pl.Series]) -> tuple[str | None, Any]:
    """The columns in `A,B=TEXT` and the mark; None for a mark of every column."""
    if not isinstance(item, str) or "=" not in item:
        return None, item
    names = [column.name for column in columns]
    given, mark = _assignment(item, names)
    # A mark may itself hold the sign, as "<=0.5" does.
    cells = (column.alias("") for column in columns if column.dtype == pl.String)
    if given not in names and (not re.search(r"\w", given) or any(item in c for c in cells)):
        return None, item
    return given, mark


def _checked(mark: Any) -> Mark:
    try:
        return mark.strip() if isinstance(mark, str) else float(mark)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A mark for a missing value is text or a number; got {mark!r}.") from None


def orders_by_column(ordinal: Orders, names: list[str]) -> dict[str, list[str] | None]:
    """The levels of each ordinal column, lowest first; None where its values give the order."""
    stated: Iterable[tuple[str, Any]]
    if isinstance(ordinal, Mapping):
        stated = ordinal.items()
    else:
        stated = [_assignment(str(item), names) for item in _several(ordinal)]
    found: dict[str, list[str] | None] = {}
    for given, levels in stated:
        listed = _split(levels) if isinstance(levels, str) else list(map(str, _several(levels)))
        found |= dict.fromkeys(known(given, names), None if levels is None else listed)
    return found


def _assignment(item: str, names: list[str]) -> tuple[str, str | None]:
    """The two sides of `A=TEXT`, either of which may hold another equals sign."""
    if item in names or "=" not in item:
        return item, None
    signs = [at for at, letter in enumerate(item) if letter == "="]
    at = max((at for at in signs if item[:at].strip() in names), default=signs[0])
    return item[:at].strip(), item[at + 1 :]


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]
