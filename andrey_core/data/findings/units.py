"""Units that were seen more than once, such as patients at several visits, in any row order."""

import re
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, fdtrc

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.findings.symptoms import ID_NAME, bounded
from andrey_core.data.table import Table

_UNIT_NAME = re.compile(
    r"subj|patient|participant|respondent|person|individual|household|cluster|unit|animal", re.I
)
_LEAST_UNITS, _LEAST_NAMED_UNITS = 20, 5
"""Fewer are likelier to be the levels of a cause, unless the column's name says otherwise."""
_ROWS, _SUSPECTS, _KEYS, _COLUMNS = 4096, 12, 3, 16
"""The sample: its rows, the columns looked at for repeats, those tried as keys, and the rest."""
_CHANCE = 1e-5
"""For one column and one key."""
_ROUGH_BY_CHANCE = 0.01
"""For a column that does follow the key, and does so smoothly."""
_LEAST_SHARE = 0.1
"""With ten rows to a unit, this share of two columns' variance takes the level to 0.06."""


class Units(NamedTuple):
    """A column that names the units, and the columns in which a unit's rows are alike."""

    key: int
    columns: list[int]
    n_units: int
    share: float
    """The greatest share of a column's variance that lies between units."""


def repeated_units(table: Table, judged: list[int]) -> Units | None:
    """The plainest grouping of the rows by one of the `judged` columns, if there is any."""
    if len(judged) < 3 or table.n_rows < 4 * _LEAST_NAMED_UNITS:
        return None
    signature, found = table.summaries.signature, []
    others = sorted(judged, key=signature.__getitem__)
    others = [column for column in others if column not in table.nominal]
    tried = 0
    for key, named in _suspects(table, judged):
        rows = _rows_to_see(table.values[key], whole_units=named or key in table.categories)
        levels, codes = np.unique(table.values[key, rows], return_inverse=True)
        if not (_LEAST_NAMED_UNITS if named else _LEAST_UNITS) <= len(levels) <= 0.7 * len(rows):
            continue
        columns = [column for column in others[: _COLUMNS + 1] if column != key]
        positions = None if named or key in table.categories else levels
        shares = _shares_between(
            table.values[np.ix_(np.array(columns, int), rows)], codes, positions
        )
        # A test is misled only if both of its columns are alike within units.
        if len(alike := np.flatnonzero(shares > _LEAST_SHARE)) > 1:
            columns = sorted(columns[i] for i in alike)
            found.append((not named, -shares.sum(), key, columns, float(shares.max())))
        if (tried := tried + 1) == _KEYS:
            break
    if not found:
        return None
    *_, key, columns, share = min(found)
    values = table.values[key]
    return Units(key, columns, len(np.unique(values[~np.isnan(values)])), share)


def _suspects(table: Table, judged: list[int]) -> list[tuple[int, bool]]:
    """The likeliest keys, and whether each is named like one. Numbered units are spread evenly."""
    whole = (table.values[:, :3] % 1 > 0).sum(axis=1) == 0
    tails, ranking = table.summaries.kurtosis, []
    for column in judged:
        label = str(table.labels[column])
        named = whole[column] and bool(ID_NAME.search(label) or _UNIT_NAME.search(label))
        text = len(table.categories.get(column, ())) >= _LEAST_UNITS
        ranking.append((not named, not text, not whole[column], abs(tails[column] - 1.8), column))
    return [(own[-1], not own[0]) for own in sorted(ranking)[:_SUSPECTS]]


def _rows_to_see(key: Floats, *, whole_units: bool) -> Ints:
    """The first rows or, if those hardly repeat a likely key, all rows of its lowest values."""
    rows = np.flatnonzero(~np.isnan(key[:_ROWS]))
    if len(key) <= _ROWS:
        return rows
    if not (whole_units or (len(rows) and not (key[rows] % 1).any())):
        return rows
    spread = np.sort(key[:: len(key) // _ROWS])
    last = spread[min(len(spread) * _ROWS // len(key), len(spread) - 1)]
    if 2 * len(np.unique(key[rows])) > len(rows):
        return np.flatnonzero(key <= last)[: 2 * _ROWS]
    return rows


def _shares_between(values: Floats, codes: Ints, positions: Floats | None) -> Floats:
    """Each column's intraclass correlation; 0 unless it is beyond chance.

    With `positions`, the key may be a measured cause, and its smooth effect must not count.
    """
    shares = np.zeros(len(values))
    for i, own in enumerate(values):
        seen = ~np.isnan(own)
        z, groups = bounded(own[seen][None])[0], codes[seen]
        sizes = np.bincount(groups)
        present = np.flatnonzero(sizes)
        sizes, rows = sizes[present], len(z)
        # In a column of a few events, two that share a unit would pass for evidence.
        if not 3 < len(sizes) < rows - 3 or not z.any() or np.mean(z**4) > 10:
            continue
        means = np.bincount(groups, z)[present] / sizes
        freedom = len(sizes) - 1
        within = max(rows - float(sizes @ means**2), 1e-9) / (rows - len(sizes))
        between = float(sizes @ means**2) / freedom
        if fdtrc(freedom, rows - len(sizes), between / within) > _CHANCE:
            continue
        spreads = np.bincount(groups, z * z)[present] - sizes * means**2
        if positions is None or _is_rough(positions[present], sizes, means, spreads, between):
            shares[i] = (between - within) / (between + (rows / len(sizes) - 1) * within)
    return shares


def _is_rough(
    positions: Floats, sizes: Ints, means: Floats, spreads: Floats, between: float
) -> bool:
    """Whether units lie as far off the line through their neighbours as from any other unit."""
    if np.count_nonzero(own := sizes > 1) < _LEAST_UNITS / 2:
        return False
    at, sizes, means, spreads = positions[own], sizes[own], means[own], spreads[own]
    right = (at[1:-1] - at[:-2]) / (at[2:] - at[:-2])
    off = (means[1:-1] - (1 - right) * means[:-2] - right * means[2:]) ** 2
    off /= 1 / sizes[1:-1] + (1 - right) ** 2 / sizes[:-2] + right**2 / sizes[2:]
    # Noise may grow along a cause, so each three units are judged by their own.
    noise = np.convolve(spreads, np.ones(3), "valid") / np.convolve(sizes - 1, np.ones(3), "valid")
    # Medians ignore jumps. That of a squared normal is 0.455, and that of a squared t under 0.6.
    beyond = np.count_nonzero(off > 0.6 * noise)
    sure = bdtrc(beyond - 1, len(off), 0.5) < _ROUGH_BY_CHANCE
    return bool(sure and np.median(off) / 0.455 > between / 3)
