"""The measurements behind the findings.

Each looks first at figures that the table already holds, and reads cells only where those give
cause, so that clean data costs a few microseconds.
"""

import math
import re

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.data.summaries import summarize
from andrey_core.data.table import Table

_LEAST_ROWS = 12
_FEW_VALUES = 10
"""A column with no more distinct values is taken for flags, counts or codes."""
ID_NAME = re.compile(r"(?i:^|[\W_])(?i:id|index|row|key|no|nr)\.?$|[a-z]I[Dd]$")


def identifiers(table: Table, judged: list[int]) -> list[int]:
    """The columns among `judged` that number or name the rows."""
    rows, figures = table.n_rows, table.summaries
    if rows < _LEAST_ROWS:
        return []
    found, shuffled = [], []
    first = table.values[:, :2].tolist()
    for column in judged:
        a, b = first[column]
        if column in table.categories and len(table.categories[column]) > 0.8 * rows:
            found.append(column)
        if not (a.is_integer() and b.is_integer() and a != b) or column in table.categories:
            continue
        rising = figures.autocorrelation[column] > 0.5
        # Consecutive numbers in any order are symmetric and flat.
        flat = abs(figures.skewness[column]) < 1e-6 and abs(figures.kurtosis[column] - 1.8) < 0.05
        named = ID_NAME.search(str(table.labels[column]))
        values = table.values[column]
        if not (rising or flat or named) or (values % 1).any():
            continue
        steps = np.diff(values)
        if _distinct(values) < rows:
            continue
        if named or (steps == steps[0]).all() or (_is_monotone(steps) and _is_dense(values, 3)):
            found.append(column)
        elif _is_dense(values, 1):
            shuffled.append(column)
    # Several such columns are ranks, not IDs.
    return sorted(found + shuffled if len(shuffled) == 1 else found)


def _is_monotone(steps: Floats) -> bool:
    return bool((steps > 0).all() or (steps < 0).all())


def _is_dense(values: Floats, spread: int) -> bool:
    return bool(np.ptp(values) < spread * len(values))


def _distinct(values: Floats) -> int:
    ordered = values.copy()
    ordered.sort()
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def surplus_rows(table: Table, judged: list[int]) -> int:
    """How many rows repeat another in the `judged` columns; 0 if few, or if chance explains it."""
    rows = table.n_rows
    many = max(5, rows // 20)
    # Rows that differ in one column, or in a few, differ.
    if len(judged) < 2 or (table.complete and rows - _distinct(table.values[judged[0]]) < many):
        return 0
    if rows - _distinct(_row_keys(table, judged[:3])) < many:
        return 0
    counts = np.unique(_row_keys(table, judged), return_counts=True)[1]
    # One common row, such as all zeros, is a feature of the data.
    if rows - len(counts) - (counts.max() - 1) < many:
        return 0
    # Columns with few values may agree however often; only finer ones are evidence of copying.
    chance = rows * rows / 2
    for column in judged:
        shares = np.unique(table.values[column], return_counts=True)[1] / rows
        if len(shares) > 2 * _FEW_VALUES:
            chance *= float(shares @ shares)
    return rows - len(counts) if rows - len(counts) > 20 * chance else 0


def _row_keys(table: Table, columns: list[int]) -> Floats:
    # Equal rows get equal sums, which a matrix product does not promise.
    keys = np.zeros(table.n_rows)
    for column in columns:
        own = table.summaries.column(column)
        own *= math.sin(column + 1.0)
        keys += own
    return keys


def heavy_tails(table: Table, judged: list[int]) -> list[int]:
    """The numeric columns among `judged` whose skew or outliers are large and beyond chance."""
    rows, figures = table.n_rows, table.summaries
    # For Gaussian columns the standard errors are sqrt(6 / rows) and sqrt(24 / rows).
    most_skew, most_tails = max(1.5, 6 * (6 / rows) ** 0.5), 3 + max(5, 12 * (24 / rows) ** 0.5)
    skew, tails = figures.skewness, figures.kurtosis
    return [
        column
        for column in judged
        if (abs(skew[column]) > most_skew or tails[column] > most_tails)
        and column not in table.categories
        # A rare category is skewed too, but no transformation would change that.
        and _distinct(figures.column(column, max(1, rows // 200))) > _FEW_VALUES
    ]


def bounded(values: Floats) -> Floats:
    """`values[column, row]` standardized, after outliers are drawn in to three deviations."""
    if not values.size:
        return values
    return summarize(summarize(values).standardized.clip(-3, 3)).standardized
