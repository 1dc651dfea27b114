"""The test under examination, and the data that it is examined on."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.data.arrays import Array, Floats
from andrey_core.errors import InputError, listing, require_known
from andrey_core.registry import find_test, option_defaults

Columns = dict[str, Array]
Query = tuple[str, str, tuple[str, ...]]

TOLERANCE = 1e-6
LABELS = "abcde"
QUERIES: Sequence[Query] = tuple(
    (x, y, given)
    for given in ((), ("a",), ("c",), ("a", "e"), ("b", "d"))
    for x, y in combinations([label for label in LABELS if label not in given], 2)
)


class ConformanceError(AssertionError):
    """A test breaks the protocol. The message says how, and what to fix."""


class Subject:
    """Builds one test, with its options, over data of a kind that it takes."""

    def __init__(self, test: str | type[CITest], options: Mapping[str, Any]) -> None:
        if not (isinstance(test, str) or (isinstance(test, type) and issubclass(test, CITest))):
            raise InputError(f"Pass a test's name or a subclass of CITest; got {test!r}.")
        self.factory = find_test(test).factory if isinstance(test, str) else test
        self.name = test if isinstance(test, str) else test.name or test.__name__
        self.defaults = option_defaults(self.factory)
        require_known(f"The test {self.name}", options, self.defaults)
        self.options = dict(options)
        self.numeric = "numeric" in self.factory.kinds

    def build(self, data: Any, **options: Any) -> CITest:
        return self.factory(data, **{**self.options, **options})

    def encode(self, values: Floats, *, categories: bool = False) -> Array:
        """A column as it is or, if the test needs that, cut into three categories."""
        if self.numeric and not categories:
            return values
        return self.label(np.digitize(values, np.quantile(values, [0.3, 0.75])))

    def label(self, codes: Array) -> Array:
        """Codes from 0 to 2 as text, if the test takes text."""
        if "categorical" in self.factory.kinds:
            return np.array(["low", "medium", "high"])[codes]
        return codes.astype(float)

    def sample(self, rows: int = 150) -> Columns:
        """A chain a, b, c with weak links, d near a, and e alone: p-values of every size."""
        a, b, c, d, e = np.random.default_rng(20).standard_normal((5, rows))
        b += 0.5 * a
        c += 0.4 * b
        d += 0.2 * a
        return {label: self.encode(values) for label, values in zip(LABELS, (a, b, c, d, e))}

    def answers(self, data: Columns, queries: Sequence[Query] = QUERIES) -> Floats:
        """The p-values of a fresh test."""
        return ask_each(self.build(data), queries)


def ask_each(test: CITest, queries: Sequence[Query] = QUERIES) -> Floats:
    return np.array([test(*query) for query in queries])


def describe(query: Query) -> str:
    x, y, given = query
    return f"{x!r} and {y!r} given {listing(given) or 'nothing'}"


def require_same(
    before: Floats, after: Floats, change: str, fix: str, queries: Sequence[Query] = QUERIES
) -> None:
    """Fail if a `change` that should not matter has moved any p-value."""
    worst = int(np.abs(before - after).argmax())
    if not abs(before[worst] - after[worst]) <= TOLERANCE:
        raise ConformanceError(
            f"The p-value of {describe(queries[worst])} went from {before[worst]:.7g} to "
            f"{after[worst]:.7g} {change}. {fix}"
        )
