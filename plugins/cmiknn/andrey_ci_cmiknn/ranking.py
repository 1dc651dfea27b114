"""The ranks that a query works on: of the columns, or of their residuals."""

import zlib
from functools import cached_property
from typing import Any

import numpy as np

from andrey_ci_cmiknn.layout import rank_type
from andrey_core import ByteCache, CITest, Given, RegressionStage, Status, Table
from andrey_core.citest.outliers import inliers
from andrey_core.data import Floats, Ints, normal_score_table, order_and_ranks
from andrey_core.regression import inner, is_linear_function, subtract

_CROWDED = 0.065
"""A basis with more functions than this share of the rows leaves residuals crowded together."""


class Ranking:
    """Ranks from 0, with ties in each column's own random order."""

    def __init__(self, test: CITest) -> None:
        self._test, self._rows = test, test.table.n_rows
        self._kept: ByteCache[Ints] = ByteCache()

    def plain(self, column: int) -> Ints:
        return self._kept.get(column, lambda: self._rank(self._test.ordered.values[column], column))

    def given(self, column: int, given: Given, residualize: bool) -> Ints | Status:
        """The ranks to test given these conditions, or why there are none."""
        if not residualize:
            determined = is_linear_function(self._test.columns, column, given)
            if determined and (rest := inliers(self._test.table, [column, *given])):
                conditions = tuple(range(1, rest.n_columns))
                determined = is_linear_function(rest.summaries.standardized, 0, conditions)
            return Status.DETERMINED if determined else self.plain(column)
        if (ranks := self._kept.find((column, given))) is None:
            stage, untied = self._stage
            scores = stage.residual_scores(column, given)
            if column in untied and not isinstance(scores, Status):
                scores = stage.residual_scores(untied[column], given)
            if isinstance(scores, Status):
                return scores
            ranks = self._rank(self._evened(scores, stage.basis(given).span, column, given), column)
            self._kept.keep((column, given), ranks)
        return ranks

    @cached_property
    def _stage(self) -> tuple[RegressionStage, dict[int, int]]:
        """The stage, and where it holds each tied column again with its ties broken.

        Breaking ties at random keeps an independence, and makes the residual safe to rank.
        """
        table = self._test.ordered
        repeats = (np.diff(np.sort(table.values)) == 0).sum(axis=1)
        tied = np.flatnonzero(repeats > self._rows // 20).tolist()
        if tied:
            untied = [normal_score_table(self._rows)[::2][self.plain(column)] for column in tied]
            values = np.vstack((table.values, *untied))
            table = Table(tuple(range(len(values))), values)
        first = self._test.table.n_columns
        return RegressionStage(table), {column: first + i for i, column in enumerate(tied)}

    def _evened(self, scores: Floats, basis: Any, column: int, given: Given) -> Floats:
        """The scores made more like their shuffles, by steps that involve no other column."""
        size = np.abs(scores)
        relative = (size / size.mean() - 1)[None]
        weights = inner(relative, basis)
        explained, share = float(np.sum(weights**2)), len(basis) / self._rows
        chance = (relative.var() * self._rows - explained) * share / (1 - share)
        if explained > chance:  # The spread changes with the conditions.
            spread = np.ones_like(relative)
            subtract(spread, (chance / explained - 1) * weights, basis)
            scores = scores / np.maximum(spread[0], 0.25)
        if share > _CROWDED:
            # Two residuals confined to the same few directions look alike, so noise fills the rest.
            noise = self._test.rng("refill", column, *given).standard_normal((1, self._rows))
            scale = min(1, share / _CROWDED - 1) * scores.std() / (1 - share) ** 0.5
            scores = scores.copy()
            subtract(scores[None], -scale * inner(noise, basis), basis)
        return scores

    def _rank(self, values: Floats, column: int) -> Ints:
        order, shared = order_and_ranks(values)
        if not np.diff(values[order]).all():
            # Keyed by the pattern of ties too. Else one seed would give nearly constant columns
            # the same ranks, and so the same chance dependence, in every table of this length.
            pattern = zlib.crc32(shared.astype("<i4").data)
            shuffle = self._test.rng(f"ties {pattern}", column).permutation(self._rows)
            order = shuffle[np.argsort(values[shuffle], kind="stable")]
        ranks = np.empty(self._rows, rank_type(self._rows))
        ranks[order] = np.arange(self._rows)
        return ranks
