"""CD-NOD's third phase: a cause's mechanism and its effect's change independently.

Factored the wrong way round, the two move together from part to part (Huang et al. 2020), and so
a model in which each changes on its own fits worse. The true way can lose only as much as its two
changes happen to correlate, which is a chi-squared; so a larger loss rules a direction out.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, starmap

import numpy as np
from scipy.special import chdtri

from andrey_core.data.arrays import Floats, Ints
from andrey_core.graph.marks import Claim, Marks, Reason
from andrey_core.graph.mixed import CIRCLE, TAIL
from andrey_core.search.independent_change.mechanisms import Change, measure_change
from andrey_core.search.study.study import Study

FEWEST_PARTS = 5
MOST_SHARED = 4
"""Neighbours of both ends, whose every role is tried. An edge with more stays undirected."""
_CAUTION = 5
"""Alpha is divided by this: the chi-squared is approximate, and one arrow directs others."""
_DEPENDENT = 0.01
"""The level at which the changes of the better direction count as dependent too."""
_MOST_WINDOWS = 24
_ROWS_PER_PART = 20
_Changes = Callable[[int, frozenset[int]], Change]


def orient_by_independent_change(study: Study, marks: Marks, sites: bool) -> Iterator[None]:
    """Orient undecided edges between changing columns, the clearest first, yielding after each."""
    assert study.context is not None
    table, ranks, at = study.table, marks.ranks, marks.at
    changing = marks.links[study.context] - table.nominal
    lead = cache(lambda *question: _lead(study, sites, *question))
    while True:
        found = []
        for a, b in combinations(sorted(changing, key=ranks.__getitem__), 2):
            if b not in marks.links[a] or at[a][b] != CIRCLE:
                continue
            # A neighbour of both may be a confounder, a mediator or a common effect.
            parents = {c for end in (a, b) for c in marks.parents[end] & marks.links[end]}
            shared = {c for c in marks.links[a] & marks.links[b] if at[c][a] != TAIL != at[c][b]}
            shared = {c for c in shared if CIRCLE in (at[c][a], at[c][b])}
            if len(shared) <= MOST_SHARED and shared <= changing:
                known = frozenset(parents - shared - {study.context})
                if margin := lead(a, b, known, frozenset(shared)):
                    found.append((-round(abs(margin), 4), (a, b) if margin > 0 else (b, a)))
        found.sort(key=lambda entry: (entry[0], [ranks[end] for end in entry[1]]))
        claims = (Claim(marks.directed(*e), Reason("independent_change", e)) for _, e in found)
        if not any(map(marks.take, claims)):
            return
        yield


def _lead(
    study: Study, sites: bool, a: int, b: int, parents: frozenset[int], shared: frozenset[int]
) -> float:
    """How clearly `a --> b` fits better than `b --> a`, or the reverse below 0; 0 if unclear."""
    assert study.context is not None
    table, context, group = study.table, study.context, shared | {a, b}
    rows = np.flatnonzero(~np.isnan(table.values[[context, *group, *parents]]).any(axis=0))
    least = _ROWS_PER_PART + 3 * len(parents | shared)
    parts = [rows[part] for part in _parts(table.values[context, rows], sites, least)]
    if len(parts) < FEWEST_PARTS:
        return 0.0

    @cache
    def change(child: int, earlier: frozenset[int]) -> Change:
        given = sorted(parents | earlier, key=study.ranks.__getitem__)
        return measure_change(table, parts, child, given)

    forward, backward = (_best_order(change, group, *ends) for ends in ((a, b), (b, a)))
    lead = sum(own.deviance for own in backward) - sum(own.deviance for own in forward)
    winner, loser = (
        [own.effects for own in order] for order in (forward, backward)[:: 1 if lead > 0 else -1]
    )
    widths = [effects.shape[1] for effects in loser]
    if not (freedom := sum(m * n for m, n in combinations(widths, 2))):
        return 0.0
    count = len(parts) if sites else _independent_windows(loser)
    # Where neither way changes independently, the model is wrong, and its choice means nothing.
    if count * max(starmap(_dependence, combinations(winner, 2))) + 1 > chdtri(1, _DEPENDENT):
        return 0.0
    # With Bartlett's correction of the likelihood ratio for independence.
    statistic = lead * count / len(parts) * (1 - (sum(widths) + 3) / 2 / len(parts))
    margin = statistic / chdtri(freedom, study.options.alpha / _CAUTION)
    return float(margin) if margin * np.sign(lead) > 1 else 0.0


def _best_order(change: _Changes, group: frozenset[int], cause: int, effect: int) -> list[Change]:
    """The mechanisms of the order of `group` that fits best with `cause` before `effect`."""

    @cache
    def best(placed: frozenset[int]) -> list[Change]:
        orders = [
            [*best(placed - {last}), change(last, placed - {last})]
            for last in placed
            if last != cause or effect not in placed
        ]
        return min(orders, key=lambda order: sum(own.deviance for own in order), default=[])

    return best(group)


def _independent_windows(effects: list[Floats]) -> float:
    """As how many independent parts these slow changes count (Bartlett 1935)."""
    count = len(effects[0])
    lags = np.arange(1, count // 4 + 1)
    memory = [
        np.array([np.mean(own[lag:] * own[:-lag]) for lag in lags]) * (1 - lags / count)
        for own in effects
        if own.size
    ]
    return count / max(1 + 2 * max(float(m @ n) for m, n in combinations(memory, 2)), 1)


def _dependence(first: Floats, second: Floats) -> float:
    """The bias-corrected squared distance correlation across parts (Szekely and Rizzo 2014)."""
    centred = []
    for effects in (first, second):
        apart = np.linalg.norm(effects[:, None] - effects, axis=2)
        n, sums = len(apart), apart.sum(axis=0)
        apart += sums.sum() / ((n - 1) * (n - 2)) - (sums + sums[:, None]) / (n - 2)
        np.fill_diagonal(apart, 0)
        centred.append(apart.ravel() / (np.linalg.norm(apart) or 1))
    return float(centred[0] @ centred[1])


def _parts(context: Floats, sites: bool, least: int) -> list[Ints]:
    """The rows of each site or window that has at least `least`."""
    _, part, counts = np.unique(context, return_inverse=True, return_counts=True)
    windows = min(_MOST_WINDOWS, len(context) // (2 * least))
    if not sites and len(counts) > windows:
        part = ((counts.cumsum() - counts) * windows // len(context))[part]
    groups = np.split(np.argsort(part, kind="stable"), np.bincount(part).cumsum()[:-1])
    return [group for group in groups if len(group) >= least]
