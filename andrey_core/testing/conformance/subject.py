"""The test or score under examination, and the data that it is examined on."""

import inspect
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import Any

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.data.arrays import Array, Floats
from andrey_core.errors import InputError, listing, require_known
from andrey_core.registry import SCORES, TESTS, Registry, option_defaults
from andrey_core.scores.contract import Score

Columns = dict[str, Array]
Query = tuple[str, str, tuple[str, ...]]

TOLERANCE = 1e-6
THREADS = 4
KINDS = ("numeric", "coded", "categorical")
CODES_FIX = "Codes name categories: compare them for equality, and read no order or size into them."
LABELS = "abcde"
QUERIES: Sequence[Query] = tuple(
    (x, y, given)
    for given in ((), ("a",), ("c",), ("a", "e"), ("b", "d"))
    for x, y in combinations([label for label in LABELS if label not in given], 2)
)


class ConformanceError(AssertionError):
    """A test or a score breaks its contract. The message says how, and what to fix."""


class Examined:
    """A test or a score with its options, and data of a kind that it takes."""

    registry: Registry
    base: type[Any]

    def __init__(self, which: str | type[Any], options: Mapping[str, Any]) -> None:
        noun, base = self.registry.noun, self.base
        if not (isinstance(which, str) or (isinstance(which, type) and issubclass(which, base))):
            raise InputError(
                f"Pass a {noun}'s name or a subclass of {base.__name__}; got {which!r}."
            )
        self.factory = self.registry.find(which).factory if isinstance(which, str) else which
        self.name = which if isinstance(which, str) else which.name or which.__name__
        self.defaults = option_defaults(self.factory)
        require_known(f"The {noun} {self.name}", options, self.defaults)
        self.options = dict(options)
        self.numeric = "numeric" in self.factory.kinds

    def build(self, data: Any, **options: Any) -> Any:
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
        """A chain a, b, c with weak links, d near a, and e alone: evidence of every size."""
        a, b, c, d, e = np.random.default_rng(20).standard_normal((5, rows))
        b += 0.5 * a
        c += 0.4 * b
        d += 0.2 * a
        return {label: self.encode(values) for label, values in zip(LABELS, (a, b, c, d, e))}

    def in_other_units(self, data: Columns) -> tuple[Columns, str]:
        """The `sample` scaled and shifted, or with its categories renamed, and which it is."""
        if self.numeric:
            changes = (1e300, 0.0), (1e-300, 0.0), (1.0, 1e5), (37.0, -2.0), (1e-3, 5.0)
            scaled = {c: data[c] * scale + shift for c, (scale, shift) in zip(data, changes)}
            return scaled, "when the units were changed"
        names = np.array(["z", "x", "y"] if data["a"].dtype.kind == "U" else [40.0, -1.0, 7.0])
        renamed = {c: names[np.unique(data[c], return_inverse=True)[1]] for c in data}
        return renamed, "when the categories were renamed"

    def by_position(self, columns: Sequence[Floats]) -> dict[int, Array]:
        """A table of these columns. Those with two values are categories already."""
        return {i: self.encode(v) if len(np.unique(v)) > 2 else v for i, v in enumerate(columns)}

    def require_declared(self, **valid: tuple[str, ...]) -> None:
        """Fail unless each attribute is some of its valid values and the constructor is sound."""
        for attribute, choices in valid.items():
            declared = getattr(self.factory, attribute)
            if not (isinstance(declared, tuple) and declared and set(declared) <= set(choices)):
                raise ConformanceError(
                    f"`{attribute}` is {declared!r}. Make it a tuple of some of {listing(choices)}."
                )
        _, *options = inspect.signature(self.factory.__init__).parameters.values()
        for option in options[1:]:
            if option.default is option.empty:
                raise ConformanceError(
                    f"The constructor's `{option}` has no default. Name each option and give it "
                    "one, so that it can be listed, and a misspelt option is refused."
                )
        if not hasattr(self.build(self.sample()), "table"):
            raise ConformanceError(
                "It has no `table`. Call `super().__init__(data)` in the constructor."
            )


class ScoreSubject(Examined):
    """A score under examination."""

    registry, base = SCORES, Score


class Subject(Examined):
    """A test under examination."""

    registry, base = TESTS, CITest

    def answers(self, data: Columns, queries: Sequence[Query] = QUERIES) -> Floats:
        """The p-values of a fresh test."""
        return ask_each(self.build(data), queries)


def degenerate_cases() -> Iterator[tuple[str, list[Floats]]]:
    """Each case's columns: x, y and the conditions."""
    x, y, z, w = np.random.default_rng(3).standard_normal((4, 120))
    level = np.digitize(z, [-0.5, 0.5])
    yield "a condition given twice, in two units", [x, y, z, 3 * z + 1]
    yield "conditions that sum to a constant", [x, y, z, w, 1 - z - w]
    yield "one-hot conditions for every level", [x, y, *np.eye(3)[level].T]
    yield "columns with two values", [1.0 * (x > 0), 1.0 * (y > 0), 1.0 * (z > 0)]
    yield "columns that are constant but for one row", [1.0 * (v == v.max()) for v in (x, y, z)]
    yield "repeated rows", [np.tile(v[:12], 10) for v in (x, y, z)]
    yield "an outlier of 1e12", [np.append(v[1:], 1e12) for v in (x, y, z)]
    yield "y equal to x, given a condition", [x, x, z]


def pickled(built: Any, fix: str) -> Any:
    """A copy such as another process would get."""
    try:
        return pickle.loads(pickle.dumps(built))
    except Exception as error:
        raise ConformanceError(f"It cannot be pickled: {error}. {fix}") from error


def on_threads(ask: Callable[..., float], questions: Sequence[Sequence[Any]]) -> Floats:
    """The answers when several threads ask at once."""
    interval = sys.getswitchinterval()
    # A question is shorter than the usual turn of a thread, which would hide a race.
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return np.array(list(pool.map(ask, *zip(*questions))))
    finally:
        sys.setswitchinterval(interval)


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
