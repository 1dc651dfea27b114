"""Which test suits a table."""

from collections.abc import Collection

import numpy as np
from scipy.special import ndtri

from andrey_core import Table
from andrey_core.citest.symptoms import heavy_tails

_FEW_VALUES = 10
_NONLINEAR_ROWS = 200
"""With fewer rows, a nonlinear test has little power and may not hold its level."""


def recommend(table: Table, installed: Collection[str]) -> tuple[str, str]:
    """The name of the simplest test that fits what the columns show, and the reason."""
    if not table.has_rows:
        return "fisherz", "a covariance matrix shows only linear effects"
    most = min(_FEW_VALUES, table.n_rows // 4)
    few = np.array([len(np.unique(v[~np.isnan(v)])) <= most for v in table.values])
    few[list(table.categories)] = True
    if few.all():
        name = "rcot" if "rcot" in installed and "chisq" not in installed else "chisq"
        return name, "every column holds categories or only a few values"
    if table.categories:
        return "rcot", "the table mixes numbers and categories"
    measured = table.take(np.flatnonzero(~few).tolist())
    gaussian = not heavy_tails(measured, measured.varying)
    if gaussian and _bend(measured) is None:
        return "fisherz", "no column is skewed and no pair shows a curve"
    bend = _bend(measured.scored)
    if bend is None:
        return "normal_scores", "the columns are skewed or their effects curved, but monotone"
    if table.n_rows < _NONLINEAR_ROWS:
        return "normal_scores", f"{bend} is not monotone, but rcot would need more rows"
    return "rcot", f"{bend} is not a straight line, even on ranks"


def _bend(table: Table) -> str | None:
    """The pair whose relation is most clearly curved, if any is beyond chance.

    For each pair, it asks whether what a line in x leaves of y follows the square of x.
    """
    x, rows = table.summaries.standardized, table.n_rows
    squares = x**2 - (x**2).mean(axis=1, keepdims=True)
    squares -= (squares * x).mean(axis=1, keepdims=True) * x
    squares[np.isnan(table.values)] = 0
    # The part of x's square that a line in x misses is orthogonal to x, so y serves as it is.
    spread = np.sqrt((squares**2).mean(axis=1, keepdims=True) * (x**2).mean(axis=1))
    left = np.sqrt(np.clip(1 - (x @ x.T / rows) ** 2, 1e-6, None))
    partial = np.abs(squares @ x.T / rows) / np.maximum(spread * left, 1e-12)
    np.fill_diagonal(partial, 0)
    chance = -ndtri(1e-3 / partial.size) / np.sqrt(rows)
    if partial.max() <= max(0.1, chance):
        return None
    a, b = table.names(np.unravel_index(partial.argmax(), partial.shape))
    return f"the relation of {b!r} to {a!r}"
