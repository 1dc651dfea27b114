"""Cheap checks of a table, made before every search."""

import attrs
import numpy as np

from andrey_core.data.findings.copies import copies
from andrey_core.data.findings.relations import linear_relations
from andrey_core.data.findings.serial import serial_dependence
from andrey_core.data.findings.symptoms import heavy_tails, identifiers, surplus_rows
from andrey_core.data.findings.units import repeated_units
from andrey_core.data.table import Label, Table
from andrey_core.errors import listing


@attrs.frozen
class Finding:
    """Something in the data that may make a graph wrong."""

    kind: str
    columns: tuple[Label, ...]
    message: str
    """What was seen, and what to do."""


def screen_table(
    table: Table, context: Label | None, *, linear: bool, monotone: bool = False
) -> tuple[Finding, ...]:
    """The findings on a table; `linear` and `monotone` add those that mislead only such a test."""
    found = constant_columns(table) + collinear_columns(table)
    if not table.has_rows:
        return tuple(found)
    source = None if context is None else table.position(context)
    judged = [column for column in table.varying if column != source]
    if numbering := identifiers(table, judged):
        judged = sorted(set(judged).difference(numbering))
        text = (
            "row numbers or IDs, it seems. Such a column measures nothing, and conditioning on "
            "it can remove real edges. Drop it or, if it is time, make it the context "
            "of cdnod."
        )
        found += _finding("identifier", table.names(numbering), text)
    # Repeated rows are groups too, with a simpler cure.
    found += missing_cells(table) + (duplicated_rows(table, judged) or grouped_rows(table, judged))
    found += autocorrelated_columns(table, judged, source, curves=not monotone)
    if monotone:
        found += unordered_columns(table)
    if linear:
        found += heavy_tailed_columns(table, judged)
    return tuple(found)


def _finding(kind: str, names: tuple[Label, ...], text: str) -> list[Finding]:
    return [Finding(kind, names, f"{listing(names)}: {text}")]


def collinear_columns(table: Table) -> list[Finding]:
    """One finding for each minimal linear relation, with exactly the columns in it."""
    found = []
    for relation in linear_relations(table, table.varying):
        text = (
            "one is a weighted sum of the others, as with a total and its parts or one-hot "
            "columns, so tests given the rest cannot judge it. Drop one, or replace one-hot "
            "columns by one column of labels."
            if len(relation) > 2
            else "one measure twice, but for rounding, so each hides the other's edges. Drop one."
        )
        found += _finding("collinear", table.names(relation), text)
    return found


def missing_cells(table: Table) -> list[Finding]:
    if table.complete:
        return []
    columns = np.flatnonzero(table.has_gaps)
    gaps = np.isnan(table.values[columns])
    counts = gaps.sum(axis=1)
    names = table.names(columns[np.argsort(-counts, kind="stable")])
    text = (
        f"missing cells, {counts.sum():,} in all, of which {names[0]!r} has {counts.max():,}; "
        f"{(~gaps.any(axis=0)).sum():,} of {table.n_rows:,} rows are complete. Test-wise deletion "
        "allows for absence that depends on other, observed columns. It can add false edges if a "
        "cell is absent because of the value that it would hold, as when high incomes go "
        "unreported, and the table cannot show whether that is so."
    )
    return _finding("missing", names, text)


def duplicated_rows(table: Table, judged: list[int]) -> list[Finding]:
    if not (repeats := surplus_rows(table, judged)):
        return []
    text = (
        f"{repeats:,} of {table.n_rows:,} rows repeat another row in these columns, far more "
        "than chance would give. Tests count each as fresh evidence, and so keep false edges. "
        "Drop the repeats, unless they are separate samples."
    )
    return _finding("duplicates", table.names(judged), text)


def autocorrelated_columns(
    table: Table, judged: list[int], context: int | None, *, curves: bool
) -> list[Finding]:
    if (found := serial_dependence(table, judged, context, curves=curves)) is None:
        return []
    earlier = "the one before" if found.lag == 1 else f"the one {found.lag:,} rows before"
    seen = f"a faint trend or rhythm runs down the rows, over about {found.lag:,} of them"
    if found.correlation is not None:
        seen = f"each row depends on {earlier} (autocorrelation up to {found.correlation:.2f})"
    text = (
        f"{seen}. If the rows are a time series, batches or repeated visits, tests will keep false "
        "edges: take out the trend or rhythm, thin the rows, or give cdnod the time or batch as "
        "its context. "
        "If they are independent samples that were sorted, no harm is done."
    )
    return _finding("autocorrelation", table.names(found.columns), text)


def grouped_rows(table: Table, judged: list[int]) -> list[Finding]:
    if (found := repeated_units(table, judged)) is None:
        return []
    key, names = table.labels[found.key], table.names(found.columns)
    message = (
        f"{key!r} puts the {table.n_rows:,} rows in {found.n_units:,} groups, whose rows are alike "
        f"in {listing(names)} (up to {found.share:.0%} of the variance is between groups). If "
        "they are the same units seen again, tests count each row as fresh evidence, and so keep "
        "false edges: use one row or the mean for each unit, or subtract each unit's mean."
    )
    return [Finding("groups", (key, *names), message)]


def unordered_columns(table: Table) -> list[Finding]:
    """Ordinal columns that only claim to be, as a Polars Enum of plain labels does."""
    if not (columns := sorted(table.ordinal & table.unordered)):
        return []
    text = (
        "declared as ordered, but other columns do not rise or fall along that order. A test that "
        "sees only monotone effects will miss edges, and keep false ones. Use a test that takes "
        "categories, or correct the order."
    )
    return _finding("order", table.names(columns), text)


def heavy_tailed_columns(table: Table, judged: list[int]) -> list[Finding]:
    if not (heavy := heavy_tails(table, judged)):
        return []
    text = (
        "strongly skewed, or with outliers, which makes a linear Gaussian test keep false edges. "
        "Use a test or score on ranks, or transform these columns."
    )
    return _finding("skew", table.names(heavy), text)


def constant_columns(table: Table) -> list[Finding]:
    if len(table.varying) == table.n_columns:
        return []
    columns = table.constant.nonzero()[0]
    empty = np.isnan(table.values[columns]).all(axis=1)
    groups = {"constant": table.names(columns[~empty]), "empty": table.names(columns[empty])}
    return [
        Finding("constant", names, f"{listing(names, 100)}: {what}, so left isolated in the graph.")
        for what, names in groups.items()
        if names
    ]


def copied_columns(table: Table, *, ranked: bool) -> list[Finding]:
    """A finding for each column that repeats another, up to units or, if `ranked`, order."""
    text = "are copies of one measure, and a copy hides every edge of its twin. Drop one of them."
    pairs = map(table.names, copies(table, ranked=ranked))
    return [Finding("copy", (a, b), f"{a!r} and {b!r} {text}") for a, b in pairs]
