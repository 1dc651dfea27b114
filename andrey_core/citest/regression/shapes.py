"""The functions that a basis is made of: splines, steps and products."""

from typing import Any

import numpy as np

from andrey_core.arrays import Floats, Ints, is_host, namespace
from andrey_core.citest.regression.rows import over_samples
from andrey_core.jit import kernel, summing_kernel
from andrey_core.threads import spans, thread_map


def splines(values: Any, low: float, high: float, out: Any) -> None:
    """Fill `out` with cubic B-splines on evenly spaced knots; they are flat past the ends."""
    if is_host(values):
        over_samples(spline_kernel, len(values), values, low, high, out)
        return
    xp, scale = namespace(values), (len(out) - 3) / (high - low)
    away = xp.abs((values.clip(low, high) - low) * scale + 1 - xp.arange(len(out))[:, None])
    out[:] = xp.maximum(2 - away, 0) ** 3 - 4 * xp.maximum(1 - away, 0) ** 3


@summing_kernel
def spline_kernel(
    values: Floats, low: float, high: float, out: Floats, start: int, stop: int
) -> None:
    v, scale = values[start:stop], (len(out) - 3) / (high - low)
    for j in range(len(out)):
        row = out[j, start:stop]
        for n in range(len(v)):
            away = abs((min(max(v[n], low), high) - low) * scale + (1.0 - j))
            outer, centre = max(2 - away, 0.0), max(1 - away, 0.0)
            row[n] = outer * outer * outer - 4 * centre * centre * centre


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


@kernel
def step_kernel(residual: Floats, order: Ints, weights: Floats) -> tuple[float, int, float]:
    total, best, place, gains = 0.0, 0.0, 0, 0.0
    for n in range(len(order)):
        total += residual[np.uintp(order[n])]
        gain = total * total * weights[n]
        gains += gain
        if gain > best:
            best, place = gain, n
    return best, place, gains


def step_weights(basis: Any, order: Any) -> Any:
    """The squared length of the step after each place in `order`, outside an orthonormal basis."""
    left = namespace(basis).arange(1.0, len(order) + 1)
    if is_host(basis):
        parts = spans(len(basis), len(basis) if len(order) < 1 << 15 else 6)
        return left - sum(thread_map(lambda part: _running_squares(basis[part], order), parts))
    return left - (basis[:, order].cumsum(axis=1) ** 2).sum(axis=0)


@kernel
def _running_squares(basis: Floats, order: Ints) -> Floats:
    squares = np.zeros(len(order))
    for i in range(len(basis)):
        total, row = 0.0, basis[i]
        for n in range(len(order)):
            total += row[np.uintp(order[n])]
            squares[n] += total * total
    return squares


def products(factors: Any, terms: Ints, out: Any) -> None:
    """Fill each row of `out` with the product of the three `factors` that `terms` lists."""
    if is_host(factors):
        over_samples(_products, factors.shape[1], factors, terms, out)
    else:
        for row, (a, b, c) in zip(out, terms.tolist()):
            row[:] = factors[a] * factors[b] * factors[c]


@kernel
def _products(factors: Floats, terms: Ints, out: Floats, start: int, stop: int) -> None:
    for i in range(len(terms)):
        a, b = factors[terms[i, 0], start:stop], factors[terms[i, 1], start:stop]
        c, row = factors[terms[i, 2], start:stop], out[i, start:stop]
        for n in range(len(row)):
            row[n] = a[n] * b[n] * c[n]
