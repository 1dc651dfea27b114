"""Dependence down the rows, at any lag.

If two unrelated columns have autocorrelations a and b, the variance of their correlation is that
of independent rows times `1 + 2 * sum(a * b)`, which is the mean product of their spectra
(Bartlett 1935). So a test is misled only where both columns depend on the same lags. One transform
of a bounded sample gives every lag, which shows short memory best, and every frequency, which
shows a weak rhythm or trend best.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import gammainccinv, ndtri

from andrey_core.data.arrays import Bools, Floats
from andrey_core.data.findings.symptoms import bounded
from andrey_core.data.table import Table

_LEAST_ROWS = 24
_CELLS, _MOST_ROWS, _LEAST_COLUMNS = 1 << 16, 1 << 13, 20
"""The sample, which a few milliseconds transform. Lags reach half of its rows."""
_CHANCE = 1e-3
"""How often independent rows may pass one kind of threshold."""
_HARM = 0.08
"""This much more variance takes a test's level from 0.05 to 0.06."""
_FEW_GROUPS, _DEGREE = 12, 20
"""What a key explains: the mean of each of a few groups, or a curve of up to four swings."""


class Dependence(NamedTuple):
    """Columns whose rows are not independent."""

    columns: list[int]
    lag: int
    """Where it is strongest, or the period of a rhythm."""
    correlation: float | None
    """The autocorrelation there; None for a rhythm that is too faint to show at any one lag."""


def serial_dependence(
    table: Table, judged: list[int], context: int | None, *, curves: bool
) -> Dependence | None:
    """The dependence that would mislead a test, beyond what `context` or a sorting explains.

    A test that follows `curves` can allow for a column that swings up and down with either.
    """
    if table.n_rows < _LEAST_ROWS or len(judged) < 2:
        return None
    figures = table.summaries
    lagged = np.abs(figures.autocorrelation)
    by = _sorting(table, judged, lagged) if context is None else context
    # Every column's first lag is known. The signature picks among the rest, in any column order.
    strong = lagged > math.sqrt(2 * math.log(len(judged) / _CHANCE) / table.n_rows)
    order = np.lexsort((np.array(figures.signature), -lagged * strong))
    order = order[np.isin(order, judged) & (order != by)]
    columns = order[: max(_LEAST_COLUMNS, _CELLS // table.n_rows)].tolist()
    # A long table is seen from its start, for rhythms, and thinned out, for slow changes.
    for step in sorted({1, max(1, table.n_rows // _MOST_ROWS)}):
        count = min(table.n_rows, _MOST_ROWS)
        count -= count % (1 << max(0, count.bit_length() - 6))  # A length that transforms quickly.
        rows = slice(0, count * step, step)
        cells = np.array([figures.block(slice(c, c + 1), rows)[0] for c in columns])
        key = None if by is None else figures.block(slice(by, by + 1), rows)[0]
        basis = _explained(key, count, min(_DEGREE, max(2, count // 20)) if curves else 2)
        if len(columns) > 1 and (found := _dependence(bounded(cells), basis)):
            named = {columns[i] for i in found.columns}
            if found.lag == 1 and by is None:
                named.update(order[strong[order]].tolist())
            return Dependence(sorted(named), found.lag * step, found.correlation)
    return None


def _sorting(table: Table, judged: list[int], lagged: Floats) -> int | None:
    """The one column by which the rows are sorted. Several that only rise are running totals."""
    found = []
    for column in np.flatnonzero(lagged > 0.5).tolist():
        for values in (table.values[column, :: 1 + table.n_rows // 64], table.values[column]):
            steps = np.diff(values[~np.isnan(values)])
            if column in table.categories:
                monotone = np.count_nonzero(steps) < len(table.categories[column])
            else:
                monotone = (steps >= 0).all() or (steps <= 0).all()
            if not monotone:
                break
        else:
            found.append(column)
    found = sorted(set(found).intersection(judged))
    return found[0] if len(found) == 1 else None


def _explained(key: Floats | None, rows: int, degree: int) -> Floats:
    """Orthonormal rows that span a constant, and the smooth functions of `key`."""
    if key is None:
        return np.full((1, rows), rows**-0.5)
    levels, codes = np.unique(key, return_inverse=True)
    if len(levels) <= _FEW_GROUPS:
        functions = 1.0 * (codes == np.arange(len(levels))[:, None])
    else:
        functions = np.vstack(
            (legvander(2 * codes / codes.max() - 1, degree).T, bounded(key[None]))
        )
    _, sizes, directions = np.linalg.svd(functions, full_matrices=False)
    return np.asarray(directions[sizes > 1e-6 * sizes[0]])


def _dependence(cells: Floats, basis: Floats) -> Dependence | None:
    rows = cells.shape[1]
    cells = cells - cells @ basis.T @ basis
    lengths = np.linalg.norm(cells, axis=1, keepdims=True)
    cells /= np.where(lengths > 1e-6, lengths, np.inf)
    # Independent rows give each frequency an exponential power of mean 1, less what was taken off.
    power, taken = _power(cells), _power(basis).sum(axis=0) * (lengths > 1e-6)
    power *= 1 - len(basis) / rows
    lags = np.fft.irfft(power + taken / rows, rows)[:, 1 : (rows + 1) // 2]
    # A few far values that lie one lag apart are one coincidence, so those widen the error.
    squares, errors = cells * cells, np.full(lags.shape, 1 / rows)
    if (spiky := np.vecdot(squares, squares) * rows > 4).any():
        products = np.fft.irfft(_power(squares[spiky]), rows)[:, 1 : (rows + 1) // 2]
        errors[spiky] = np.maximum(products, 1 / rows)
    z, excess = lags / np.sqrt(errors), power[:, 1 : (rows + 1) // 2] - 1
    # `_CHANCE` is shared among the lags. The first are the likeliest to matter.
    shares = 1 / np.arange(1, (count := z.shape[1]) + 1)
    shares *= _CHANCE / shares.sum()
    # The normal tail beyond these is about `shares / columns`; the exponential one, exactly.
    at_lag = np.abs(z) > np.sqrt(-2 * np.log(shares / len(z)) - 3)
    at_frequency = excess + 1 > -np.log((shares + _CHANCE / count) / 2 / len(z))
    by_lag = _harmful(lags * at_lag * math.sqrt(2))
    by_frequency = _harmful(excess * at_frequency / math.sqrt(count))
    # Dependence too weak to see in one column may be plain in the sum of those that show none.
    rest = np.flatnonzero(~(at_lag | at_frequency).any(axis=1) & cells.any(axis=1))
    if len(rest) > 1 and not (by_lag | by_frequency).any():
        overlap = (cells[rest] @ cells[rest].T) ** 2
        pooled = np.abs(z[rest].sum(axis=0)) > (0.3 - ndtri(shares / 2)) * math.sqrt(overlap.sum())
        by_lag = _leaning(z[:, pooled] * np.sign(z[rest][:, pooled].sum(axis=0)), 2 / rows)
        # The mean power is about a gamma variable, whose shape is the number of unrelated columns.
        # Related ones lengthen its far tail, which half of that shape allows for.
        shape = max(1, len(rest) ** 2 / overlap.sum() / 2)
        pooled = excess[rest].mean(axis=0) + 1 > gammainccinv(shape, _CHANCE / count) / shape
        by_frequency = _leaning(excess[:, pooled], 1 / count)
    if not (columns := np.flatnonzero(by_lag | by_frequency).tolist()):
        return None
    if not by_lag.any():
        return Dependence(columns, round(rows / (1 + excess[columns].sum(axis=0).argmax())), None)
    own = lags[by_lag]
    strength = np.abs(own).mean(axis=0)
    # The multiples of a period are as strong as itself, but for noise.
    lag = int(np.argmax(strength >= 0.75 * strength.max()))
    return Dependence(columns, lag + 1, float(own[np.abs(own[:, lag]).argmax(), lag]))


def _power(cells: Floats) -> Floats:
    transform = np.fft.rfft(cells)
    return np.asarray(transform.real**2 + transform.imag**2)


def _leaning(z: Floats, weight: float) -> Bools:
    """The columns whose standard scores lean upwards, if together they would mislead a test."""
    leaning = z.sum(axis=1) > 1.5 * math.sqrt(z.shape[1])
    harm = weight * (z[leaning].mean(axis=0) ** 2).sum() if leaning.sum() > 1 else 0
    return np.asarray(leaning & (harm > _HARM))


def _harmful(profiles: Floats) -> Bools:
    """The columns whose profile has a product with another's that would mislead a test."""
    profiles = profiles[:, profiles.any(axis=0)]
    products = profiles @ profiles.T
    np.fill_diagonal(products, 0)
    return np.asarray((np.abs(products) > _HARM).any(axis=1))
