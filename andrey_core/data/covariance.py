"""A covariance or correlation matrix and its count of rows, in place of the rows."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.frames import checked_labels, split_columns
from andrey_core.data.matrices import ROUNDING, mirrored, scaled
from andrey_core.data.table import Label, Table
from andrey_core.errors import InputError, listing, require_int

_MOST_ROWS = 2**31 - 1
"""Counts of rows are kept in 32 bits."""


class Covariance(Table):
    """Data for the linear test and score, when only the covariances of the rows are known.

    `matrix` is an array or any data frame of covariances or correlations: whole, or with one
    triangle left as gaps or zeros. Its first column may hold the names. `n_rows` is the size of
    the sample. `labels` names the columns, in order.

    `values` are no samples, but a few made-up rows that have exactly these correlations.
    """

    has_rows = False
    matrix: Floats
    """The matrix as given, with both triangles filled."""

    def __init__(self, matrix: Any, n_rows: int, labels: Iterable[Label] | None = None) -> None:
        n_rows = require_int("n_rows", n_rows, 2, _MOST_ROWS)
        names, square = _read(matrix)
        if labels is not None:
            names = _renamed(names, checked_labels(labels))
        square = mirrored(square)
        factor = _factor(_correlations(square, names), names)
        super().__init__(names, np.hstack((factor, -factor)))
        square.setflags(write=False)
        vars(self).update(n_rows=n_rows, matrix=square)

    def __repr__(self) -> str:
        return f"Covariance({self.n_rows} rows; columns {listing(self.labels)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Covariance, (self.matrix, self.n_rows, self.labels)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the labels, the count of rows and every entry."""
        digest = hashlib.sha256(repr(("covariance", self.labels, self.n_rows)).encode())
        digest.update(self.matrix.tobytes())
        return digest.hexdigest()

    def take(self, columns: Sequence[int] | None = None, rows: Ints | Bools | None = None) -> Table:
        """The covariances of some columns, by position."""
        if rows is not None:
            self.require_rows("Choosing rows")
        at = list(range(self.n_columns) if columns is None else columns)
        return Covariance(self.matrix[np.ix_(at, at)], self.n_rows, self.names(at))


def _read(matrix: Any) -> tuple[tuple[Label, ...], Floats]:
    """The labels and the square of numbers, with its rows in the order of its columns."""
    if isinstance(matrix, Covariance):
        return matrix.labels, matrix.matrix
    if isinstance(matrix, list | tuple) and all(isinstance(row, list | tuple) for row in matrix):
        width = max(map(len, matrix), default=0)  # A lower triangle may be typed without gaps.
        matrix = [[*row, *[None] * (width - len(row))] for row in matrix]
    if isinstance(matrix, Table):
        labels, values, categories = matrix.labels, matrix.values, dict(matrix.categories)
    else:
        labels, values, categories = split_columns(matrix)
    pandas, rows = sys.modules.get("pandas"), None
    if pandas and isinstance(matrix, pandas.DataFrame):
        rows = tuple(matrix.index)
    if text := [labels[column] for column in categories if column]:
        raise InputError(f"A covariance matrix holds numbers, but {listing(text)} holds text.")
    unnamed = labels == tuple(range(len(labels)))
    if categories and not np.isnan(values[0]).any():
        rows = checked_labels(categories[0][int(code)] for code in values[0])
        labels, values = (rows if unnamed else labels[1:]), values[1:]
    if not 0 < len(values) == values.shape[1] or (categories and rows is None):
        raise InputError(
            f"A covariance matrix must be square, but this has {values.shape[1]:,} rows and "
            f"{len(values):,} columns. Leave out means and counts; pass samples as they are."
        )
    if rows is not None and set(rows) == set(labels) and rows != labels:
        place = {label: i for i, label in enumerate(rows)}
        values = values[:, [place[label] for label in labels]]
    elif any(isinstance(a, str) and a != b and a in labels for a, b in zip(rows or (), labels)):
        raise InputError(
            f"The matrix's rows are {listing(rows or ())}, but its columns are {listing(labels)}."
        )
    return labels, values.T


def _renamed(own: tuple[Label, ...], labels: tuple[Label, ...]) -> tuple[Label, ...]:
    if len(labels) != len(own):
        raise InputError(f"There are {len(labels)} labels for a matrix of {len(own)} columns.")
    if own != labels and set(own) == set(labels) and own != tuple(range(len(own))):
        raise InputError(f"The matrix has these labels in another order: {listing(own)}.")
    return labels


def _correlations(matrix: Floats, labels: tuple[Label, ...]) -> Floats:
    def refuse(wrong: Bools, why: str) -> None:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            what = f"{labels[i]!r}" + (f" and {labels[j]!r}" if i != j else " with itself")
            raise InputError(f"The matrix has {matrix[i, j]:g} for {what}, {why}.")

    refuse(~np.isfinite(matrix), "but the diagonal and one whole triangle must hold numbers")
    refuse(np.diag(matrix.diagonal() < 0), "but a variance cannot be negative")
    corr, varies = scaled(matrix), matrix.diagonal() > 0
    # Two triangles that were rounded apart differ by less.
    asymmetric = np.abs(corr - corr.T) > ROUNDING / 5
    refuse(asymmetric, "and another number across the diagonal; it must be symmetric")
    most = np.outer(varies, varies) * (1 + ROUNDING)
    refuse(np.abs(corr) > most, "which with their variances is a correlation beyond 1")
    return (corr + corr.T) / 2


def _factor(corr: Floats, labels: tuple[Label, ...]) -> Floats:
    """`factor @ factor.T` is `corr` or, if rounding made that impossible, the nearest that is."""
    try:
        return np.asarray(np.linalg.cholesky(corr), np.float64)
    except np.linalg.LinAlgError:
        spread, directions = np.linalg.eigh(corr)
    factor = directions * np.sqrt(spread.clip(0))
    factor[corr.diagonal() == 0] = 0
    if np.abs(factor @ factor.T - corr).max() > ROUNDING:
        weights = np.abs(directions[:, 0])
        worst = [labels[i] for i in np.flatnonzero(weights > weights.max() / 3)]
        raise InputError(
            "No sample has these covariances: the matrix is further from positive semi-definite "
            f"than rounding explains, most of all in {listing(worst)}. Look for a wrong entry, "
            "or for entries that were computed on different rows."
        )
    return factor
