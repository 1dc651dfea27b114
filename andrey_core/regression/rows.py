"""Linear algebra on a few long rows, `[feature, sample]`, on the CPU or through CuPy.

Sums are split at places that depend on the length alone, so threads do not change a result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from andrey_core.data.arrays import Floats, Ints, is_host, namespace, on_host
from andrey_core.data.linear import project
from andrey_core.jit import signed, summing_kernel
from andrey_core.threads import thread_map

R = TypeVar("R")
LONG = 1 << 15
"""Past this many samples, work on a row is shared between threads."""
BATCH = 8
"""Short rows go to a kernel up to this many at a time, so threads seldom pass the GIL."""
_SPAN = 16 * 504
"""The samples in one task of a thread: a whole number of `tiles.TILE`."""
_NULL = 1e-9
"""A row with less than this share of its squared length left adds nothing to a basis."""
_EXACT_ENOUGH = 2000
"""A magnification of rounding that leaves a row good to twelve digits."""


class Unstored(ABC):
    """Rows that are made when they are needed. `inner` and `subtract` take them as a basis."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def coordinates(self, rows: Floats) -> Floats:
        """`rows @ self.T`."""

    @abstractmethod
    def subtract_from(self, rows: Floats, weights: Floats) -> None:
        """`rows -= weights @ self`."""


@cache
def _tiles() -> Any:
    """The module of CPU kernels, which imports Numba."""
    from andrey_core.regression import tiles

    return tiles


def over_samples(function: Callable[..., R], samples: int, *args: Any) -> list[R]:
    """`function(*args, start, stop)` for each span of the samples, on the usable threads."""
    if samples <= LONG:
        return [function(*args, 0, samples)]
    starts = range(0, samples, _SPAN)
    return thread_map(lambda start: function(*args, start, min(start + _SPAN, samples)), starts)


def is_contiguous(*arrays: Any) -> bool:
    """Whether the CPU's kernels can take these."""
    return all(is_host(array) and array.flags.c_contiguous for array in arrays)


def inner(a: Any, b: Any) -> Floats:
    """`a @ b.T`, on the host."""
    if isinstance(b, Unstored):
        return b.coordinates(a)
    if not is_contiguous(a, b):
        return on_host(a @ b.T)
    first, *rest = over_samples(_tiles().inner, a.shape[1], a, b)
    return sum(rest, first)


def dot(a: Any, b: Any) -> float:
    """`a @ b` of two rows. BLAS would wake threads of its own, which then spin against ours."""
    return float(namespace(a).einsum("i,i", a, b))


def subtract(rows: Any, weights: Floats, basis: Any) -> None:
    """`rows -= weights @ basis`."""
    if isinstance(basis, Unstored):
        basis.subtract_from(rows, weights)
    elif is_contiguous(rows, basis):
        over_samples(_tiles().subtract, rows.shape[1], rows, weights, basis)
    else:
        rows -= namespace(rows).asarray(weights) @ basis


def copy_row(row: Any, out: Any) -> None:
    out[:] = row


def multiply(rows: Any, by: Any, out: Any) -> None:
    """`out[:] = rows * by`."""
    namespace(rows).multiply(rows, by, out=out)


def solve(rows: Any, factor: Floats, kept: Ints) -> None:
    """Forward substitution on the rows `kept`, into the first rows; the diagonal is inverted."""
    if is_contiguous(rows):
        over_samples(_tiles().solve, rows.shape[1], rows, factor, kept)
    else:
        rows[: len(kept)] = namespace(rows).asarray(mixing(factor, kept)) @ rows


def mixing(factor: Floats, kept: Ints) -> Floats:
    """The matrix by which `solve` multiplies the rows."""
    rank = len(kept)
    lower = np.tril(factor[:rank, :rank], -1) + np.diag(1 / factor.diagonal()[:rank])
    weights = np.zeros((rank, len(factor)))
    weights[:, kept] = np.linalg.inv(lower)
    return weights


def add_squares(rows: Any, total: Any) -> None:
    """`total += (rows**2).sum(axis=0)`; of an orthonormal basis, that is the leverage."""
    if is_host(rows):
        over_samples(_tiles().add_squares, len(total), rows, total)
    else:
        total += (rows * rows).sum(axis=0)


def remove(rows: Any, basis: Any) -> None:
    """Replace `rows` by their residuals on an orthonormal `basis`."""
    if len(basis):
        subtract(rows, inner(rows, basis), basis)


def orthonormalize(rows: Any, length: float) -> Any:
    """Gram-Schmidt in place. Returns the rows that are left, which come first.

    A row is dropped if next to nothing of its squared length, or of `length` if that is more,
    is new.
    """
    factor, kept, _ = factor_gram(inner(rows, rows), length)
    solve(rows, factor, kept)
    return rows[: len(kept)]


def orthonormal_basis(rows: Any) -> Any:
    """`orthonormalize`, and a second time if the first `is_ill_conditioned`."""
    factor, kept, magnifications = factor_gram(inner(rows, rows), 0.0)
    solve(rows, factor, kept)
    rows = rows[: len(kept)]
    if not is_ill_conditioned(magnifications.max(), rows.shape[1]):
        return rows
    # Most rows are exact to the last few digits already. The others are swapped to the end.
    again = magnifications > _EXACT_ENOUGH
    exact = len(rows) - int(np.count_nonzero(again))
    for a, b in zip(again[:exact].nonzero()[0].tolist(), (~again[exact:]).nonzero()[0].tolist()):
        rows[a], rows[exact + b] = rows[exact + b], rows[a].copy()
    remove(rows[exact:], rows[:exact])
    return rows[: exact + len(orthonormalize(rows[exact:], 0.0))]


def is_ill_conditioned(magnification: float, samples: int) -> bool:
    """Whether a basis is so far from orthonormal that rounding would show in a p-value.

    It shows by swapping the ranks of residuals. With more samples each swap matters less.
    """
    return magnification > max(5e6, samples**2 / 17)


# Rounding in the Gram matrix is magnified by the weights that build a row from those before it.
# A row is left out if that could swamp what is new in it, so the result is truly orthonormal.
@summing_kernel
def factor_gram(gram: Floats, length: float) -> tuple[Floats, Ints, Floats]:
    """The Cholesky factor of the rows that add something, their places and magnifications."""
    factor, kept = np.empty(gram.shape), np.empty(len(gram), np.int32)
    rank, weights, magnifications = signed(0), np.empty(len(gram)), np.empty(len(gram))
    for row in range(len(gram)):
        left = project(gram, factor, kept, rank, row, factor[rank])
        if not left > _NULL * max(length, gram[row, row]):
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
            magnifications[rank] = magnified / left
            rank += 1
    return factor, kept[:rank], magnifications[:rank]
