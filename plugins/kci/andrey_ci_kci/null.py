"""The statistic of two factored kernel matrices, and its law under independence."""

from typing import NamedTuple

import numpy as np

from andrey_core.data import Floats
from andrey_core.regression import three_cumulant_tail

_LEAST_PRODUCT = 1e-3
"""Of the largest. A smaller product adds under a millionth as much to the second cumulant."""
_MOST_PRODUCTS = 400
"""Their covariance takes time as the square of this, for each row."""
_TILE = 4096
"""Products are formed for this many rows at a time, which bounds their memory at 13 MB."""


class Spectrum(NamedTuple):
    """A kernel matrix as `rows.T @ rows`. The rows are orthogonal, of squared lengths `values`."""

    rows: Floats
    values: Floats
    diagonal: Floats
    expected: Floats | None = None
    """For a column with few values, the diagonal's fitted value given the conditions."""

    @classmethod
    def of(cls, factor: Floats) -> "Spectrum":
        values, vectors = np.linalg.eigh(factor @ factor.T)
        used = values > max(1e-6 * values[-1], 1e-13 * factor.shape[1])
        rows = vectors[:, used].T @ factor
        return cls(rows, values[used], np.einsum("ij,ij->j", rows, rows))

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + 2 * self.diagonal.nbytes


def trace_test(a: Spectrum, b: Spectrum, weights: Floats | None) -> tuple[float, float]:
    """`trace(Ka @ Kb) / rows` and its p-value. `weights` is None if there are no conditions.

    Under independence the trace is a weighted sum of chi-squared variables.
    """
    rows = a.rows.shape[1]
    trace = float(((a.rows @ b.rows.T) ** 2).sum())
    if weights is None:
        sums = [
            float((a.values**k).sum() * ((b.values / (rows - 1)) ** k).sum()) for k in (1, 2, 3)
        ]
    else:
        sums = _product_traces(a, b, weights)
        if a.expected is not None and b.expected is not None and sums[0] > 0:
            # Two rare values that never meet leave no trace in their product's own variance.
            shortfall = max(float(a.expected * b.expected @ weights**2) / sums[0], 1)
            sums = [total * shortfall**k for k, total in enumerate(sums, 1)]
    return trace / rows, three_cumulant_tail(trace, *sums)


def _product_traces(a: Spectrum, b: Spectrum, weights: Floats) -> list[float]:
    """Traces of the first three powers of the covariance of the eigenfunctions' products.

    The first is exact. The others weigh a product by its square and cube, so small ones are left
    out.
    """
    sizes = np.outer(a.values, b.values)
    least = _LEAST_PRODUCT * sizes.max()
    if sizes.size > _MOST_PRODUCTS:
        # The margin keeps equal eigenvalues together, whose eigenvectors are arbitrary.
        cut = np.partition(sizes.ravel(), -_MOST_PRODUCTS)[-_MOST_PRODUCTS] * (1 - 1e-6)
        least = max(least, cut)
    i, j = np.nonzero(sizes >= least)
    covariance = np.zeros((len(i), len(i)))
    for start in range(0, len(weights), _TILE):
        part = slice(start, start + _TILE)
        products = a.rows[i, part]
        products *= (b.rows[:, part] * weights[part])[j]
        covariance += products @ products.T
    first = float(a.diagonal * b.diagonal @ weights**2)
    square = covariance @ covariance.T
    return [first, float(square.trace()), float(np.vdot(square, covariance))]
