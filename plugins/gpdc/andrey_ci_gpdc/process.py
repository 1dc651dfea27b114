"""Gaussian-process regression with a squared-exponential kernel, on low-rank factors."""

import math
from collections.abc import Sequence

import numpy as np

from andrey_core import summing_kernel
from andrey_core.data.arrays import Floats
from andrey_core.threads import stop_if_interrupted

NOISE_RATIOS = np.geomspace(1e-6, 1e4, 81)
"""The noise's variance over the signal's. The first is the floor that keeps a fit well posed."""
_TOLERANCE = 1e-9


class Process:
    """Fits any response on one set of points, by the greatest marginal likelihood.

    Each kernel is decomposed once, after which a likelihood costs a sum over its eigenvalues.
    The mean is any combination of the orthonormal `basis`, and is integrated out.
    """

    def __init__(self, factors: Sequence[Floats], basis: Floats) -> None:
        self._basis = basis
        self._kernels = []
        for factor in factors:
            stop_if_interrupted()
            factor = factor - (factor @ basis.T) @ basis
            values, vectors = np.linalg.eigh(factor @ factor.T)
            self._kernels.append((factor, vectors, np.maximum(values, 0)))
        self.nbytes = basis.nbytes + sum(f.nbytes + v.nbytes for f, v, _ in self._kernels)

    def residual(self, response: Floats) -> tuple[Floats, float]:
        """The response less its posterior mean, and the degrees of freedom that the kernel took."""
        response = response - (self._basis @ response) @ self._basis
        total, freedom = response @ response, len(response) - len(self._basis)
        fits = []
        for factor, vectors, values in self._kernels:
            along = (factor @ response) @ vectors
            spread = values + NOISE_RATIOS[:, None]
            left = np.maximum(total - (along**2 / spread).sum(axis=1), 1e-14 * total + 1e-300)
            # Twice the negative log likelihood, at the best overall variance.
            cost = freedom * np.log(left) + np.log(spread / NOISE_RATIOS[:, None]).sum(axis=1)
            best = cost.argmin()
            fits.append(
                (cost[best], factor, vectors @ (along / spread[best]), values / spread[best])
            )
        _, factor, weights, shares = min(fits, key=lambda fit: fit[0])
        return response - weights @ factor, float(shares.sum())


def kernel_factor(points: Floats, length: float, max_rank: int) -> Floats:
    """`F[rank, row]`, with `F.T @ F` near the kernel matrix of `points[coordinate, row]`."""
    # Many rows tie for the next pivot. A preference that depends on a row's place in space alone
    # settles that in the same way for any order of the rows, and under rounding.
    preference = 1 + 0.05 * np.sin(7 * np.sqrt(np.arange(2, len(points) + 2)) @ points + 1)
    factor = np.empty((min(max_rank, points.shape[1]), points.shape[1]))
    return factor[: _cholesky(points / length, preference, factor)]


# Cholesky's method with pivoting, which reads one row of the kernel matrix at each step. A row of
# `factor` runs over the samples, so every inner loop is contiguous.
@summing_kernel
def _cholesky(points: Floats, preference: Floats, factor: Floats) -> int:
    rows = points.shape[1]
    left = np.ones(rows)
    for rank in range(len(factor)):
        pivot, best = 0, 0.0
        for i in range(rows):
            if left[i] * preference[i] > best:
                pivot, best = i, left[i] * preference[i]
        if best < _TOLERANCE:
            return rank
        new = factor[rank]
        for i in range(rows):
            distance = 0.0
            for k in range(len(points)):
                distance += (points[k, i] - points[k, pivot]) ** 2
            new[i] = math.exp(-0.5 * min(distance, 200.0))
        for k in range(rank):
            earlier, weight = factor[k], factor[k, pivot]
            for i in range(rows):
                new[i] -= weight * earlier[i]
        scale = 1 / math.sqrt(left[pivot])
        for i in range(rows):
            new[i] *= scale
            left[i] -= new[i] * new[i]
    return len(factor)
