"""A low-rank factor of a Gaussian kernel matrix, which is never formed."""

import math

import numpy as np

from andrey_core import summing_kernel
from andrey_core.data.arrays import Floats


def gaussian_factor(points: Floats, tolerance: float, max_rank: int) -> Floats:
    """`F[rank, row]`, with `F.T @ F` near `exp(-|a - b|^2 / 2)` over `points[coordinate, row]`.

    This is Cholesky's method with pivoting. It stops once the mean error on the diagonal, which
    bounds the error elsewhere, is below `tolerance`.
    """
    # Many rows tie for the next pivot. A preference that depends on a row's place in space alone
    # settles that in the same way for any order of the rows, and under rounding.
    preference = 1 + 0.05 * np.sin(7 * np.sqrt(np.arange(2, len(points) + 2)) @ points + 1)
    factor = np.empty((min(max_rank, points.shape[1]), points.shape[1]))
    return factor[: _pivot(points, preference, tolerance, factor)]


# A row of `factor` runs over the samples, so every inner loop is contiguous. Earlier rows are
# subtracted four at a time, which quarters the stores.
@summing_kernel
def _pivot(points: Floats, preference: Floats, tolerance: float, factor: Floats) -> int:
    rows = points.shape[1]
    left = np.ones(rows)
    for rank in range(len(factor)):
        pivot, best, total = 0, 0.0, 0.0
        for i in range(rows):
            total += left[i]
            if left[i] * preference[i] > best:
                pivot, best = i, left[i] * preference[i]
        if total < tolerance * rows:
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
        for k in range(0, rank - 3, 4):
            f0, f1, f2, f3 = factor[k], factor[k + 1], factor[k + 2], factor[k + 3]
            w0, w1, w2, w3 = f0[pivot], f1[pivot], f2[pivot], f3[pivot]
            for i in range(rows):
                new[i] -= w0 * f0[i] + w1 * f1[i] + w2 * f2[i] + w3 * f3[i]
        for k in range(rank - rank % 4, rank):
            f0, w0 = factor[k], factor[k, pivot]
            for i in range(rows):
                new[i] -= w0 * f0[i]
        scale = 1 / math.sqrt(left[pivot])
        for i in range(rows):
            new[i] *= scale
            left[i] -= new[i] * new[i]
    return len(factor)
