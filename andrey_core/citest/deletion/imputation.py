"""A query on all rows, with the absent cells drawn several times from rows that are like theirs."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from andrey_core.citest.deletion.absence import features
from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.data.table import Table

_FIRST_DRAWS, _DRAWS = 2, 10
_SAME = 0.75
"""In standard errors, about what the draws scatter by where deletion has no bias."""
_ENOUGH_ROWS = 10_000
"""A curve that these do not show is too slight to matter."""
_DONORS = 5
"""A row draws one of this many nearest. Fewer would repeat the same few, and more would blur."""
_FEW_VALUES = 10


def completions(
    table: Table, columns: list[int], causes: list[int], ranked: bool, rng: np.random.Generator
) -> Iterator[Table]:
    """Tables of `columns` without gaps, on the rows where the `causes` of those are observed.

    An incomplete row takes the fit of a line in the causes and the complete columns, plus the
    residuals of a complete row (Schenker and Taylor 1996). Each draw resamples those donors.
    """
    used = list(dict.fromkeys([*columns, *causes]))
    own = table.take(used, np.flatnonzero(~np.isnan(table.values[causes]).any(axis=0)))
    measured = np.array([len(np.unique(values)) > _FEW_VALUES + 1 for values in own.values])
    measured[list(own.nominal)] = False
    scaled = own.scored.values if ranked else own.summaries.standardized + 0 * own.values
    values, gappy = np.where(measured[:, None], scaled, own.values), own.has_gaps
    blocks = [
        values[i, None] if measured[i] else features(own, i, squares=False)
        for i in np.flatnonzero(~gappy).tolist()
    ]
    design = np.vstack((np.ones(own.n_rows), *blocks)).T
    absent, targets = np.isnan(values).any(axis=0), values[gappy].T
    complete, lacking = np.flatnonzero(~absent), np.flatnonzero(absent)
    if len(complete) < 2 * (_DONORS + design.shape[1]) or not len(lacking) or not blocks:
        return
    categories = {i: own.categories[i] for i in own.categories if not measured[i]}

    def slopes(rows: Ints) -> Array:
        return np.linalg.lstsq(design[rows], targets[rows], rcond=1e-9)[0]

    residuals = targets[complete] - design[complete] @ slopes(complete)
    counted = not measured[gappy].all()
    local = counted or _resemble_neighbours(design[complete], residuals, rng)
    # Near in the fitted values, a donor suits even a row that is far from all complete ones.
    by_fit = counted and all(len(categories[i]) < 3 for i in own.nominal if gappy[i])
    while True:
        donors = rng.choice(complete, len(complete))
        picks: Ints = rng.integers(_DONORS if local else len(donors), size=len(lacking))
        lines = slopes(donors)
        if local:
            places = design @ lines / np.maximum(residuals.std(axis=0), 1e-6) if by_fit else design
            picks = _nearest(places[donors], places[lacking], rng)[np.arange(len(picks)), picks]
        # Codes and counts are taken as the donor has them.
        lines *= measured[gappy]
        drawn, shifts = values.copy(), (design[lacking] - design[donors[picks]]) @ lines
        drawn[np.ix_(gappy, lacking)] = (targets[donors[picks]] + shifts).T
        yield Table(own.labels, drawn, categories).take(range(len(columns)))


def _nearest(donors: Floats, rows: Floats, rng: np.random.Generator) -> Ints:
    """`[row, _DONORS]`. A little noise spreads rows that tie over all of their donors."""
    from scipy.spatial import KDTree

    donors, rows = (places + 1e-3 * rng.standard_normal(places.shape) for places in (donors, rows))
    return KDTree(donors, balanced_tree=False).query(rows, _DONORS)[1]


def _resemble_neighbours(design: Floats, residuals: Floats, rng: np.random.Generator) -> bool:
    """Whether the line leaves something, so that donors must be near. Else any will do.

    Near donors follow a curve, but where rows are seldom complete the same few serve them all.
    """
    donors, rows = np.array_split(np.arange(min(len(design), _ENOUGH_ROWS)), 2)
    near = _nearest(design[donors], design[rows], rng)
    both = np.hstack((residuals, np.abs(residuals)))
    both -= both.mean(axis=0)
    products = both[rows] * both[near].mean(axis=1)
    return bool((products.sum(axis=0) > 4 * np.linalg.norm(products, axis=0)).any())


def pooled_z(
    tables: Iterator[Table], test: Callable[[Table], float], deleted: float
) -> float | None:
    """One z from the draws' p-values (Li, Meng, Raghunathan and Rubin 1991).

    It is None if there are none, or if the first few show that deletion's z is as good.
    """
    first = [z_score(test(table)) for table in islice(tables, _FIRST_DRAWS)]
    if not first or not abs(np.mean(first) - deleted) > _SAME:
        return None
    z = np.array(first + [z_score(test(table)) for table in islice(tables, _DRAWS - len(first))])
    if np.isnan(z).any():
        return None
    excess = (1 + 1 / _DRAWS) * z.var(ddof=1) + 1e-9
    statistic = (np.mean(z**2) - excess * (_DRAWS + 1) / (_DRAWS - 1)) / (1 + excess)
    return math.sqrt(max(statistic, 0))


def z_score(p: Any) -> Any:
    """The size of a standard normal that has this two-sided tail."""
    return -ndtri(np.maximum(p, 1e-300) / 2)
