"""The canonical order of columns and rows, which is the same however a table was laid out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from andrey_core.data.arrays import Ints
from andrey_core.data.table import Label, Table, as_table, label_key
from andrey_core.seeding import random_stream

_ROUNDING = 1e-6
"""Far above what the order of a sum moves a summary by, and far below a sample's scatter."""


def tie_ranks(data: Any) -> Ints:
    """A distinct rank for each column, from its own observed values.

    The ranks do not depend on the order of rows or columns, or on units. Columns whose
    summaries agree to within rounding, such as ranked ones, go by label.
    """
    table = as_table(data)
    if not table.has_rows:
        return rank_by([], table.labels)
    figures = table.summaries
    # Constant columns come last, so that adding one moves no other column's random streams.
    last = [-varies for varies in figures.varies]
    keys = (last, figures.skewness, figures.kurtosis, figures.mean_deviation)
    return rank_by(keys, table.labels)


def rank_by(keys: Sequence[ArrayLike], labels: Sequence[Label]) -> Ints:
    """Rank by each key in turn, counting values within rounding as equal, and last by label."""
    groups = np.zeros(len(labels), np.intp)
    for values in map(np.asarray, keys):
        order = np.lexsort((values, groups))
        tied = np.diff(values[order]) <= _ROUNDING * (1 + np.abs(values[order[1:]]))
        tied &= np.diff(groups[order]) == 0
        groups[order[1:]] = np.cumsum(~tied)
        if not tied.any():
            return groups
    return np.argsort(sorted(range(len(labels)), key=lambda i: (groups[i], label_key(labels[i]))))


def canonical_rows(table: Table, seed: int) -> Ints:
    """A random order of the rows that is the same however the table was ordered."""
    table.require_rows("Drawing or shuffling samples")
    columns = np.argsort(tie_ranks(table))
    first = table.values[columns[0]]
    order = np.argsort(first)
    if not (np.diff(first[order]) > 0).all():
        order = np.lexsort(table.values[columns[::-1]])
    return order[random_stream(seed, "rows").permutation(table.n_rows)]
