"""Whether a test or a score can take a table's columns."""

import numpy as np

from andrey_core.data.table import Table
from andrey_core.errors import InputError, listing
from andrey_core.registry import Registry

MISSING = ("error", "testwise")
MAX_CODES = 50
"""More distinct numbers than this are taken for measurements, and not for codes of categories."""


def require_complete(table: Table) -> None:
    """Refuse gaps."""
    if not table.complete:
        if empty := table.names(np.flatnonzero(np.isnan(table.values).all(axis=1))):
            raise InputError(f"{listing(empty)}: empty, with no value in any row. Drop it.")
        raise InputError(
            f"There are missing values (NaN) in {listing(table.names(table.has_gaps.nonzero()[0]))}"
            '. Pass missing="testwise" to let each query use the rows that it sees whole, or drop '
            "those rows or columns."
        )


def check_kinds(
    table: Table, name: str, kinds: tuple[str, ...], rank_based: bool, others: Registry
) -> None:
    """Refuse columns of a kind that is not among `kinds`, and name the `others` that take them.

    The kinds are "numeric" (any numbers), "coded" (numbers that stand for a few categories)
    and "categorical" (text, or a data frame's categories). What is `rank_based` and takes numbers
    also takes categories that have an order.
    """
    if table.categories and "categorical" not in kinds:
        if table.nominal:
            raise InputError(
                f"{name} takes numbers, but there is text or categories in "
                f"{listing(table.names(sorted(table.nominal)))}. {_takers('categorical', others)}"
            )
        if not (rank_based and "numeric" in kinds):
            raise InputError(
                f"{name} takes numbers, but the categories in "
                f"{listing(table.names(sorted(table.ordinal)))} have only an order, and no "
                f"distances. {_takers('ordinal', others)}"
            )
    if "numeric" in kinds:
        return
    for column, label in enumerate(table.labels):
        if column in table.categories:
            continue
        values = table.values[column]
        distinct = np.unique(values[~np.isnan(values)])
        # Fractions that hardly repeat are measurements, however short the table.
        measured = 2 * len(distinct) > table.n_rows and (distinct % 1).any()
        if "coded" not in kinds or len(distinct) > MAX_CODES or measured:
            raise InputError(
                f"{name} takes categories, but column {label!r} holds {len(distinct):,} distinct "
                f"numbers. Bin it, or make it categorical. {_takers('numeric', others)}"
            )


def _takers(kind: str, others: Registry) -> str:
    def takes(name: str) -> bool:
        factory = others.find(name).factory
        if kind == "ordinal":
            return factory.rank_based or "categorical" in factory.kinds
        return kind in factory.kinds

    names = [name for name, one in others.available().items() if not one.error and takes(name)]
    return f"Installed {others.noun}s that take {kind} columns: {', '.join(names) or 'none'}."
