"""Columns that repeat one another."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.linear import NEGLIGIBLE
from andrey_core.data.summaries import Summaries, summarize
from andrey_core.data.table import Table
from andrey_core.threads import spans

_AS_COPIES_DIFFER = 2e-6
"""Standardized columns that correlate within `NEGLIGIBLE` of 1 are nearer than this, on average."""
_AS_SCORES_AGREE = 0.9
"""Copies with different gaps are ranked among different rows, which bends their scores a little."""
_CHANCE = 1e-6
"""How often unrelated columns may agree on all the rows that they share. A refusal must be sure."""


def copies(table: Table, *, ranked: bool) -> list[tuple[int, int]]:
    """Pairs that are one measure, up to units or, if `ranked`, order. No column is second twice."""
    source = table.scored if ranked else table
    pairs = [*_equal_columns(source.summaries, table.varying)]
    if table.categories:
        values = source.values.copy()
        # Any two columns whose values hardly repeat split the rows alike, but not their order.
        fine = {c for c in table.ordinal if 2 * len(table.categories[c]) > table.n_rows}
        for column in table.categories.keys() - fine:
            values[column] = _first_appearance(table.values[column])
        pairs += _equal_columns(summarize(values), table.varying)
    if not table.complete:
        suspects = {*_close_where_seen(source, _AS_SCORES_AGREE if ranked else 1 - 1e-6)}
        suspects.update(combinations(sorted(table.categories), 2))
        pairs += [pair for pair in suspects if _agree_where_seen(table, *pair, ranked)]
    twins = {second: first for first, second in sorted(pairs, reverse=True)}
    return sorted((first, second) for second, first in twins.items())


def _equal_columns(figures: Summaries, columns: list[int]) -> Iterator[tuple[int, int]]:
    # Copies have equal figures, so only neighbours in the order of one figure are compared.
    keys, lagged = figures.signature, figures.autocorrelation
    order, found = sorted(columns, key=keys.__getitem__), set()
    for i, a in enumerate(order):
        twins = [a]
        for j in range(i + 1, 0 if a in found else len(order)):
            if keys[b := order[j]] - keys[a] >= _AS_COPIES_DIFFER:
                break
            if b in found or abs(lagged[a] - lagged[b]) >= 2 * _AS_COPIES_DIFFER:
                continue
            if _is_copy(figures.column(a), figures.column(b)):
                found.add(b)
                twins.append(b)
        if len(twins) > 1:
            first, *rest = sorted(twins)
            yield from ((first, second) for second in rest)


def _close_where_seen(table: Table, least: float) -> Iterator[tuple[int, int]]:
    """The pairs with a gap that correlate above `least` on the rows that they share."""
    z, seen = table.summaries.standardized, 1.0 * ~np.isnan(table.values)
    squares, gappy = z * z, np.flatnonzero(table.has_gaps)
    for part in spans(len(gappy), 256):
        at = gappy[part]
        rows, x, y = seen[at] @ seen.T, z[at] @ seen.T, seen[at] @ z.T
        xx, yy = rows * (squares[at] @ seen.T) - x * x, rows * (seen[at] @ squares.T) - y * y
        close = (rows * (z[at] @ z.T) - x * y) ** 2 > least**2 * xx * yy
        for i, b in np.argwhere(close & (np.minimum(xx, yy) > 1e-9 * rows**2)).tolist():
            if (a := int(at[i])) != b:
                yield min(a, b), max(a, b)


def _agree_where_seen(table: Table, a: int, b: int, ranked: bool) -> bool:
    pair = table.values[[a, b]]
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    coded = a in table.categories and b in table.categories
    # A few rows tell nearly all pairs apart.
    for x, y in (pair[:, :30], pair):
        if ranked and not coded:
            x, y = (np.unique(own, return_inverse=True)[1] for own in (x, y))
        elif coded:
            x, y = _first_appearance(x), _first_appearance(y)
        u, v = summarize(np.array([x, y], float)).standardized if len(x) else (x, y)
        if u.any() != v.any() or (u.any() and not _is_copy(u, v)):
            return False
    if (rows := len(x)) < 3:
        return False
    # Two rare flags, or two columns that share few rows, may agree by chance.
    shares = np.unique(x, return_counts=True)[1] / rows
    chance = (rows - 2) * math.log(max(float(shares @ shares), math.e / rows))
    return chance + math.log(math.comb(table.n_columns, 2)) < math.log(_CHANCE)


def _first_appearance(codes: Floats) -> Ints:
    """Codes that two columns share if they split the rows alike."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _is_copy(a: Floats, b: Floats) -> bool:
    return bool(1 - abs(a @ b) / np.sqrt((a @ a) * (b @ b)) < NEGLIGIBLE)
