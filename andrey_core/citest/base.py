"""The base class of every test: the contract, bound to a table."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from andrey_core.citest.asker import Asker, Memory
from andrey_core.citest.contract import Contract
from andrey_core.citest.overrides import passing_over
from andrey_core.citest.queries import Given, Queries, Status
from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.canonical import canonical_rows, tie_ranks
from andrey_core.data.kinds import check_kinds, require_complete
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import InputError
from andrey_core.registry import TESTS, available_tests, find_test, given_options, option_defaults
from andrey_core.seeding import random_stream, resolve_seed


class CITest(Contract):
    """A conditional-independence test over one table. `Contract` has what a subclass supplies."""

    options: dict[str, Any]
    """The arguments after the data that it was built with, by name."""
    _displaced: ClassVar[dict[str, Any]] = {}
    """Inherited methods that would pass over an override. That can still ask them, by `super`."""
    _threaded_seconds = 5e-5
    """A quicker query is mostly Python, so threads would only wait for each other."""

    def __init__(self, data: Any, *, seed: int | None = None) -> None:
        self.name = self.name or type(self).__name__
        self.table: Table = as_table(data)
        if seed is None:  # A constructor need not take a seed, or pass on the one that it takes.
            own = {**option_defaults(type(self)), **self.options, **vars(self)}.get("seed")
            seed = int(own) if isinstance(own, Integral) else None
        self.seed = resolve_seed(seed)
        if self.reads_table:
            self._check_table()

    # What callers use

    def __call__(self, x: Label, y: Label, condition_set: Iterable[Label] = ()) -> float:
        """The p-value for the independence of `x` and `y` given `condition_set`, by label."""
        return Asker(self).p_value(x, y, condition_set)

    def statistic(self, x: Label, y: Label, condition_set: Iterable[Label] = ()) -> float:
        """The test's measure of the dependence of `x` and `y` given `condition_set`."""
        return Asker(self).statistic(x, y, condition_set)

    # What a test may use

    @cached_property
    def ranks(self) -> Ints:
        """The canonical rank of each column."""
        return tie_ranks(self.table)

    @cached_property
    def ordered(self) -> Table:
        """The table to compute on: unless `order_free`, its rows are in canonical order."""
        return self.table if self.order_free else in_canonical_order(self.table, self.seed)

    @cached_property
    def columns(self) -> Floats:
        """`ordered` as `[column, row]`, each column standardized."""
        return self.ordered.summaries.standardized

    def rng(self, purpose: str, *columns: int) -> np.random.Generator:
        """A random stream keyed by the seed, `purpose` and the ranks of `columns`."""
        return random_stream(self.seed, purpose, *self.ranks[list(columns)])

    # Plumbing

    def __new__(cls, *args: Any, **options: Any) -> Any:
        test = super().__new__(cls)
        test.options = given_options(cls, args, options)
        return test

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for chain in (("answer", "p_values", "p_value"), ("p_values", "p_value")):
            if displaced := passing_over(cls, Contract, chain):
                cls._displaced = {**cls._displaced, chain[0]: displaced}

    def __getstate__(self) -> dict[str, Any]:
        # What a cached property holds is rebuilt where it is needed, not sent there.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def p_value(self, x: int, y: int, given: Given) -> float:
        queries = Queries.sharing([(x, y)], given)
        if "p_values" in self._displaced:
            answers = self._displaced["p_values"](self, queries.pairs, given, None)
        elif "answer" in self._displaced:
            answers = self._displaced["answer"](self, queries, None)
        else:
            return super().p_value(x, y, given)
        if answers.status[0] > Status.BOUND:
            raise Asker(self).untestable(Status(answers.status[0]), (x, y, *given))
        return float(answers.p[0])

    @cached_property
    def _memory(self) -> Memory:
        return Memory()

    def _check_table(self) -> None:
        self.table.require_rows(self.name)
        if self.max_rows is not None and self.table.n_rows > self.max_rows:
            raise InputError(
                f"{self.name} takes at most {self.max_rows:,} rows, and the table has "
                f"{self.table.n_rows:,}. Use a subsample, or a test with no such limit: "
                f"{', '.join(_unlimited()) or 'none is installed'}."
            )
        require_complete(self.table)
        check_kinds(self.table, self.name, self.kinds, self.rank_based, TESTS)


def in_canonical_order(table: Table, seed: int) -> Table:
    """The table with its rows in an order that does not depend on the one that they came in."""
    values = table.values.take(canonical_rows(table, seed), axis=1)
    return Table(table.labels, values, table.categories)


def _unlimited() -> list[str]:
    usable = [name for name, test in available_tests().items() if "numeric" in test.kinds]
    return [name for name in usable if find_test(name).factory.max_rows is None]
