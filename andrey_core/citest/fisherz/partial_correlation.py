"""Tests on the partial correlation of transformed columns."""

import math
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.fisherz.branch_and_bound import seek
from andrey_core.citest.fisherz.masked import MaskedCorrelations
from andrey_core.citest.queries import Answers, Given, Queries, Status
from andrey_core.citest.speedups import OnCompleteRows, Speedups
from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.data.canonical import rank_by
from andrey_core.data.linear import NEGLIGIBLE, factor_conditions, project
from andrey_core.data.table import Table
from andrey_core.jit import inline_kernel, kernel, summing_kernel, unsigned
from andrey_core.scores.bic import LinearBIC
from andrey_core.scores.contract import Score

_TILE = 256
_NEARLY_ONE = 1 - 2.0**-53
_PERFECT = math.atanh(_NEARLY_ONE) - 0.1
_FARTHEST = 26.5
"""A tail past this z would underflow, and is 0, as is that of a perfect correlation."""


class PartialCorrelationTest(CITest):
    """Fisher's z-test on the columns that `transform` returns.

    With r the partial correlation and k the rank of the conditioning set,
    `atanh(r) * sqrt(rows - k - 3)` is taken as standard normal.
    """

    order_free = True
    cheap = True

    def _check_table(self) -> None:
        # Untransformed columns count only through their correlations.
        if self.table.has_rows or type(self).transform is not PartialCorrelationTest.transform:
            super()._check_table()

    def transform(self, table: Table) -> Table:
        """The columns to correlate. Each must depend on its own values alone, and keep its gaps."""
        return table

    @cached_property
    def transformed(self) -> Table:
        return self.transform(self.table)

    @cached_property
    def correlation(self) -> Floats:
        """The correlation matrix of the transformed columns."""
        return self.transformed.correlation

    @cached_property
    def ranks(self) -> Ints:
        # From the correlations, so that a search shares every invariance of the transform.
        strengths = np.vecdot(self.correlation, self.correlation).tolist()
        return rank_by([[-strength for strength in strengths]], self.table.labels)

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        return _tested(*self._partials(queries))

    def speedups(self) -> Speedups:
        return Speedups(
            self._on_complete_rows, lambda *task: seek(self.correlation, self.table.n_rows, *task)
        )

    def _on_complete_rows(self, table: Table) -> OnCompleteRows | None:
        transformed = self.transform(table)
        if transformed is not table and transformed is not table.scored:
            return None
        correlations = MaskedCorrelations(table, scored=transformed is not table)

        def answer(columns: Ints, rows: Ints) -> Answers:
            status, matrices = np.zeros(len(columns), np.uint8), correlations(columns, rows)
            local = Queries.sharing([(0, 1)], range(2, columns.shape[1]))
            out = np.empty(len(columns)), status, np.empty(len(columns), np.int32)
            _correlate_each(
                matrices, rows.astype(np.int64), local.pairs, local.sets, local.starts, out
            )
            status[np.isnan(matrices).any(axis=(1, 2))] = Status.CONSTANT
            return _tested(*out)

        return answer

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The partial correlation."""
        partial, status, _ = self._partials(Queries.sharing([(x, y)], given))
        if status[0]:
            raise Asker(self).untestable(Status.DETERMINED, (x, y, *given))
        return float(partial[0])

    def score(self, table: Table) -> Score:
        return LinearBIC(self.transformed if table is self.table else self.transform(table))

    def _partials(self, queries: Queries) -> tuple[Floats, Array, Ints]:
        rows = self.table.n_rows
        return _partials(self.correlation, rows, queries.pairs, queries.sets, queries.starts)


def _partials(
    correlation: Floats, rows: int, pairs: Ints, sets: Ints, starts: Ints
) -> tuple[Floats, Array, Ints]:
    """Each query's partial correlation, its status, and the rows less the rank of its set."""
    count = len(pairs)
    out = np.empty(count), np.empty(count, np.uint8), np.empty(count, np.int32)
    _correlate(correlation, rows, pairs, sets, starts, out)
    return out


@inline_kernel
def _scaled(z: float, free_rows: int) -> float:
    """The argument of erfc for the two-sided tail of Fisher's z, up to `_FARTHEST`."""
    size = abs(z) * math.sqrt((free_rows - 3) / 2)
    return size if size < _FARTHEST and abs(z) < _PERFECT else _FARTHEST


def _tested(partial: Floats, status: Array, free_rows: Ints) -> Answers:
    """The tails of many queries, as `erfcx(z) * exp(-z**2)`.

    erfc itself would take most of a large search, as it is computed one value at a time.
    """
    z, p = np.arctanh(partial, partial), np.empty(len(partial))
    _scaled_tails(z, free_rows, _erfcx_series(), p)
    p *= np.exp(z, z)
    return Answers(p, status)


@cache
def _erfcx_series() -> Floats:
    """erfcx as a polynomial in `(4 - z) / (4 + z)`, good to 1e-12; the highest power is first."""
    series = chebyshev.chebinterpolate(lambda t: erfcx(4 * (1 - t) / (1 + t)) / (1 + t), 19)
    return chebyshev.cheb2poly(series)[::-1].reshape(-1, 4).copy()


# Horner's rule takes four coefficients to a pass over a tile, so that the passes vectorize.
@summing_kernel
def _scaled_tails(z: Floats, free_rows: Ints, series: Floats, out: Floats) -> None:
    t = np.empty(_TILE)
    for low in range(0, len(z), _TILE):
        own, free, total = z[low : low + _TILE], free_rows[low:], out[low:]
        for i in range(len(own)):
            size = _scaled(own[i], free[i])
            t[i], own[i], total[i] = (4 - size) / (4 + size), -size * size, 0.0
        for j in range(len(series)):
            a, b, c, d = series[j, 0], series[j, 1], series[j, 2], series[j, 3]
            for i in range(len(own)):
                total[i] = (((total[i] * t[i] + a) * t[i] + b) * t[i] + c) * t[i] + d
        for i in range(len(own)):
            total[i] = min(total[i] * (1 + t[i]), 1.0) if own[i] > -(_FARTHEST**2) else 0.0


_DETERMINED = int(Status.DETERMINED)


# Each set is factored once, and x is projected on it once for each run of queries that share x.
@kernel
def _correlate(
    corr: Floats, rows: int, pairs: Ints, sets: Ints, starts: Ints, out: tuple[Array, ...]
) -> None:
    partial, status, free_rows = out
    size = sets.shape[1]
    factor, basis = np.empty((size, size)), np.empty(size, np.int32)
    on_x, on_y = np.empty(size), np.empty(size)
    for group in range(len(sets)):
        rank = factor_conditions(corr, sets[group], factor, basis)
        x, left_x = unsigned(len(corr)), 0.0
        for query in range(unsigned(starts[group]), unsigned(starts[group + 1])):
            if unsigned(pairs[query, 0]) != x:
                x = unsigned(pairs[query, 0])
                left_x = project(corr, factor, basis, rank, x, on_x)
            y, free_rows[query] = unsigned(pairs[query, 1]), rows - rank
            left_y = project(corr, factor, basis, rank, y, on_y)
            if left_x < NEGLIGIBLE or left_y < NEGLIGIBLE:
                status[query], partial[query] = _DETERMINED, 0.0
                continue
            covariance = corr[x, y]
            for i in range(rank):
                covariance -= on_x[i] * on_y[i]
            r = covariance / math.sqrt(left_x * left_y)
            status[query], partial[query] = 0, max(-_NEARLY_ONE, min(r, _NEARLY_ONE))


@kernel
def _correlate_each(
    matrices: Floats, rows: Ints, pairs: Ints, sets: Ints, starts: Ints, out: tuple[Array, ...]
) -> None:
    for i in range(len(matrices)):
        _correlate(matrices[i], rows[i], pairs, sets, starts, (out[0][i:], out[1][i:], out[2][i:]))
