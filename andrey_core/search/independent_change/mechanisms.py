"""How a column's mechanism changes from site to site, or from one window of time to the next.

In each part a mechanism is a regression: its level, slopes and noise, on top of a curve that all
parts share. These are taken as random effects, drawn for each part from one normal distribution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.table import Table

_CENTRES = np.arange(-2.5, 2.6, 0.5)[:, None]
"""Of the bumps, in normal scores, that make up a shared curve."""
_FIXED = 0.002
"""How often a parameter that is the same in all parts is taken to change."""
_SKEWED = 1
"""In a column more skewed than this, a shift changes level, slopes and noise all at once."""
_SHIFTS = np.geomspace(0.01, 2, 16)
_EM_STEPS = 20
"""From the moment estimate, these settle a deviance to well under one."""


class Change(NamedTuple):
    """The change of one mechanism."""

    deviance: float
    """Minus twice the log-likelihood that the parts lose by not each having its own parameters."""
    effects: Floats
    """`[part, parameter]`: those that change beyond chance, each standardized."""


def measure_change(table: Table, parts: Sequence[Ints], child: int, parents: list[int]) -> Change:
    """The change in `child` given `parents`, over parts whose rows have no gaps in them."""
    fits, errors = _fit_parts(table, parts, child, parents)
    variances = np.einsum("sii->si", errors)
    fits = fits - np.average(fits, axis=0, weights=1 / variances)
    # Cochran's Q. Letting a fixed parameter vary would only add noise to the deviance.
    count = len(fits)
    changes = np.sum(fits**2 / variances, axis=0) > chdtri(count - 1, _FIXED)
    effects = (fits - fits.mean(axis=0)) * changes
    between = effects.T @ effects / count
    for _ in range(_EM_STEPS):
        weights = np.linalg.inv(between + errors)
        apart = fits - np.linalg.solve(weights.sum(0), np.einsum("sij,sj->i", weights, fits))
        pulls = np.einsum("sij,sj->si", weights, apart)
        volumes = np.linalg.slogdet(weights @ errors)[1]
        between = between + between @ (pulls.T @ pulls / count - weights.mean(axis=0)) @ between
    effects = effects[:, changes] / effects[:, changes].std(axis=0)
    return Change(float(np.sum(pulls * apart) - volumes.sum()), effects)


def _fit_parts(
    table: Table, parts: Sequence[Ints], child: int, parents: list[int]
) -> tuple[Floats, Floats]:
    """`[part, parameter]`, and the covariance of each part's sampling errors."""
    rows = np.concatenate(parts)
    places = np.split(np.arange(len(rows)), np.cumsum([len(part) for part in parts[:-1]]))

    def column(position: int) -> Floats:
        return _unskewed(table.summaries.standardized[position, rows], places)

    measured = [parent for parent in parents if parent not in table.nominal]
    numeric = np.array([*map(column, measured)]).reshape(-1, len(rows))
    curves = [
        np.exp(-(((own - _CENTRES) / 0.6) ** 2)) for own in table.scored.values[measured][:, rows]
    ]
    levels = [
        table.values[parent, rows] == np.arange(len(table.categories[parent]))[:, None]
        for parent in parents
        if parent in table.nominal
    ]
    targets = np.vstack((column(child), *levels, *curves, numeric**2))
    lines = np.vstack((np.ones(len(rows)), numeric))
    # The ridge is for a parent that is constant within a part.
    inverses = np.linalg.inv(
        [lines[:, at] @ lines[:, at].T + 1e-6 * np.eye(len(lines)) for at in places]
    )
    fits = inverses @ [lines[:, at] @ targets[:, at].T for at in places]
    left = [targets[:, at] - fit.T @ lines[:, at] for at, fit in zip(places, fits)]
    contrast = _shared_fit(np.hstack(left), 1 + sum(map(len, levels)))
    residuals = [contrast @ block for block in left]
    freedom = np.array([len(at) - len(lines) for at in places])
    variances = np.array([own @ own for own in residuals]) / freedom + 1e-12
    scaled = np.concatenate([own / np.sqrt(v) for own, v in zip(residuals, variances)])
    errors = np.zeros((len(parts), len(lines) + 1, len(lines) + 1))
    errors[:, 1:, 1:] = inverses * variances[:, None, None]
    errors[:, 0, 0] = max(np.mean(scaled**4) - 1, 2) / freedom
    return np.column_stack((np.log(variances), fits @ contrast)), errors


def _shared_fit(pooled: Floats, plain: int) -> Floats:
    """Weights that take the shared fit from row 0. Rows from `plain` on must earn their place.

    A curve fitted to noise would pass for a change in parts that lie far apart.
    """
    gram, rows = pooled @ pooled.T, pooled.shape[1]
    weights, lefts = np.zeros((2, len(gram))), []
    for own, width in zip(weights, (plain, len(gram))):
        own[0] = 1
        own[1:width] = -np.linalg.lstsq(gram[1:width, 1:width], gram[0, 1:width], rcond=1e-9)[0]
        lefts.append(max(float(own @ gram @ own), 1e-12))
    gain = rows * np.log(lefts[0] / lefts[1])
    return weights[int(gain > chdtri(max(len(gram) - plain, 1), 1e-3))]


def _unskewed(values: Floats, places: Sequence[Ints]) -> Floats:
    """A skewed column as the shifted logarithm that is most nearly symmetric within the parts."""

    def skew(own: Floats) -> float:
        within = np.concatenate([own[at] - own[at].mean() for at in places])
        return float(np.mean(within * within * within) / (within.var() ** 1.5 or 1))

    if min(abs(third := skew(values)), abs(float(np.mean(values**3)))) <= _SKEWED:
        return values
    above = np.sign(third) * values - np.min(np.sign(third) * values)
    logs = (np.log(above + shift) for shift in _SHIFTS)
    best = min(logs, key=lambda own: abs(skew(own)))
    return (best - best.mean()) / best.std()
