"""Linear algebra on a few long rows, `[feature, sample]`, on the CPU or through CuPy.

BLAS repacks both operands on every call, which for so few rows costs more than the arithmetic.
The CPU kernels instead walk the samples in tiles that stay in the first cache level. Sums are
split at places that depend on the length alone, so the threads do not change a result.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from andrey_core.arrays import Floats, Ints, is_host, namespace, on_host
from andrey_core.jit import kernel, summing_kernel
from andrey_core.linear import project
from andrey_core.threads import spans, thread_map

R = TypeVar("R")
_TILE = 512
_SPAN = 1 << 14
_NULL = 1e-9
"""A row with less than this share of its squared length left adds nothing to a basis."""


def over_samples(function: Callable[..., R], samples: int, *args: Any) -> list[R]:
    """`function(*args, start, stop)` for each span of the samples, on the usable threads."""
    if samples <= 2 * _SPAN:
        return [function(*args, 0, samples)]
    return thread_map(lambda part: function(*args, part.start, part.stop), spans(samples, _SPAN))


def inner(a: Any, b: Any) -> Floats:
    """`a @ b.T`, on the host."""
    if not is_host(a):
        return on_host(a @ b.T)
    first, *rest = over_samples(_inner, a.shape[1], a, b, a is b)
    return sum(rest, first)


def subtract(rows: Any, weights: Floats, basis: Any) -> None:
    """`rows -= weights @ basis`."""
    if is_host(rows):
        over_samples(_subtract, rows.shape[1], rows, weights, basis, False)
    else:
        rows -= namespace(rows).asarray(weights) @ basis


def remove(rows: Any, basis: Any) -> None:
    """Replace `rows` by their residuals on an orthonormal `basis`."""
    subtract(rows, inner(rows, basis), basis)


def orthonormalize(rows: Any, lengths: Floats | None = None) -> Any:
    """Gram-Schmidt in place. Returns the rows that are left, which come first.

    A row is dropped if next to nothing of its squared length, or of `lengths`, is new.
    """
    gram = inner(rows, rows)
    factor, kept = np.zeros_like(gram), np.empty(len(gram), np.int32)
    rank = _factor(gram, gram.diagonal().copy() if lengths is None else lengths, factor, kept)
    if is_host(rows):
        over_samples(_solve, rows.shape[1], rows, factor, kept[:rank])
        return rows[:rank]
    lower = np.tril(factor[:rank, :rank], -1) + np.diag(1 / factor.diagonal()[:rank])
    mixing = np.zeros((rank, len(rows)))
    mixing[:, kept[:rank]] = np.linalg.inv(lower)
    return namespace(rows).asarray(mixing) @ rows


def leverage(basis: Any) -> Any:
    """Each sample's squared length in an orthonormal basis."""
    if not is_host(basis):
        return (basis * basis).sum(axis=0)
    out = np.zeros(basis.shape[1])
    over_samples(_add_squares, len(out), basis, out)
    return out


@kernel
def _factor(gram: Floats, lengths: Floats, factor: Floats, kept: Ints) -> int:
    rank = 0
    for row in range(len(gram)):
        left = project(gram, factor, kept, rank, row, factor[rank])
        if left > _NULL * lengths[row]:
            factor[rank, rank], kept[rank] = 1 / np.sqrt(left), row
            rank += 1
    return rank


# Two rows of `a` meet four of `b`, so six loads feed eight multiply-adds. At the edges the last
# row stands in for the missing ones, and its repeats are not stored.
@summing_kernel
def _inner(a: Floats, b: Floats, symmetric: bool, start: int, stop: int) -> Floats:
    m, k = len(a), len(b)
    out = np.zeros((m, k))
    for low in range(start, stop, 2 * _TILE):
        high = min(low + 2 * _TILE, stop)
        for j in range(0, k, 4):
            b0, b1 = b[j, low:high], b[min(j + 1, k - 1), low:high]
            b2, b3 = b[min(j + 2, k - 1), low:high], b[min(j + 3, k - 1), low:high]
            for i in range(j if symmetric else 0, m, 2):
                a0, a1 = a[i, low:high], a[min(i + 1, m - 1), low:high]
                s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                for n in range(len(a0)):
                    s0 += a0[n] * b0[n]
                    s1 += a0[n] * b1[n]
                    s2 += a0[n] * b2[n]
                    s3 += a0[n] * b3[n]
                    t0 += a1[n] * b0[n]
                    t1 += a1[n] * b1[n]
                    t2 += a1[n] * b2[n]
                    t3 += a1[n] * b3[n]
                sums = (s0, s1, s2, s3, t0, t1, t2, t3)
                for n in range(8):
                    if i + n // 4 < m and j + n % 4 < k:
                        out[i + n // 4, j + n % 4] += sums[n]
    for i in range(m if symmetric else 0):
        for j in range(i):
            out[j, i] = out[i, j]
    return out


# With `triangular`, row i takes only the rows before it and is then scaled by its own weight,
# which is forward substitution when `basis` is `rows`.
@summing_kernel
def _subtract(
    rows: Floats, weights: Floats, basis: Floats, triangular: bool, start: int, stop: int
) -> None:
    tile = _TILE // 2 if len(basis) > 24 else _TILE
    for low in range(start, stop, tile):
        high = min(low + tile, stop)
        for i in range(len(rows)):
            y, w, k = rows[i, low:high], weights[i], i if triangular else len(basis)
            for j in range(0, k - 3, 4):
                w0, w1, w2, w3 = w[j], w[j + 1], w[j + 2], w[j + 3]
                b0, b1 = basis[j, low:high], basis[j + 1, low:high]
                b2, b3 = basis[j + 2, low:high], basis[j + 3, low:high]
                for n in range(len(y)):
                    y[n] -= w0 * b0[n] + w1 * b1[n] + w2 * b2[n] + w3 * b3[n]
            for j in range(k - k % 4, k):
                w0, b0 = w[j], basis[j, low:high]
                for n in range(len(y)):
                    y[n] -= w0 * b0[n]
            if triangular:
                w0 = w[i]
                for n in range(len(y)):
                    y[n] *= w0


@kernel
def _solve(rows: Floats, factor: Floats, kept: Ints, start: int, stop: int) -> None:
    for i in range(len(kept)):
        if kept[i] != i:
            target, source = rows[i, start:stop], rows[kept[i], start:stop]
            for n in range(len(target)):
                target[n] = source[n]
    _subtract(rows[: len(kept)], factor, rows[: len(kept)], len(kept) >= 0, start, stop)


@summing_kernel
def _add_squares(basis: Floats, out: Floats, start: int, stop: int) -> None:
    total = out[start:stop]
    for i in range(len(basis)):
        row = basis[i, start:stop]
        for n in range(len(row)):
            total[n] += row[n] * row[n]
