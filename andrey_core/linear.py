"""Regression on a few columns of a correlation matrix, for use inside kernels."""

import math

from andrey_core.arrays import Floats, Ints
from andrey_core.jit import inline_kernel

NEGLIGIBLE = 1e-12
"""A column with less than this share of its variance left is determined by its conditions."""


@inline_kernel
def project(
    corr: Floats, factor: Floats, basis: Ints, rank: int, column: int, out: Floats
) -> float:
    """Write a column's coordinates in the factored conditions, and return its variance left."""
    left = corr[column, column]
    for i in range(rank):
        total = corr[basis[i], column]
        for j in range(i):
            total -= factor[i, j] * out[j]
        total *= factor[i, i]
        out[i] = total
        left -= total * total
    return left


@inline_kernel
def factor_conditions(corr: Floats, given: Ints, factor: Floats, basis: Ints) -> int:
    """Cholesky-factor the conditions, leaving out redundant ones, and return their rank.

    `basis` gets the columns that were kept; the diagonal of `factor` holds reciprocals.
    """
    rank = 0
    for column in given:
        left = project(corr, factor, basis, rank, column, factor[rank])
        if left >= NEGLIGIBLE:
            factor[rank, rank] = 1 / math.sqrt(left)
            basis[rank] = column
            rank += 1
    return rank
