"""The test: its options and checks."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from andrey_core import Comparer, Given, RegressionStage, StatisticTest, Status
from andrey_core.errors import require_flag, require_int
from andrey_core.threads import serial_blas

if TYPE_CHECKING:
    from andrey_ci_gpdc.residuals import Residuals


class GPDC(StatisticTest):
    """Gaussian-process regression on the conditions, then distance correlation of the residuals.

    Args:
        data: A 2-D array or any data frame.
        max_rank: The most columns in the factor of a kernel matrix.
        residualize: Take the core's regression stage as the process's mean, and divide by a
            second process fitted to the spread, which holds the level. False is one process
            with a constant mean, on the standardized columns.
    """

    name = "gpdc"
    detects = ("linear", "monotone", "nonlinear")
    order_free = True
    reliable_rows = 100
    max_rows = 50_000

    def __init__(self, data: Any, *, max_rank: int = 200, residualize: bool = True) -> None:
        self.max_rank = require_int("max_rank", max_rank, 10, 2000)
        self.rank_based = self.residualize = require_flag("residualize", residualize)
        super().__init__(data)

    @cached_property
    def _residuals(self) -> "Residuals":
        from andrey_ci_gpdc.residuals import Residuals

        return Residuals(self.table, self.max_rank, self.residualize)

    def rows_needed(self, n_given: int) -> int:
        return RegressionStage.rows_needed(n_given) if n_given else 4

    def comparer(self, given: Given) -> Comparer:
        return lambda x, y: self._compare(x, y, given)

    def _compare(self, x: int, y: int, given: Given) -> tuple[float, float] | Status:
        with serial_blas:
            if isinstance(a := self._residuals.of(x, given), Status):
                return a
            if isinstance(b := self._residuals.of(y, given), Status):
                return b
            return a.compare(b)
