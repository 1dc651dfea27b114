"""Whether a test can take a table's columns."""

import numpy as np

from andrey_core.data.table import Table
from andrey_core.errors import InputError, listing
from andrey_core.registry import available_tests, find_test

MAX_CODES = 50


def check_columns(table: Table, name: str, kinds: tuple[str, ...], *, ranked: bool) -> None:
    """Refuse gaps, and columns of a kind that the test does not declare.

    The kinds are "numeric" (any numbers), "coded" (numbers that stand for a few categories)
    and "categorical" (text, or a data frame's categories). A `ranked` test for numbers also takes
    categories that have an order.
    """
    if not table.complete:
        if empty := table.names(np.flatnonzero(np.isnan(table.values).all(axis=1))):
            raise InputError(f"{listing(empty)}: empty, with no value in any row. Drop it.")
        raise InputError(
            f"There are missing values (NaN) in {listing(table.names(table.has_gaps.nonzero()[0]))}"
            '. Pass missing="testwise" (--missing testwise) to let each query use the rows that '
            "it sees whole, or drop those rows or columns."
        )
    if table.categories and "categorical" not in kinds:
        if table.nominal:
            raise InputError(
                f"{name} takes numbers, but there is text or categories in "
                f"{listing(table.names(sorted(table.nominal)))}. {_takers('categorical')}"
            )
        if not (ranked and "numeric" in kinds):
            raise InputError(
                f"{name} takes numbers, but the categories in "
                f"{listing(table.names(sorted(table.ordinal)))} have only an order, and no "
                f"distances. {_takers('ordinal')}"
            )
    if "numeric" in kinds:
        return
    for column, label in enumerate(table.labels):
        if column in table.categories:
            continue
        distinct = np.unique(table.values[column])
        # Fractions that hardly repeat are measurements, however short the table.
        measured = 2 * len(distinct) > table.n_rows and (distinct % 1).any()
        if "coded" not in kinds or len(distinct) > MAX_CODES or measured:
            raise InputError(
                f"{name} takes categories, but column {label!r} holds {len(distinct):,} distinct "
                f"numbers. Bin it, or make it categorical. {_takers('numeric')}"
            )


def _takers(kind: str) -> str:
    def takes(name: str) -> bool:
        test = find_test(name).factory
        if kind == "ordinal":
            return test.rank_based or "categorical" in test.kinds
        return kind in test.kinds

    names = [name for name, test in available_tests().items() if not test.error and takes(name)]
    return f"Installed tests that take {kind} columns: {', '.join(names) or 'none'}."
