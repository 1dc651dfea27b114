"""The test: its options and checks, and the choice between its two methods."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from andrey_core import (
    Given,
    InputError,
    RegressionStage,
    StatisticTest,
    Status,
    as_table,
)
from andrey_core.data import cupy, requested_backend
from andrey_core.errors import require_flag, require_int

if TYPE_CHECKING:
    from andrey_ci_rcot.fourier import FourierMethod
    from andrey_ci_rcot.residual import ResidualMethod

MAX_CATEGORIES = 64
"""Two such columns have 4,096 products, whose covariance takes 134 MB."""
_LONG = 200_000
"""From this many rows a basis takes so much memory that threads share one, not each its own."""


class RCoT(StatisticTest):
    """The randomized conditional correlation test (Strobl, Zhang and Visweswaran 2019).

    It tests the cross-covariance of features of x and y, once what the conditions explain has
    been removed from them.

    Args:
        data: A 2-D array or any data frame.
        n_features: Features of x and of y: polynomials in the rank of the residual (at most 10
            are used) or, with `residualize=False`, random Fourier features.
        n_features_cond: The most interaction terms in the regression on the conditions or, with
            `residualize=False`, their random Fourier features.
        seed: Seeds the Fourier features; None uses `ANDREY_SEED`, or 0. The default method
            draws nothing, so its p-values are the same for every seed.
        residualize: Use the core's regression stage, which holds the level. False is the
            published method, which takes numbers only.
    """

    name = "rcot"
    kinds: tuple[str, ...] = ("numeric", "categorical")
    detects = ("linear", "monotone", "nonlinear", "categorical")

    def __init__(
        self,
        data: Any,
        *,
        n_features: int = 5,
        n_features_cond: int = 100,
        seed: int | None = None,
        residualize: bool = True,
    ) -> None:
        self.n_features = require_int("n_features", n_features, 1, 64)
        self.n_features_cond = require_int("n_features_cond", n_features_cond, 1, 4096)
        self.residualize = require_flag("residualize", residualize)
        self.order_free = self.rank_based = self.residualize
        self.reliable_rows = 100 if self.residualize else 500
        table = as_table(data)
        if table.categories and not self.residualize:
            label = table.labels[min(table.categories)]
            raise InputError(f"Column {label!r} is categorical, which needs residualize=True.")
        table.require_few_categories(self.name, MAX_CATEGORIES)
        super().__init__(table, seed=seed)

    # The backend is read where the test answers, which may be a worker with a GPU of its own.
    @cached_property
    def one_at_a_time(self) -> bool:  # type: ignore[override]
        return requested_backend() == "cuda" or self.table.n_rows >= _LONG

    @cached_property
    def _method(self) -> "FourierMethod | ResidualMethod":
        from andrey_ci_rcot.fourier import FourierMethod
        from andrey_ci_rcot.residual import ResidualMethod

        # A GPU sums in another order, which can move a borderline edge, so "auto" never picks it.
        xp = cupy() if requested_backend() == "cuda" else np
        if self.residualize:
            stage = RegressionStage(self.table, self.n_features_cond, xp)
            return ResidualMethod(stage, self.n_features)
        return FourierMethod(self, self.n_features, self.n_features_cond, xp)

    def rows_needed(self, n_given: int) -> int:
        return RegressionStage.rows_needed(n_given) if self.residualize else n_given + 4

    def compare_all(
        self, pairs: list[list[int]], given: Given
    ) -> Iterator[tuple[float, float] | Status]:
        return self._method.compare_all(pairs, given)
