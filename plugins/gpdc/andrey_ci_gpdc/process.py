"""Gaussian-process regression with a squared-exponential kernel, on low-rank factors."""

from collections.abc import Sequence

import numpy as np

from andrey_core.data import Floats
from andrey_core.regression import gaussian_factor
from andrey_core.threads import stop_if_interrupted

NOISE_RATIOS = np.geomspace(1e-6, 1e4, 81)
"""The noise's variance over the signal's. The first is the floor that keeps a fit well posed."""
_TOLERANCE = 1e-9
"""The error of a kernel matrix's factor: a thousandth of the least noise."""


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
    return gaussian_factor(points, max_rank, width=length, largest_error=_TOLERANCE)
