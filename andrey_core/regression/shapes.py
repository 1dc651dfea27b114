"""Splines and steps, on the CPU or through CuPy."""

from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints, is_host, namespace
from andrey_core.jit import plain_kernel, summing_kernel
from andrey_core.regression.rows import over_samples


def splines(values: Any, low: float, high: float, out: Any) -> None:
    """Fill `out` with cubic B-splines on evenly spaced knots; they are flat past the ends."""
    if is_host(values):
        over_samples(lambda a, b: spline_kernel(values[a:b], low, high, out, a), len(values))
        return
    xp, scale = namespace(values), (len(out) - 3) / (high - low)
    away = xp.abs((values.clip(low, high) - low) * scale + 1 - xp.arange(len(out))[:, None])
    out[:] = xp.maximum(2 - away, 0) ** 3 - 4 * xp.maximum(1 - away, 0) ** 3


# Only four splines reach any one sample, so those are written over zeros.
@summing_kernel
def spline_kernel(values: Floats, low: float, high: float, out: Floats, at: int) -> None:
    scale, last = (len(out) - 3) / (high - low), len(out) - 4
    for j in range(len(out)):
        row = out[j, at:]
        for n in range(len(values)):
            row[n] = 0.0
    for n in range(len(values)):
        place = min(max(values[n] - low, 0.0) * scale, last + 1.0)
        first, sample = np.uintp(min(int(place), last)), np.uintp(at + n)
        t = place - first
        s, one = 1 - t, np.uintp(1)
        out[first, sample] = s * s * s
        out[first + one, sample] = 4 + t * t * (3 * t - 6)
        out[first + one + one, sample] = 4 + s * s * (3 * s - 6)
        out[first + one + one + one, sample] = t * t * t


def link_splines(response: Any, residual: Any, softness: float, out: Any) -> None:
    """Fill `out` with splines of the fitted values, which are first drawn in towards 0."""
    fitted = response - residual
    fitted /= np.sqrt(fitted * fitted + softness)
    splines(fitted, float(fitted.min()), float(fitted.max()), out)


def best_step(residual: Any, order: Any, weights: Any) -> tuple[float, int, float]:
    """The best step's gain and its place in `order`, and the sum of all steps' gains.

    A gain is the fall in the residual's squared length. `weights` holds the reciprocal of what is
    new in the step after each place.
    """
    if is_host(residual):
        return step_kernel(residual, order, weights)
    gains = residual[order].cumsum() ** 2 * weights
    place = int(gains.argmax())
    return float(gains[place]), place, float(gains.sum())


@plain_kernel
def step_kernel(residual: Floats, order: Ints, weights: Floats) -> tuple[float, int, float]:
    total, best, place, gains = 0.0, 0.0, 0, 0.0
    for n in range(len(order)):
        total += residual[np.uintp(order[n])]
        gain = total * total * weights[n]
        gains += gain
        if gain > best:
            best, place = gain, n
    return best, place, gains


def write_step(order: Any, place: int, out: Any) -> None:
    """Fill `out` with the indicator of the rows up to `place` in `order`."""
    out[:] = 0.0
    out[order[: place + 1]] = 1.0


def subtract_running_squares(rows: Any, totals: Any, left: Any) -> None:
    """Take from `left` the square of each row's running sum, which `totals` carries over."""
    if is_host(rows):
        _subtract_running_squares(rows, totals, left)
    else:
        sums = rows.cumsum(axis=1) + totals[:, None]
        left -= (sums * sums).sum(axis=0)
        totals[:] = sums[:, -1]


@plain_kernel
def _subtract_running_squares(rows: Floats, totals: Floats, left: Floats) -> None:
    for i in range(len(rows)):
        total, row = totals[i], rows[i]
        for n in range(len(left)):
            total += row[n]
            left[n] -= total * total
        totals[i] = total
