"""Whether a test can take a table's columns."""

import numpy as np

from andrey_core.errors import InputError, listing
from andrey_core.registry import available_tests
from andrey_core.table import Table

MAX_CODES = 50


def check_columns(table: Table, name: str, kinds: tuple[str, ...]) -> None:
    """Refuse gaps, and columns of a kind that the test does not declare.

    The kinds are "numeric" (any numbers), "coded" (numbers that stand for a few categories)
    and "categorical" (text, or a data frame's categories).
    """
    if not table.complete:
        raise InputError(
            f"There are missing values (NaN) in {listing(table.names(table.has_gaps.nonzero()[0]))}"
            '. Pass missing="testwise" (--missing testwise) to let each query use the rows that '
            "it sees whole, or drop those rows or columns."
        )
    if table.categories and "categorical" not in kinds:
        raise InputError(
            f"{name} takes numbers, but there is text or categories in "
            f"{listing(table.names(list(table.categories)))}. {_takers('categorical')}"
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
    names = [name for name, test in available_tests().items() if kind in test.kinds]
    return f"Installed tests that take {kind} columns: {', '.join(names) or 'none'}."
