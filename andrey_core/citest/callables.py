"""A plain function as a test."""

from collections.abc import Callable
from typing import Any

from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Given
from andrey_core.data.table import Label

TestFunction = Callable[[Label, Label, tuple[Label, ...]], float]


class CallableTest(CITest):
    """Asks `function(x, y, condition_set)` by label. The function alone judges the data."""

    kinds = ("numeric", "categorical")
    reads_table = False

    def __init__(self, data: Any, function: TestFunction, seed: int | None = None) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        super().__init__(data, seed=seed)
        self.function, self.options = function, {}

    def p_value(self, x: int, y: int, given: Given) -> float:
        labels = self.table.labels
        return float(self.function(labels[x], labels[y], self.table.names(given)))
