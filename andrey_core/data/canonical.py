"""The canonical order of columns and rows, which is the same however a table was laid out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


def rank_by(keys: Sequence[Sequence[float]], labels: Sequence[Label]) -> Ints:
    """Rank by each key in turn, counting values within rounding as equal, and last by label."""
    order = list(range(len(labels)))
    tied = [(0, len(order))]
    for values in keys:
        runs, tied = tied, []
        for start, stop in runs:
            order[start:stop] = sorted(order[start:stop], key=values.__getitem__)
            for i in range(start + 1, stop):
                value = values[order[i]]
                if value - values[order[i - 1]] <= _ROUNDING * (1 + abs(value)):
                    tied.append((tied.pop()[0] if tied and tied[-1][1] == i else i - 1, i + 1))
    for start, stop in tied:
        order[start:stop] = sorted(order[start:stop], key=lambda i: (label_key(labels[i]), i))
    ranks = order.copy()
    for rank, column in enumerate(order):
        ranks[column] = rank
    return np.array(ranks)


def canonical_rows(table: Table, seed: int) -> Ints:
    """A random order of the rows that is the same however the table was ordered."""
    table.require_rows("Drawing or shuffling samples")
    columns = np.argsort(tie_ranks(table))
    first = table.values[columns[0]]
    order = np.argsort(first)
    if not (np.diff(first[order]) > 0).all():
        order = np.lexsort(table.values[columns[::-1]])
    return order[random_stream(seed, "rows").permutation(table.n_rows)]
