"""Polynomial features of the regression stage's residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from andrey_core import Status
from andrey_core.data import Floats, Ints, aligned, namespace, normal_score_table
from andrey_core.jit import plain_kernel
from andrey_core.regression import BATCH, Fit, Fits, over_samples


class Features(NamedTuple):
    rows: Any
    """`[feature, sample]`, with all that the conditions explain removed."""
    polynomial: bool
    """If so the rows are orthonormal and of rising degree; if not, they are indicators."""
    variances: Any
    """For a discrete column, each row's fitted variance at each sample; else None."""
    weights: Any
    moderators: Any

    @property
    def nbytes(self) -> int:
        return int(self.rows.nbytes * (1 + (self.variances is not None)) + self.weights.nbytes)


def features_of(fits: Fits, count: int) -> list[Features | Status]:
    """Up to `count` polynomials of each fit's ranks, or indicators of its categories."""
    counts = [min(count, fit.column.n_values - 1) if fit.discrete else count for fit in fits]
    for i, fit in enumerate(fits):
        if fit.column.categorical or fit.status != Status.EXACT:
            counts[i] = 0
    made = fits.features(_polynomials([fit.ranks for fit in fits], count), counts)
    return [fit.status or _finish(fit, rows) for fit, rows in zip(fits, made)]


def padded(arrays: Sequence[Any]) -> tuple[Any, ...]:
    """A batch as a tuple of `BATCH` arrays, so that a kernel is compiled for one length only."""
    return (*arrays, *[arrays[0]] * (BATCH - len(arrays)))


def _finish(fit: Fit, rows: Any) -> Features | Status:
    basis, variances = fit.basis, None
    if fit.column.categorical:
        # Halfway to equal variances, so that a rare category neither rules nor vanishes.
        rows = fit.column.indicators()
        rows *= (rows.shape[1] * rows.sum(axis=1, keepdims=True)) ** -0.25
        fit.remove(rows)
    if not len(rows):
        return Status.DETERMINED
    if fit.discrete:
        xp, squares = namespace(rows), rows * rows * basis.weights**2
        fit.remove(noise := squares.copy())
        variances = xp.maximum(squares - noise, 0) * xp.sqrt(xp.maximum(1 - basis.leverage, 0))
    return Features(rows, not fit.column.categorical, variances, basis.weights, basis.moderators)


def _polynomials(double_ranks: list[Any], count: int) -> Any:
    """For each column: the normal score, then powers from 2 up of the rank scaled to [-1, 1]."""
    xp, samples = namespace(double_ranks[0]), len(double_ranks[0])
    out = aligned((len(double_ranks), count, samples), xp=xp)
    if xp is np:
        over_samples(_powers, samples, padded(double_ranks), normal_score_table(samples), out)
        return out
    for ranks, rows in zip(double_ranks, out):
        rows[0] = xp.asarray(normal_score_table(samples))[ranks]
        rows[1:] = (ranks / (samples - 1) - 1) ** xp.arange(2, count + 1)[:, None]
    return out


@plain_kernel
def _powers(batch: tuple[Ints, ...], scores: Floats, out: Floats, start: int, stop: int) -> None:
    scale = 1 / (out.shape[2] - 1)
    for column in range(len(out)):
        ranks, rows = batch[column][start:stop], out[column]
        first = rows[0, start:stop]
        for n in range(len(ranks)):
            first[n] = ranks[n] * scale - 1
        for power in range(1, len(rows)):
            before, row = rows[power - 1, start:stop], rows[power, start:stop]
            for n in range(len(ranks)):
                row[n] = before[n] * first[n]
        for n in range(len(ranks)):
            first[n] = scores[np.uintp(ranks[n])]
