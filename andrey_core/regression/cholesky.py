"""A low-rank factor of a Gaussian kernel matrix, which is never formed."""

import math

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.jit import summing_kernel


def gaussian_factor(
    points: Floats,
    max_rank: int,
    *,
    width: float = 1.0,
    mean_error: float = 0.0,
    largest_error: float = 1e-14,
) -> Floats:
    """`F[rank, row]`, with `F.T @ F` near `exp(-|a - b|^2 / (2 width^2))`.

    `points` is `[coordinate, row]`. This is Cholesky's method with pivoting. It stops once the
    error on the diagonal, which bounds the error elsewhere, is below `mean_error` on average or
    about `largest_error` everywhere.
    """
    # Many rows tie for the next pivot. A preference that depends on a row's place in space alone
    # settles that in the same way for any order of the rows, and under rounding.
    preference = 1 + 0.05 * np.sin(7 * np.sqrt(np.arange(2, len(points) + 2)) @ points + 1)
    factor = np.empty((min(max_rank, points.shape[1]), points.shape[1]))
    return factor[: _pivot(points / width, preference, mean_error, largest_error, factor)]


# A row of `factor` runs over the samples, so every inner loop is contiguous.
@summing_kernel
def _pivot(
    points: Floats, preference: Floats, mean_error: float, largest_error: float, factor: Floats
) -> int:
    rows = points.shape[1]
    left = np.ones(rows)
    for rank in range(len(factor)):
        pivot, best, total = 0, 0.0, 0.0
        for i in range(rows):
            total += left[i]
            if left[i] * preference[i] > best:
                pivot, best = i, left[i] * preference[i]
        if total < mean_error * rows or best < largest_error:
            return rank
        new = factor[rank]
        for i in range(rows):
            new[i] = 0.0
        for k in range(len(points)):
            coordinate, centre = points[k], points[k, pivot]
            for i in range(rows):
                new[i] += (coordinate[i] - centre) ** 2
        for i in range(rows):
            new[i] = math.exp(-0.5 * min(new[i], 200.0))
        for k in range(rank):
            earlier, weight = factor[k], factor[k, pivot]
            for i in range(rows):
                new[i] -= weight * earlier[i]
        scale = 1 / math.sqrt(left[pivot])
        for i in range(rows):
            new[i] *= scale
            left[i] -= new[i] * new[i]
    return len(factor)
