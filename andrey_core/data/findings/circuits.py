"""The minimal sets of columns on which a symmetric matrix is not positive definite.

The matrix is a correlation matrix less the variance that rounding explains, so each such set is a
linear relation that holds to within rounding: a circuit, in the terms of matroids.
"""

from bisect import bisect_left
from itertools import permutations

import numpy as np
import scipy  # It loads `linalg` on first use, which keeps importing the core quick.

from andrey_core.data.arrays import Floats, Ints

_DOUBTFUL = 50
"""Of a longer relation, only this many of the lightest columns are tried for being idle."""
_MOST_EXCHANGES = 3000
"""Enough for dozens of nested totals. A table of low rank would otherwise take minutes."""
_SAME_RATIO = 0.05
"""Weights that were fitted to rounded values agree to about this share."""


def is_definite(matrix: Floats) -> bool:
    """Whether the matrix has no circuit."""
    return bool(scipy.linalg.lapack.dpotrf(matrix.T, lower=True, clean=False)[1] == 0)


def circuits(matrix: Floats) -> list[Ints]:
    """Short circuits, from which all the others follow."""
    basis, rest = _split(matrix)
    if not len(rest):
        return []
    fitted = np.linalg.solve(matrix[np.ix_(basis, basis)], matrix[np.ix_(basis, rest)])
    found = [
        _minimal(matrix, np.append(column, basis[np.argsort(-np.abs(own), kind="stable")]))
        for column, own in zip(rest, fitted.T)
    ]
    return _shortened(matrix, found)


def weights(matrix: Floats, circuit: Ints) -> Floats:
    """The weights, of length 1, under which the circuit's columns add up to nothing."""
    return np.asarray(np.linalg.eigh(matrix[np.ix_(circuit, circuit)])[1][:, 0])


def _split(matrix: Floats) -> tuple[Ints, Ints]:
    """The columns that earlier ones do not determine, and the rest."""
    dependent, start, left = np.zeros(len(matrix), bool), 0, matrix
    while len(left) and (end := scipy.linalg.lapack.dpotrf(left, lower=True)[1]):
        dependent[start + end - 1], start = True, start + end
        # Go on with what the columns so far leave of the later ones.
        factor = scipy.linalg.lapack.dpotrf(left[: end - 1, : end - 1], lower=True)[0]
        taken = scipy.linalg.solve_triangular(factor, left[: end - 1, end:], lower=True)
        left = left[end:, end:] - taken.T @ taken
    return np.flatnonzero(~dependent), np.flatnonzero(dependent)


def _holds(matrix: Floats, columns: Ints) -> bool:
    return not is_definite(matrix[np.ix_(columns, columns)])


def _minimal(matrix: Floats, columns: Ints) -> Ints:
    """A circuit among `columns`, which are listed from the heaviest."""
    size = 2
    while size < len(columns) and not _holds(matrix, columns[:size]):
        size *= 2
    sizes = range(min(size, len(columns)))
    columns = columns[: bisect_left(sizes, True, 2, key=lambda n: _holds(matrix, columns[:n]))]
    for column in columns[-2::-1][:_DOUBTFUL]:
        if _holds(matrix, fewer := columns[columns != column]):
            columns = fewer
    return np.sort(columns)


def _shortened(matrix: Floats, found: list[Ints]) -> list[Ints]:
    """Put subtotals in place of their parts, for as long as that shortens a circuit."""
    terms = [dict(zip(own.tolist(), weights(matrix, own).tolist())) for own in found]
    budget, changed = _MOST_EXCHANGES, True
    while changed:
        changed = False
        for i, j in permutations(range(len(found)), 2):
            long, other = terms[i], terms[j]
            if 2 * len(shared := sorted(long.keys() & other.keys())) <= len(other):
                continue
            if (budget := budget - 1) < 0:
                return found
            ratios = np.array([long[column] / other[column] for column in shared])
            alike = np.abs(ratios / ratios[:, None] - 1) < _SAME_RATIO
            cancelled = np.array(shared)[alike[alike.sum(axis=1).argmax()]]
            columns = np.setdiff1d([*long, *other], cancelled)
            if 1 < len(columns) < len(long) and _holds(matrix, columns):
                heaviest = np.argsort(-np.abs(weights(matrix, columns)), kind="stable")
                found[i], changed = _minimal(matrix, columns[heaviest]), True
                terms[i] = dict(zip(found[i].tolist(), weights(matrix, found[i]).tolist()))
    return found
