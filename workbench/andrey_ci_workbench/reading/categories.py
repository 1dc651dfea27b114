"""Columns as labels, with or without an order."""

import polars as pl

from andrey_core import InputError
from andrey_core.errors import listing


def is_text(column: pl.Series) -> bool:
    """Whether the values are words with no order."""
    return column.dtype in (pl.String, pl.Categorical)


def as_labels(column: pl.Series) -> pl.Series:
    """The values as text; a whole number has no decimals."""
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise InputError(f"Column {column.name} holds lists, records or bytes, not labels.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String)


def as_levels(column: pl.Series, levels: list[str] | None) -> pl.Series:
    """The values as an `Enum` of `levels`, the lowest first; by default, in order of size."""
    labels = as_labels(column)
    if levels is None:
        if is_text(column):
            raise InputError(
                f"Column {column.name} holds text, so its order must be given, lowest first, as "
                f"COLUMN=low,mid,high. It has {listing(labels.drop_nulls().unique().sort())}."
            )
        levels = as_labels(column.unique().sort()).drop_nulls().to_list()
    if len(set(levels)) < len(levels):
        raise InputError(f"The order of {column.name} repeats a level: {listing(levels)}.")
    if len(others := labels.filter(~labels.is_in(levels)).unique(maintain_order=True)):
        raise InputError(
            f"Column {column.name} holds {listing(others)}, which its order ({listing(levels)}) "
            "lacks. Add each level, or name it with --na if it marks a missing value."
        )
    return labels.cast(pl.Enum(levels))


def near_labels(column: pl.Series) -> str | None:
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
