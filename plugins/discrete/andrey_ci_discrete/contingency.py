"""The tests: their options and checks."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import chdtrc

from andrey_core import (
    Answers,
    BasisBIC,
    CITest,
    Given,
    Queries,
    Score,
    Status,
    Table,
    UntestableError,
    as_table,
)
from andrey_core.errors import require_flag

if TYPE_CHECKING:
    from andrey_ci_discrete.coding import CodedTable

MAX_CATEGORIES = 1000


class ChiSquare(CITest):
    """Pearson's test, summed over the strata of the conditions that occur.

    Args:
        data: A 2-D array or any data frame, of text, categories or codes.
        correct_sparse: In a conditional query, scale the statistic of each thin stratum so that
            its mean under independence is its degrees of freedom. False is the textbook sum.
    """

    name = "chisq"
    kinds = ("coded", "categorical")
    detects = ("categorical",)
    order_free = True
    cheap = True
    _likelihood_ratio = False

    def __init__(self, data: Any, *, correct_sparse: bool = True) -> None:
        self.correct_sparse = require_flag("correct_sparse", correct_sparse)
        super().__init__(data)
        self.table.require_few_categories(self.name, MAX_CATEGORIES)

    @cached_property
    def _coded(self) -> "CodedTable":
        from andrey_ci_discrete.coding import CodedTable

        return CodedTable(self.table)

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        statistic, freedom = self._coded.sums(queries, self._likelihood_ratio, self.correct_sparse)
        answers = Answers.of(chdtrc(np.maximum(freedom, 1), statistic))
        answers.status[freedom == 0] = Status.DETERMINED
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The statistic, summed over the strata."""
        query = Queries.sharing([(x, y)], given)
        statistic, freedom = self._coded.sums(query, self._likelihood_ratio, self.correct_sparse)
        if not freedom[0]:
            raise UntestableError(
                f"{self.name} has no statistic: no stratum has both columns vary."
            )
        return float(statistic[0])

    def score(self, table: Table) -> Score:
        # As text, so that the score reads no order into the codes.
        text = {
            label: np.where(np.isnan(values), None, values.astype(str))
            for label, values in zip(table.labels, table.values)
        }
        return BasisBIC(table if len(table.categories) == table.n_columns else as_table(text))


class GSquare(ChiSquare):
    """The likelihood-ratio test. Its options are those of `ChiSquare`."""

    name = "gsq"
    _likelihood_ratio = True
