"""Cheap checks of a table, made before every search."""

import attrs
import numpy as np

from andrey_core.citest.copies import copies
from andrey_core.citest.protocol import CITest
from andrey_core.citest.relations import linear_relations
from andrey_core.citest.symptoms import heavy_tails, identifiers, surplus_rows
from andrey_core.errors import InputError, listing
from andrey_core.table import Label, Table


@attrs.frozen
class Finding:
    """Something in the data that may make a graph wrong."""

    kind: str
    columns: tuple[Label, ...]
    message: str
    """What was seen, and what to do."""


def screen(test: CITest, context: Label | None = None) -> tuple[Finding, ...]:
    """The findings on the test's table. `context` is meant to be a label or a time."""
    linear = test.detects == ("linear",) and not test.rank_based
    return screen_table(test.table, context, linear=linear)


def screen_table(table: Table, context: Label | None, *, linear: bool) -> tuple[Finding, ...]:
    """The findings on a table; `linear` adds those that mislead only a linear Gaussian test."""
    found = constant_columns(table) + collinear_columns(table)
    if not table.has_rows:
        return tuple(found)
    judged = table.varying
    if context is not None:
        judged = sorted(set(judged) - {table.position(context)})
    if numbering := identifiers(table, judged):
        judged = sorted(set(judged).difference(numbering))
        text = (
            "row numbers or IDs, it seems. Such a column measures nothing, and conditioning on "
            "it can remove real edges. Drop it (--drop) or, if it is time, make it the context "
            "of cdnod."
        )
        found += _finding("identifier", table.names(numbering), text)
    found += missing_cells(table) + duplicated_rows(table, judged)
    found += autocorrelated_columns(table, judged)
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


def autocorrelated_columns(table: Table, judged: list[int]) -> list[Finding]:
    lagged = table.summaries.autocorrelation
    # Between independent rows its standard error is 1 / sqrt(rows).
    most = max(0.5, 5 / table.n_rows**0.5)
    strong = [column for column in judged if abs(lagged[column]) > most]
    # A test is misled only when both of its columns are autocorrelated.
    if len(strong) < 2:
        return []
    strongest = max(abs(lagged[column]) for column in strong)
    text = (
        f"each row resembles the one before (autocorrelation up to {strongest:.2f}). "
        "If the rows are a time series or come in batches, tests will keep false edges: thin the "
        "rows, take differences, or give cdnod the time or batch as its context. If they are "
        "independent samples that were sorted, no harm is done."
    )
    return _finding("autocorrelation", table.names(strong), text)


def heavy_tailed_columns(table: Table, judged: list[int]) -> list[Finding]:
    if not (heavy := heavy_tails(table, judged)):
        return []
    text = (
        "strongly skewed, or with outliers, which makes a linear Gaussian test keep false edges. "
        "Use a test on ranks, such as normal_scores, or transform these columns."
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


def refuse_copies(test: CITest) -> None:
    """Refuse a column that is another in other units or, for a rank test, on another scale."""
    if found := copied_columns(test.table, ranked=test.rank_based):
        raise InputError(" ".join(finding.message for finding in found[:5]))


def copied_columns(table: Table, *, ranked: bool) -> list[Finding]:
    """A finding for each column that repeats another, up to units or, if `ranked`, order."""
    text = "are copies of one measure, and a copy hides every edge of its twin. Drop one of them."
    pairs = map(table.names, copies(table, ranked=ranked))
    return [Finding("copy", (a, b), f"{a!r} and {b!r} {text}") for a, b in pairs]
