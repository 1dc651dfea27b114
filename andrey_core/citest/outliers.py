"""Rows so far out that, by sharing one, a column seems to be determined by its conditions."""

from collections.abc import Sequence

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.citest.making import Recipe
from andrey_core.data.table import Table
from andrey_core.errors import InputError

_FAR = 1e4
"""In typical deviations from the median. A nearer row leaves the others over 1e-8 of the
variance, which is far from negligible."""


def inliers(table: Table, columns: Sequence[int]) -> Table | None:
    """These columns without the rows that are far out in any; None if there are no such rows."""
    values = table.values[list(columns)]
    deviations = np.abs(values - np.median(values, axis=1, keepdims=True))
    near = np.all([row / _FAR <= np.median(row[row > 0]) for row in deviations], axis=0)
    if near.all() or near.sum() < 2:
        return None
    rest = table.take(columns, near)
    return None if rest.constant.any() else rest


def on_inliers(test: CITest, columns: Sequence[int]) -> CITest | None:
    """A test like this one over `inliers`, if it can answer a query of all of those columns.

    Each column's own values choose the rows that it loses, which keeps an independence.
    """
    if (table := inliers(test.table, columns)) is None:
        return None
    try:
        other = Recipe.of(test)(table)
    except InputError:  # Its options do not fit so few rows.
        return None
    return other if table.n_rows >= other.rows_needed(len(columns) - 2) else None
