"""The CPU kernels behind `rows`. Importing this module imports Numba.

BLAS repacks both operands on every call, which for so few rows costs more than the arithmetic:
these save 45% of PC with a nonlinear test on 20 columns x 2,000 rows.

They walk the samples in tiles that stay in cache, three rows against four, so that twelve
multiply-adds share seven loads. At the edges the last row stands in for the missing ones.
`subtract` and `solve` follow an `inner`, so they go backwards and find its last tiles in cache.
"""

from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from andrey_core.data.arrays import Floats, Ints
from andrey_core.jit import inline_kernel, kernel, summing_kernel
from andrey_core.simd import filled, loader, multiply_add, store, total

TILE = 504
"""Samples that kernels keep in cache. Not a power of two, whose rows would share cache sets."""
_WIDTH = 8 if get_host_cpu_features().get("avx512f") else 4
_load = loader(_WIDTH)
_Four = tuple[Any, Any, Any, Any]


@inline_kernel
def _starts(first: int, count: int, length: int) -> _Four:
    last = (count - 1) * length
    at = first * length
    return at, min(at + length, last), min(at + 2 * length, last), min(at + 3 * length, last)


@inline_kernel
def _load_four(rows: Floats, starts: _Four, n: int) -> _Four:
    a, b, c, d = starts
    return _load(rows, a + n), _load(rows, b + n), _load(rows, c + n), _load(rows, d + n)


@inline_kernel
def _accumulate(u: Any, v: _Four, sums: _Four) -> _Four:
    first, second = multiply_add(u, v[0], sums[0]), multiply_add(u, v[1], sums[1])
    return first, second, multiply_add(u, v[2], sums[2]), multiply_add(u, v[3], sums[3])


@inline_kernel
def _combine(y: Any, w: _Four, v: _Four) -> Any:
    y = multiply_add(w[1], v[1], multiply_add(w[0], v[0], y))
    return multiply_add(w[3], v[3], multiply_add(w[2], v[2], y))


@inline_kernel
def _negated(like: Any, weights: Floats, i: int, j: int, k: int) -> _Four:
    return (
        filled(like, -weights[i, j]),
        filled(like, -weights[i, j + 1] if j + 1 < k else 0.0),
        filled(like, -weights[i, j + 2] if j + 2 < k else 0.0),
        filled(like, -weights[i, j + 3] if j + 3 < k else 0.0),
    )


@kernel
def inner(a: Floats, b: Floats, start: int, stop: int) -> Floats:
    """`a @ b.T` over the samples from `start` up to `stop`."""
    m, k, length = len(a), len(b), a.shape[1]
    symmetric = m == k and a.ctypes.data == b.ctypes.data
    out = np.zeros((m + 2, k + 3))
    whole = stop - (stop - start) % _WIDTH
    for low in range(start, whole, TILE):
        for j in range(0, k, 4):
            of_b = _starts(j, k, length)
            for i in range(j - j % 3 if symmetric else 0, m, 3):
                a0, a1, a2, _ = _starts(i, m, length)
                zero = filled(_load(a, low), 0.0)
                s0 = s1 = s2 = (zero, zero, zero, zero)
                for n in range(low, min(low + TILE, whole), _WIDTH):
                    v = _load_four(b, of_b, n)
                    s0 = _accumulate(_load(a, a0 + n), v, s0)
                    s1 = _accumulate(_load(a, a1 + n), v, s1)
                    s2 = _accumulate(_load(a, a2 + n), v, s2)
                for n in range(4):
                    out[i, j + n] += total(s0[n])
                    out[i + 1, j + n] += total(s1[n])
                    out[i + 2, j + n] += total(s2[n])
    result = np.empty((m, k))
    for i in range(m):
        for j in range(k):
            result[i, j] = out[j, i] if symmetric and j > i else out[i, j]
            for n in range(whole, stop):
                result[i, j] += a[i, n] * b[j, n]
    return result


@inline_kernel
def _subtract_three(
    rows: Floats, i: int, m: int, weights: Floats, basis: Floats, k: int, low: int, high: int
) -> None:
    """Take `weights @ basis[:k]` from the rows from `i`, up to three and below `m`."""
    length, whole = rows.shape[1], high - (high - low) % _WIDTH
    y0, y1, y2, _ = _starts(i, m, length)
    for j in range(0, k if whole > low else 0, 4):
        of_basis, like = _starts(j, k, length), _load(rows, low)
        w0 = _negated(like, weights, i, j, k)
        w1 = _negated(like, weights, min(i + 1, m - 1), j, k)
        w2 = _negated(like, weights, min(i + 2, m - 1), j, k)
        for n in range(low, whole, _WIDTH):
            v = _load_four(basis, of_basis, n)
            u0, u1, u2 = _load(rows, y0 + n), _load(rows, y1 + n), _load(rows, y2 + n)
            store(rows, y0 + n, _combine(u0, w0, v))
            store(rows, y1 + n, _combine(u1, w1, v))
            store(rows, y2 + n, _combine(u2, w2, v))
    for n in range(whole, high):
        for row in range(i, min(i + 3, m)):
            for j in range(k):
                rows[row, n] -= weights[row, j] * basis[j, n]


@kernel
def subtract(rows: Floats, weights: Floats, basis: Floats, start: int, stop: int) -> None:
    """`rows -= weights @ basis` over the samples from `start` up to `stop`."""
    for low in range(stop - 1 - (stop - 1 - start) % TILE, start - 1, -TILE):
        for i in range(0, len(rows), 3):
            high = min(low + TILE, stop)
            _subtract_three(rows, i, len(rows), weights, basis, len(basis), low, high)


@kernel
def solve(rows: Floats, factor: Floats, kept: Ints, start: int, stop: int) -> None:
    """Forward substitution in place, on the rows `kept`; `factor`'s diagonal holds reciprocals."""
    for low in range(stop - 1 - (stop - 1 - start) % TILE, start - 1, -TILE):
        high = min(low + TILE, stop)
        for i in range(len(kept)):
            if kept[i] != i:
                target, source = rows[i, low:high], rows[kept[i], low:high]
                for n in range(len(target)):
                    target[n] = source[n]
        for first in range(0, len(kept), 3):
            _subtract_three(rows, first, len(kept), factor, rows, first, low, high)
            for i in range(first, min(first + 3, len(kept))):
                target = rows[i, low:high]
                for j in range(first, i):
                    weight, source = factor[i, j], rows[j, low:high]
                    for n in range(len(target)):
                        target[n] -= weight * source[n]
                weight = factor[i, i]
                for n in range(len(target)):
                    target[n] *= weight


@summing_kernel
def add_squares(rows: Floats, total: Floats, start: int, stop: int) -> None:
    own = total[start:stop]
    for i in range(len(rows)):
        row = rows[i, start:stop]
        for n in range(len(row)):
            own[n] += row[n] * row[n]
