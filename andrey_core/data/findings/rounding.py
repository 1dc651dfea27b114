"""How much of a column's variance is only the rounding of its stored digits."""

import numpy as np

from andrey_core.data.arrays import Floats

_MOST_DIGITS = 7
"""Single precision's. More digits leave too little rounding to matter."""
_PRINTED = range(2, 7)
"""The decimals to which a covariance matrix may have been printed."""


def rounding_variance(values: Floats, standardized: Floats) -> Floats:
    """For each of `values[column, row]`, in standard units: a twelfth of its step squared.

    The step is the least distance between two values, or that of the last significant digit. From
    a few rows it is overestimated; it is infinite if they are all alike.
    """
    z = np.where(np.isnan(values), np.nan, standardized)
    gaps = np.diff(np.sort(z))
    # Values closer than this differ by the arithmetic that made them, not by a step.
    squares = np.min(gaps, axis=1, where=gaps > 1e-9, initial=np.inf) ** 2
    with np.errstate(all="ignore"):
        decades = 10 ** np.floor(np.log10(np.abs(values)))
        leading = np.nan_to_num(values / decades)
        unit = _range(values) / _range(z)
        short = np.arange(len(values))
        for digits in range(_MOST_DIGITS, 1, -1):
            scaled = leading[short] * 10 ** (digits - 1)
            if not len(short := short[(np.abs(scaled - scaled.round()) < 1e-6).all(axis=1)]):
                break
            steps = np.nan_to_num(decades[short] / unit[short, None]) / 10 ** (digits - 1)
            squares[short] = np.maximum(squares[short], (steps**2).mean(axis=1))
    return np.asarray(squares / 12)


def _range(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1))


def printing_error(covariance: Floats) -> Floats:
    """For each variable, the typical error of its correlations if the matrix was rounded."""
    for decimals in _PRINTED:
        if np.array_equal(covariance, covariance.round(decimals)):
            step = 10.0**-decimals
            return np.asarray(0.4 * step / np.maximum(covariance.diagonal(), step))
    return np.zeros(len(covariance))
