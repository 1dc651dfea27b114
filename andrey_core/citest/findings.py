"""Cheap checks of a table, made before every search."""

import attrs
import numpy as np

from andrey_core.arrays import Floats
from andrey_core.citest.protocol import CITest
from andrey_core.errors import InputError, listing
from andrey_core.linear import NEGLIGIBLE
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
    return tuple(constant_columns(test.table))


def constant_columns(table: Table) -> list[Finding]:
    names = table.names(table.constant.nonzero()[0])
    message = f"{listing(names, 100)}: constant, so left isolated in the graph."
    return [Finding("constant", names, message)] if names else []


def refuse_copies(test: CITest) -> None:
    """Refuse a column that is another in other units or, for a rank test, on another scale."""
    if copies := copied_columns(test.table, ranked=test.rank_based):
        raise InputError(" ".join(finding.message for finding in copies[:5]))


def copied_columns(table: Table, *, ranked: bool) -> list[Finding]:
    columns = (table.scored if ranked else table).summaries.standardized
    if table.categories:
        columns = columns.copy()
        for column in table.categories:
            columns[column] = _first_appearance(table.values[column])
    # Copies have equal projections on any direction, up to sign, so only neighbours are compared.
    direction = np.sin(np.arange(table.n_rows) ** 2 % 100_003)
    key = np.abs(columns @ direction) / table.n_rows
    order = np.argsort(key)
    order = order[~table.constant[order]]
    found, copies = [], set()
    for i in np.flatnonzero(np.diff(key[order]) < 2e-6).tolist():
        for b in order[i + 1 : np.searchsorted(key[order], key[order[i]] + 2e-6)].tolist():
            if b not in copies and _is_copy(columns[order[i]], columns[b]):
                copies.add(b)
                first, second = names = table.names(sorted((order[i], b)))
                message = (
                    f"{first!r} and {second!r} are copies of one measure, and a copy hides every "
                    "edge of its twin. Drop one of them."
                )
                found.append(Finding("copy", names, message))
    return found


def _first_appearance(codes: Floats) -> Floats:
    """Standardized codes that two columns share if they split the rows alike."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(np.argsort(first))[inverse]
    return (order - order.mean()) / (order.std() or 1)


def _is_copy(a: Floats, b: Floats) -> bool:
    return bool(1 - abs(a @ b) / np.sqrt((a @ a) * (b @ b)) < NEGLIGIBLE)
