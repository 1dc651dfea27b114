"""The seed, the canonical order of columns and rows, and keyed random streams."""

import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.arrays import Ints, differences
from andrey_core.errors import require_int
from andrey_core.table import Label, Table, as_table, label_key

_ROUNDING = 1e-6


def resolve_seed(seed: int | None) -> int:
    """`seed`, or else `ANDREY_SEED`, or else 0."""
    if seed is not None:
        return require_int("seed", seed, 0)
    text = os.environ.get("ANDREY_SEED", "").strip() or "0"
    return require_int("ANDREY_SEED", int(text) if text.isdecimal() else text, 0)


def random_stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """A generator that depends on its arguments alone, so no two uses share a state."""
    spawn_key = (zlib.crc32(purpose.encode()), len(keys), *map(int, keys))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))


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
    if not (differences(first[order]) > 0).all():
        order = np.lexsort(table.values[columns[::-1]])
    return order[random_stream(seed, "rows").permutation(table.n_rows)]
