"""The test: its options and checks."""

from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

from andrey_core import (
    Comparer,
    Given,
    InputError,
    RegressionStage,
    StatisticTest,
    Status,
)
from andrey_core.errors import require_flag, require_int
from andrey_core.threads import serial_blas

if TYPE_CHECKING:
    from andrey_ci_kci.features import Features

MAX_CATEGORIES = 64
"""Each takes a coordinate of the points, and a column of the kernel matrix's factor."""


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


class KCI(StatisticTest):
    """The kernel conditional-independence test (Zhang, Peters, Janzing and Schölkopf 2011).

    Its statistic is the trace of the product of two kernel matrices, of x with the conditions and
    of y, after a kernel ridge regression of each on the conditions.

    Args:
        data: A 2-D array or any data frame.
        width: Of the Gaussian kernels, in standard deviations. Less sees finer dependence.
        max_rank: The most columns in the factor of a kernel matrix.
        residualize: Start from the residuals of the core's regression stage, which holds the
            level. False is the published method, on the standardized columns.
    """

    name = "kci"
    kinds = ("numeric", "categorical")
    detects = ("linear", "monotone", "nonlinear", "categorical")
    order_free = True
    max_rows = 100_000

    def __init__(
        self, data: Any, *, width: float = 1.0, max_rank: int = 400, residualize: bool = True
    ) -> None:
        if not (_is_number(width) and 0.01 <= width <= 100):
            raise InputError(f"width must be a number from 0.01 to 100; got {width!r}.")
        self.width = float(width)
        self.max_rank = require_int("max_rank", max_rank, 10, 2000)
        self.rank_based = self.residualize = require_flag("residualize", residualize)
        self.reliable_rows = 100
        super().__init__(data)
        self.table.require_few_categories(self.name, MAX_CATEGORIES)

    @cached_property
    def _features(self) -> "Features":
        from andrey_ci_kci.features import Features

        return Features(self.table, self.width, self.max_rank, self.residualize)

    def rows_needed(self, n_given: int) -> int:
        regressed = self.residualize and n_given
        return RegressionStage.rows_needed(n_given) if regressed else n_given + 4

    def comparer(self, given: Given) -> Comparer:
        return lambda x, y: self._compare(x, y, given)

    def _compare(self, x: int, y: int, given: Given) -> tuple[float, float] | Status:
        from andrey_ci_kci.null import trace_test

        with serial_blas:
            if isinstance(a := self._features.of(x, given, joint=bool(given)), Status):
                return a
            if isinstance(b := self._features.of(y, given, joint=False), Status):
                return b
            return trace_test(a, b, self._features.regression(given).weights if given else None)
