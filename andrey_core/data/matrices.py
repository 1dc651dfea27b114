"""Recognising a covariance or correlation matrix, whole or printed as one triangle."""

from itertools import product

import numpy as np

from andrey_core.data.arrays import Floats

ROUNDING = 0.01
"""How far a correlation may be off in a matrix that was printed to two decimals."""
_MARGIN = 4
"""A printed matrix may have this many more rows or columns: names, means, deviations, counts."""


def mirrored(square: Floats) -> Floats:
    """The matrix, with a triangle that holds only gaps or zeros filled from the other."""
    for own in (square, square.T):
        if not np.triu(np.nan_to_num(own), 1).any() and not np.isnan(np.tril(own, -1)).any():
            return np.tril(own) + np.tril(own, -1).T
    return np.where(np.isnan(square), square.T, square)


def scaled(covariance: Floats) -> Floats:
    """Each entry over the deviations of its two variables. A variance of 0 is left alone."""
    spread = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    return covariance / spread / spread[:, None]


def holds_covariances(values: Floats) -> bool:
    """Whether the cells, but for a margin, are such a matrix. Samples have no such symmetry."""
    columns, rows = values.shape
    if abs(columns - rows) > _MARGIN:
        return False
    # Beside a margin, a block of under four variables could be symmetric by chance.
    if (size := min(columns, rows)) < (2 if 0 <= columns - rows <= 1 else 4):
        return False
    corners = product(range(columns - size + 1), range(rows - size + 1))
    return any(_is_covariance(values[i : i + size, j : j + size]) for i, j in corners)


def _is_covariance(square: Floats) -> bool:
    # A corner settles it for nearly every table of samples.
    if len(square) > 16 and not _is_symmetric(mirrored(square[:16, :16])):
        return False
    matrix = mirrored(square)
    if np.isnan(matrix.diagonal()).all():  # Papers leave out the diagonal of correlations.
        np.fill_diagonal(matrix, 1)
    variances = matrix.diagonal()
    if not (np.isfinite(matrix).all() and (variances >= 0).all() and _is_symmetric(matrix)):
        return False
    sizes = np.abs(scaled(matrix)[np.triu_indices(len(matrix), 1)])
    # A few small whole numbers can be symmetric by chance, and zeros and ones are indicators.
    if not (matrix % 1).any() and (len(matrix) < 4 or matrix.max() <= 1):
        return False
    return bool(sizes.max() <= 1 + ROUNDING and sizes.min() < 1 - 1e-9)


def _is_symmetric(matrix: Floats) -> bool:
    # Computing in single precision leaves the two triangles about 1e-7 apart.
    return bool(np.allclose(matrix, matrix.T, rtol=1e-3, atol=0, equal_nan=True))
