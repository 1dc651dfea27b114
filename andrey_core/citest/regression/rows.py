"""Linear algebra on a few long rows, `[feature, sample]`, on the CPU or through CuPy.

Sums are split at places that depend on the length alone, so threads do not change a result.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from andrey_core.arrays import Floats, Ints, is_host, namespace, on_host
from andrey_core.jit import summing_kernel
from andrey_core.linear import project
from andrey_core.threads import thread_map

R = TypeVar("R")
_SPAN = 1 << 13
_NULL = 1e-9
"""A row with less than this share of its squared length left adds nothing to a basis."""


@cache
def _tiles() -> Any:
    from andrey_core.citest.regression import tiles

    return tiles


def over_samples(function: Callable[..., R], samples: int, *args: Any) -> list[R]:
    """`function(*args, start, stop)` for each span of the samples, on the usable threads."""
    if samples <= 4 * _SPAN:
        return [function(*args, 0, samples)]
    starts = range(0, samples, _SPAN)
    return thread_map(lambda start: function(*args, start, min(start + _SPAN, samples)), starts)


def inner(a: Any, b: Any) -> Floats:
    """`a @ b.T`, on the host."""
    if not is_host(a):
        return on_host(a @ b.T)
    operands = np.ascontiguousarray(a), np.ascontiguousarray(b)
    first, *rest = over_samples(_tiles().inner, a.shape[1], *operands, a is b)
    return sum(rest, first)


def subtract(rows: Any, weights: Floats, basis: Any) -> None:
    """`rows -= weights @ basis`."""
    if is_host(rows) and rows.flags.c_contiguous and basis.flags.c_contiguous:
        over_samples(_tiles().subtract, rows.shape[1], rows, weights, basis)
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
    if is_host(rows) and rows.flags.c_contiguous:
        over_samples(_tiles().solve, rows.shape[1], rows, factor, kept[:rank])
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


# Rounding in the Gram matrix is magnified by the weights that build a row from those before it.
# A row is left out if that could swamp what is new in it, so the result is truly orthonormal.
@summing_kernel
def _factor(gram: Floats, lengths: Floats, factor: Floats, kept: Ints) -> int:
    rank, weights = 0, np.empty(len(gram))
    for row in range(len(gram)):
        left = project(gram, factor, kept, rank, row, factor[rank])
        if not left > _NULL * lengths[row]:
            continue
        magnified = gram[row, row]
        for i in range(rank):
            weights[i] = factor[rank, i]
        for i in range(rank - 1, -1, -1):
            weight, line = weights[i] * factor[i, i], factor[i]
            magnified += weight * weight * gram[kept[i], kept[i]]
            for j in range(i):
                weights[j] -= weight * line[j]
        if left > _NULL / 30 * magnified:
            factor[rank, rank], kept[rank] = 1 / np.sqrt(left), row
            rank += 1
    return rank


@summing_kernel
def _add_squares(basis: Floats, out: Floats, start: int, stop: int) -> None:
    total = out[start:stop]
    for i in range(len(basis)):
        row = basis[i, start:stop]
        for n in range(len(row)):
            total[n] += row[n] * row[n]
