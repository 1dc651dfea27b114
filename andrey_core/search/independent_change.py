"""CD-NOD's third phase: a cause's mechanism and its effect's change independently.

The rows are split by site, or into windows of time. In each part a mechanism is summarized by a
regression: its level, slopes and noise, on top of a curve that all parts share. Factored the
wrong way round, the two summaries move together from part to part (Huang et al. 2020).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from andrey_core.arrays import Floats, Ints
from andrey_core.graph.graph import CIRCLE
from andrey_core.search.marks import Claim, Marks, Reason
from andrey_core.search.study import Study
from andrey_core.table import Table

FEWEST_PARTS = 5
MARGIN = 0.2
"""The dependence of the two ways to factor, from 0 to 1, must differ by this much; with
fewer than ten parts, by proportionally more."""
_MOST_WINDOWS = 24
_ROWS_PER_PART = 20


def orient_by_independent_change(study: Study, marks: Marks, context: int, sites: bool) -> bool:
    """Orient the clearest undecided edge between two changing columns. Returns whether any was."""
    table, changing = study.table, marks.links[context]
    if not table.n_rows:
        return False
    found = []
    for a in changing - table.categories.keys():
        for b in (marks.links[a] & changing) - table.categories.keys():
            if study.ranks[a] < study.ranks[b] and marks.at[a][b] == CIRCLE:
                parents = [
                    [c for c in marks.links[end] if end in marks.children[c] and c != context]
                    for end in (a, b)
                ]
                if lead := _lead(table, context, sites, (a, b), parents, study.options.alpha):
                    found.append((-round(abs(lead), 6), (a, b) if lead > 0 else (b, a)))
    found.sort(key=lambda entry: (entry[0], study.ranks[list(entry[1])].tolist()))
    return any(
        marks.apply([Claim(marks.directed(*edge), Reason("independent_change", edge))])
        for _, edge in found
    )


def _lead(
    table: Table,
    context: int,
    sites: bool,
    pair: tuple[int, int],
    parents: Sequence[list[int]],
    alpha: float,
) -> float:
    """How much more independent the changes are as `a --> b` than as `b --> a`; 0 if unclear."""
    (a, b), (of_a, of_b) = pair, parents
    rows = np.flatnonzero(~np.isnan(table.values[[context, a, b, *of_a, *of_b]]).any(axis=0))
    least = _ROWS_PER_PART + 3 * max(len(of_a), len(of_b))
    parts = _parts(table.values[context, rows], sites, least)
    if len(parts) < FEWEST_PARTS:
        return 0.0
    parts = [rows[part] for part in parts]
    summaries = [
        _mechanism(table, parts, child, given)
        for child, given in ((a, of_a), (b, [a, *of_b]), (b, of_b), (a, [b, *of_a]))
    ]
    sizes = np.array([len(part) for part in parts])
    if not (_changes(summaries[0], sizes, alpha) and _changes(summaries[2], sizes, alpha)):
        return 0.0
    lead = _dependence(*summaries[2:]) - _dependence(*summaries[:2])
    return lead if abs(lead) >= MARGIN * max(1, 10 / len(parts)) else 0.0


def _parts(context: Floats, sites: bool, least: int) -> list[Ints]:
    """The rows of each site or window that has at least `least`."""
    _, part, counts = np.unique(context, return_inverse=True, return_counts=True)
    windows = min(_MOST_WINDOWS, len(context) // (2 * least))
    if not sites and len(counts) > windows:
        part = ((counts.cumsum() - counts) * windows // len(context))[part]
    groups = np.split(np.argsort(part, kind="stable"), np.bincount(part).cumsum()[:-1])
    return [group for group in groups if len(group) >= least]


def _mechanism(table: Table, parts: list[Ints], child: int, parents: list[int]) -> Floats:
    """`[part, parameter]`, in units whose sampling variance is about one over the part's rows."""
    columns = table.summaries.standardized
    numeric = columns[[parent for parent in parents if parent not in table.categories]]
    bounded = np.tanh(numeric / 2)
    shared = [bounded**power for power in (1, 2, 3)] + [
        table.values[parent] == np.arange(len(table.categories[parent]))[:, None]
        for parent in parents
        if parent in table.categories
    ]
    targets, lines = np.vstack((columns[child], *shared)), np.vstack((0 * columns[:1] + 1, numeric))
    fits = [np.linalg.lstsq(lines[:, part].T, targets[:, part].T, rcond=1e-9)[0] for part in parts]
    left = [targets[:, part] - fit.T @ lines[:, part] for part, fit in zip(parts, fits)]
    pooled = np.hstack(left)
    contrast = np.append(1, -np.linalg.lstsq(pooled[1:].T, pooled[0], rcond=1e-9)[0])
    noise = np.array([(contrast @ block).std() for block in left]) + 1e-9
    within = np.hstack(
        [numeric[:, part] - numeric[:, part].mean(1, keepdims=True) for part in parts]
    )
    scale = np.append(1, within.std(axis=1)) / np.sqrt((noise**2).mean())
    return np.column_stack(
        (np.array([fit @ contrast for fit in fits]) * scale, 2**0.5 * np.log(noise))
    )


def _changes(summary: Floats, sizes: Ints, alpha: float) -> bool:
    spread = sizes @ (summary - np.average(summary, axis=0, weights=sizes)) ** 2
    return bool(chdtrc((len(sizes) - 1) * len(spread), spread.sum()) <= alpha / 10)


def _dependence(first: Floats, second: Floats) -> float:
    """The bias-corrected squared distance correlation across parts (Szekely and Rizzo 2014)."""
    centred = []
    for summary in (first, second):
        apart = np.linalg.norm(summary[:, None] - summary, axis=2)
        n, sums = len(apart), apart.sum(axis=0)
        apart += sums.sum() / ((n - 1) * (n - 2)) - (sums + sums[:, None]) / (n - 2)
        np.fill_diagonal(apart, 0)
        centred.append(apart.ravel() / (np.linalg.norm(apart) or 1))
    return max(0.0, float(centred[0] @ centred[1]))
