"""The test: its options and checks."""

from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from andrey_core import (
    Answers,
    CITest,
    Given,
    InputError,
    RegressionStage,
    Status,
    Table,
    tie_ranks,
)
from andrey_core.citest.outliers import on_inliers
from andrey_core.data import Ints, rank_by
from andrey_core.errors import require_flag, require_int

if TYPE_CHECKING:
    from andrey_ci_cmiknn.engine import Engine


class CMIknn(CITest):
    """The conditional mutual information test of Runge (2018).

    It estimates the information from nearest neighbours in the ranks, and compares it with
    copies in which x is shuffled among rows that are close in the conditions.

    Args:
        data: A 2-D array or any data frame.
        k_cmi: Neighbours of the estimator: a fraction of the rows, or a count as an int.
        k_perm: Neighbours in the conditions among which x is shuffled.
        n_permutations: Shuffled copies. The p-value is a multiple of `1 / (n_permutations + 1)`.
        seed: Seeds the order of ties and the shuffles; None uses `ANDREY_SEED`, or 0.
        residualize: Test the residuals of the core's regression stage, which holds the level.
            False is the published method. `statistic` is the same either way.
    """

    name = "cmiknn"
    detects = ("linear", "monotone", "nonlinear")
    rank_based = True
    max_rows = 1_000_000

    def __init__(
        self,
        data: Any,
        *,
        k_cmi: float = 0.1,
        k_perm: int = 5,
        n_permutations: int = 500,
        seed: int | None = None,
        residualize: bool = True,
    ) -> None:
        self.k_perm = require_int("k_perm", k_perm, 1, 1000)
        self.n_permutations = require_int("n_permutations", n_permutations, 1, 10_000_000)
        self.residualize = require_flag("residualize", residualize)
        self.min_p_value = 1 / (self.n_permutations + 1)
        self.reliable_rows = 100 if self.residualize else 0
        super().__init__(data, seed=seed)
        rows = self.table.n_rows
        self._counted = isinstance(k_cmi, Integral) and not isinstance(k_cmi, bool)
        if not isinstance(k_cmi, Real) or not 0 < k_cmi < (rows if self._counted else 1):
            raise InputError(
                f"k_cmi must be a fraction between 0 and 1, or an int from 1 to {rows - 1}; "
                f"got {k_cmi!r}."
            )
        self.k: int = min(max(1, round(float(k_cmi) * (1 if self._counted else rows))), rows - 1)

    @cached_property
    def ranks(self) -> Ints:
        by_values = tie_ranks(self.table)
        if self.residualize:
            return by_values
        # The published method sees only ranks, so its shuffles must follow from those too.
        scores, rows = self.table.scored.summaries.standardized, self.table.n_rows
        strengths = np.sum((scores @ scores.T / rows) ** 2, axis=1)
        skews = scores**2 @ scores.sum(axis=0) / rows
        keys = (1.0 * self.table.constant, strengths, skews, by_values)
        return rank_by(keys, self.table.labels)

    @cached_property
    def ordered(self) -> Table:
        if self.residualize:
            return super().ordered
        rows = np.lexsort(self.table.values[np.argsort(-self.ranks)])
        return self.table.take(rows=self.rng("rows").permutation(rows))

    @cached_property
    def _engine(self) -> "Engine":
        from andrey_ci_cmiknn.engine import Engine

        return Engine(self)

    def rows_needed(self, n_given: int) -> int:
        regressed = self.residualize and n_given
        needed = RegressionStage.rows_needed(n_given) if regressed else n_given + 4
        return max(needed, (self.k + 1) * self._counted)

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        answers = self._engine.answer(pairs, given, alpha)
        for i in np.flatnonzero(answers.status == Status.DETERMINED).tolist():
            if other := on_inliers(self, [*pairs[i].tolist(), *given]):
                assert isinstance(other, CMIknn)
                local = np.array([[0, 1]], np.int32), tuple(range(2, 2 + len(given)))
                answers.put(slice(i, i + 1), CMIknn.p_values(other, *local, alpha))
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The conditional mutual information, in nats, from the plain ranks."""
        return self._engine.estimate(x, y, given)
