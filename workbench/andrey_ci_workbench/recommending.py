"""Which test suits a table."""

from collections.abc import Collection

import numpy as np
from scipy.special import ndtri

from andrey_core import Table
from andrey_core.data.arrays import Bools, Ints
from andrey_core.data.findings.symptoms import heavy_tails
from andrey_core.data.ordering import follows_order
from andrey_core.errors import listing

_FEW_VALUES = 10
_OUTVOTED = 3
"""Nominal codes often look ordered by chance, so ordinal columns must outnumber them this far."""
_NONLINEAR_ROWS = 200
"""With fewer rows, a nonlinear test has little power and may not hold its level."""


def recommend(table: Table, installed: Collection[str]) -> tuple[str, str]:
    """The name of the simplest test that fits what the columns show, and the reason."""
    if not table.has_rows:
        return "fisherz", "a covariance matrix shows only linear effects"
    most = min(_FEW_VALUES, table.n_rows // 4)
    levels = np.array([len(np.unique(v[~np.isnan(v)])) for v in table.values])
    few = levels <= most
    few[list(table.categories)] = True
    ordinal, nominal = _sort_by_order(table, levels, few)
    # Two values are as much ordered as not, so they follow the majority of the rest.
    if few.all() and len(ordinal) <= max(_OUTVOTED * len(nominal), table.n_columns / 5):
        name = "rcot" if "rcot" in installed and "chisq" not in installed else "chisq"
        return name, "every column holds categories or codes, and too few follow an order"
    if table.nominal:
        return "rcot", "the table mixes categories with numbers or ordered answers"
    if nominal:
        return "rcot", f"other columns do not rise or fall along {listing(table.names(nominal), 3)}"
    if few.all():
        return "normal_scores", "the columns are ordinal, as survey items are"
    measured = table.take(np.flatnonzero(~few).tolist())
    gaussian = not table.ordinal and not heavy_tails(measured, measured.varying)
    if gaussian and _bend(measured) is None:
        return "fisherz", "no column is skewed and no pair shows a curve"
    bend = _bend(measured.scored)
    if bend is None:
        return (
            "normal_scores",
            "the columns are skewed or ordinal or their effects curved, but monotone",
        )
    if table.n_rows < _NONLINEAR_ROWS:
        return "normal_scores", f"{bend} is not monotone, but rcot would need more rows"
    return "rcot", f"{bend} is not a straight line, even on ranks"


def _sort_by_order(table: Table, levels: Ints, few: Bools) -> tuple[list[int], list[int]]:
    """Of the columns with `few` values but more than two: the ordinal ones, and the nominal."""
    columns = np.flatnonzero(few & (levels > 2)).tolist()
    coded = [column for column in columns if column not in table.nominal]
    verdicts = follows_order(table.scored.values, coded) if coded else {}
    usual = 2 * sum(verdicts.values()) > len(verdicts)

    def looks_ordinal(column: int) -> bool:
        """For a column that is related to nothing: answers thin out from the commonest one."""
        values = table.values[column]
        # The root of a count has a standard error of a half.
        roots = np.sqrt(np.unique(values[~np.isnan(values)], return_counts=True)[1])
        hull = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
        return bool((hull - roots).max() < 2 and (usual or (len(roots) > 3 and np.ptp(roots) > 3)))

    ordinal = [c for c in coded if verdicts.get(c, c in table.ordinal or looks_ordinal(c))]
    return ordinal, [c for c in columns if c in table.nominal or not verdicts.get(c, True)]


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
