"""Tests on the partial correlation of transformed columns."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from andrey_core.arrays import Array, Floats, Ints
from andrey_core.citest.masked import MaskedCorrelations
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Given, Queries, Status
from andrey_core.citest.scores import LinearBIC, Score
from andrey_core.jit import kernel
from andrey_core.linear import NEGLIGIBLE, factor_conditions, project
from andrey_core.seeding import rank_by
from andrey_core.table import Table


class PartialCorrelationTest(CITest):
    """Fisher's z-test on the columns that `transform` returns.

    With r the partial correlation and k the rank of the conditioning set,
    `atanh(r) * sqrt(rows - k - 3)` is taken as standard normal.
    """

    order_free = True
    cheap = True

    def __init__(self, data: Any) -> None:
        super().__init__(data)

    def transform(self, table: Table) -> Table:
        """The columns to correlate. Each must depend on its own values alone, and keep its gaps."""
        return table

    @cached_property
    def transformed(self) -> Table:
        return self.transform(self.table)

    @cached_property
    def correlation(self) -> Floats:
        """The correlation matrix of the transformed columns."""
        columns = self.transformed.summaries.standardized
        matrix = columns @ columns.T
        matrix /= self.table.n_rows
        return matrix

    @cached_property
    def ranks(self) -> Ints:
        # From the correlations, so that a search shares every invariance of the transform.
        strength = np.einsum("ij,ij->i", self.correlation, self.correlation)
        return rank_by([-strength], self.table.labels)

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        return self._run(queries, self.table.n_rows)

    def within_rows(self, table: Table) -> Callable[[Ints, int], Answers] | None:
        transformed = self.transform(table)
        if transformed is not table and transformed is not table.scored:
            return None
        correlations = MaskedCorrelations(table, scored=transformed is not table)

        def answer(columns: Ints, rows: int) -> Answers:
            answers, matrices = Answers.blank(len(columns)), correlations(columns, rows)
            local = Queries.sharing([(0, 1)], range(2, columns.shape[1]))
            query = local.pairs, local.sets, local.starts
            _test_each(matrices, rows, *query, answers.p, answers.status)
            answers.status[np.isnan(matrices).any(axis=(1, 2))] = Status.CONSTANT
            return answers

        return answer

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The partial correlation."""
        answers = self._run(Queries.sharing([(x, y)], given), 0)
        if answers.status[0]:
            raise self._untestable(Status.DETERMINED, x, y, given)
        return float(answers.p[0])

    def score(self, table: Table) -> Score:
        return LinearBIC(self.transformed if table is self.table else self.transform(table))

    def _run(self, queries: Queries, rows: int) -> Answers:
        answers = Answers.blank(len(queries))
        pairs, sets, starts = queries.pairs, queries.sets, queries.starts
        _test_pairs(self.correlation, rows, pairs, sets, starts, answers.p, answers.status)
        return answers


_DETERMINED = int(Status.DETERMINED)


# Each set is factored once, and x is projected on it once for each run of queries that share x.
@kernel
def _test_pairs(
    corr: Floats, rows: int, pairs: Ints, sets: Ints, starts: Ints, out: Floats, status: Array
) -> None:
    """Write each query's p-value or, if `rows` is 0, its partial correlation."""
    size = sets.shape[1]
    factor, basis = np.empty((size, size)), np.empty(size, np.int32)
    on_x, on_y = np.empty(size), np.empty(size)
    for group in range(len(sets)):
        rank = factor_conditions(corr, sets[group], factor, basis)
        scale = math.sqrt(max(rows - rank - 3, 0) / 8)
        x, left_x = -1, 0.0
        for query in range(starts[group], starts[group + 1]):
            if pairs[query, 0] != x:
                x = pairs[query, 0]
                left_x = project(corr, factor, basis, rank, x, on_x)
            y = pairs[query, 1]
            left_y = project(corr, factor, basis, rank, y, on_y)
            if left_x < NEGLIGIBLE or left_y < NEGLIGIBLE:
                status[query] = _DETERMINED
                continue
            covariance = corr[x, y]
            for i in range(rank):
                covariance -= on_x[i] * on_y[i]
            spread = math.sqrt(left_x * left_y)
            shared = min(abs(covariance), spread)
            if rows:
                out[query] = math.erfc(scale * math.log((spread + shared) / (spread - shared)))
            else:
                out[query] = math.copysign(shared / spread, covariance)


@kernel
def _test_each(
    matrices: Floats, rows: int, pairs: Ints, sets: Ints, starts: Ints, out: Floats, status: Array
) -> None:
    for i in range(len(matrices)):
        _test_pairs(matrices[i], rows, pairs, sets, starts, out[i : i + 1], status[i : i + 1])
