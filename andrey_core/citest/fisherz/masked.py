"""Correlations within the rows that each query keeps, without a table for each query."""

import math
from functools import partial

import numpy as np

from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.data.cache import ByteCache
from andrey_core.data.ranks import normal_score_table
from andrey_core.data.table import Table
from andrey_core.jit import kernel, summing_kernel


class MaskedCorrelations:
    """Of a table with gaps: of its values or, if `scored`, of normal scores within those rows."""

    def __init__(self, table: Table, *, scored: bool) -> None:
        self._seen = 1.0 * ~np.isnan(table.values)
        self._values = table.summaries.standardized
        self._tables: ByteCache[Floats] = ByteCache(64 << 20)
        self._order: Ints = np.empty((0, 0), np.uint32)
        self._ends: Ints = self._order
        if scored:
            self._order = np.argsort(table.values).astype(np.uint32)
            ordered = np.take_along_axis(table.values, self._order, axis=1)
            self._ends = (np.diff(ordered, append=np.inf) != 0).astype(np.uint32)

    def __call__(self, columns: Ints, rows: Ints) -> Floats:
        """`[query, i, j]` for queries that keep `rows` rows; NaN beside a constant column."""
        out = np.empty((len(columns), columns.shape[1], columns.shape[1]))
        # Normal scores need a table for each number of rows.
        keys = rows if len(self._order) else np.ones_like(rows)
        order = np.argsort(keys)
        counts, starts = np.unique(keys[order], return_index=True)
        data, columns = (self._values, self._seen, self._order, self._ends), columns[order]
        for count, start, stop in zip(counts.tolist(), starts, [*starts[1:], len(order)]):
            scores = self._tables.get(count, partial(normal_score_table, count))
            _correlate(*data, scores, columns[start:stop], out[start:stop])
        return out[np.argsort(order)]


# `order` sorts the whole column, and `ends` marks the last place of each run of ties.
@kernel
def _score_kept(order: Ints, ends: Ints, kept: Floats, scores: Floats, out: Array) -> None:
    first, below, count = 0, 0, 0
    for last in range(len(order)):
        count += kept[order[last]] > 0
        if ends[last]:
            score = scores[min(max(below + count - 1, 0), len(scores) - 1)]
            while first <= last:
                out[order[first]] = score
                first += 1
            below = count


@summing_kernel
def _correlate(
    values: Floats,
    seen: Floats,
    order: Ints,
    ends: Ints,
    scores: Floats,
    columns: Ints,
    out: Floats,
) -> None:
    width, rows = columns.shape[1], values.shape[1]
    kept, centred, lengths = np.empty(rows), np.empty((width, rows)), np.empty(width)
    for query in range(len(columns)):
        for n in range(rows):
            kept[n] = 1.0
        for column in columns[query]:
            own = seen[column]
            for n in range(rows):
                kept[n] *= own[n]
        first, count = 0, 0.0
        while not kept[first]:
            first += 1
        for n in range(rows):
            count += kept[n]
        for i in range(width):
            column, row = columns[query, i], centred[i]
            if len(order):
                _score_kept(order[column], ends[column], kept, scores, row)
            else:
                own = values[column]
                for n in range(rows):
                    row[n] = own[n]
            # Measured from a kept value, a constant column is exactly zero.
            origin, total = row[first], 0.0
            for n in range(rows):
                row[n] = (row[n] - origin) * kept[n]
                total += row[n]
            for n in range(rows):
                row[n] -= total / count * kept[n]
            for j in range(i, -1, -1):
                other, product = centred[j], 0.0
                for n in range(rows):
                    product += row[n] * other[n]
                if j == i:
                    lengths[i] = math.sqrt(product)
                out[query, i, j] = out[query, j, i] = product / (lengths[i] * lengths[j])
