"""The test protocol: what a test supplies, and what the core does for every test."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import nullcontext
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from andrey_core.citest.overrides import defined_at, passing_over
from andrey_core.citest.queries import (
    UNTESTABLE_BECAUSE,
    Answers,
    Given,
    Queries,
    Status,
    all_exact,
    will_do,
)
from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.canonical import canonical_rows, tie_ranks
from andrey_core.data.kinds import check_kinds, require_complete
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import (
    AndreyError,
    InputError,
    PluginError,
    SampleSizeWarning,
    UntestableError,
    listing,
)
from andrey_core.registry import TESTS, option_defaults, positional_options
from andrey_core.scores.bic import BasisBIC
from andrey_core.scores.contract import Score
from andrey_core.seeding import random_stream, resolve_seed
from andrey_core.threads import serial_blas, stop_if_interrupted

_MEMO_ENTRIES = 200_000  # About 50 MB.
_Key = tuple[int, int, Given]
_ANSWERING = ("ask", "answer", "p_values", "p_value", "compare_all", "comparer")


class CITest:
    """A conditional-independence test over one table.

    A subclass overrides one of `p_value`, `p_values` and `answer`. These take column
    positions, never see a gap or a constant column, and may run on several threads at once.
    """

    name: str = ""
    """The name in messages and results. It defaults to the class's."""
    kinds: tuple[str, ...] = ("numeric",)
    """The kinds of column that it takes: "numeric", "coded", "categorical"."""
    detects: tuple[str, ...] = ("linear",)
    """The dependence that it finds: "linear", "monotone", "nonlinear", "categorical"."""
    order_free: bool = False
    """True if the order of the rows cannot matter, so the core need not fix one."""
    rank_based: bool = False
    """True if a monotone function of a column is, to this test, a copy of it."""
    cheap: bool = False
    """True if a query takes some microseconds, so that remembering answers does not pay."""
    one_at_a_time: bool = False
    """True if one query can use every thread, or a GPU, so a search should not run several."""
    mixes_rows: bool = False
    """True if the shortcut of `within_rows` takes any queries together, with an array of rows."""
    seeks: bool = False
    """True if it defines `seek`."""
    min_p_value: float = 0.0
    """The least p-value that it can return. A search refuses a smaller alpha."""
    reliable_rows: int = 0
    """With fewer rows, the first conditional query gives a `SampleSizeWarning`."""
    max_rows: int | None = None
    """A longer table is refused before anything is allocated."""
    reads_table: bool = True
    """False if the table only names the columns, as for an oracle: its cells are not checked."""

    options: dict[str, Any]
    """The arguments after the data that it was built with, by name."""
    _displaced: ClassVar[dict[str, Any]] = {}
    """Inherited methods that would pass over an override. That can still ask them, by `super`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for at in (1, 2):
            if displaced := passing_over(cls, CITest, _ANSWERING[at:4]):
                cls._displaced = {**cls._displaced, _ANSWERING[at]: displaced}
        # A shortcut is true to the answers of the class that defines it, not to a subclass's.
        answering = min(defined_at(cls, name) for name in _ANSWERING)
        if defined_at(cls, "within_rows") > answering:
            cls.within_rows = CITest.within_rows  # type: ignore[method-assign]
        if defined_at(cls, "seek") > answering:
            cls.seeks = False

    def __new__(cls, *args: Any, **options: Any) -> Any:
        test = super().__new__(cls)
        data, *names = positional_options(cls)
        options.pop(data, None)
        test.options = dict(zip(names, args[1:])) | options
        return test

    def __init__(self, data: Any, *, seed: int | None = None) -> None:
        self.name = self.name or type(self).__name__
        self.table: Table = as_table(data)
        if seed is None:  # A constructor need not take a seed, or pass on the one that it takes.
            own = {**option_defaults(type(self)), **self.options, **vars(self)}.get("seed")
            seed = int(own) if isinstance(own, Integral) else None
        self.seed = resolve_seed(seed)
        self._memo: dict[_Key, tuple[float, int]] = {}
        self._warned = False
        if self.reads_table:
            self.check_table()

    def __getstate__(self) -> dict[str, Any]:
        # What a cached property holds is rebuilt where it is needed, not sent there.
        return {
            name: {} if name == "_memo" else value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    # What a test supplies

    def p_value(self, x: int, y: int, given: Given) -> float:
        """The p-value of one query. Raise `UntestableError` if it has none."""
        queries = Queries.sharing([(x, y)], given)
        if "p_values" in self._displaced:
            answers = self._displaced["p_values"](self, queries.pairs, given, None)
        elif "answer" in self._displaced:
            answers = self._displaced["answer"](self, queries, None)
        else:
            raise NotImplementedError(f"{type(self).__name__} must define p_value or p_values.")
        if answers.status[0] > Status.BOUND:
            raise self._untestable(Status(answers.status[0]), x, y, given)
        return float(answers.p[0])

    def p_values(self, pairs: Ints, given: Given, alpha: float | None) -> Answers:
        """Answer pairs that share a conditioning set.

        With `alpha`, a query may stop once p > alpha is certain, and answer `Status.BOUND`; or
        once it is all but certain what p is, if that is at most alpha: `Status.ESTIMATE`.
        """
        answers = Answers.blank(len(pairs))
        for i, (x, y) in enumerate(pairs.tolist()):
            stop_if_interrupted()
            try:
                answers.p[i] = self.p_value(x, y, given)
            except UntestableError:
                answers.status[i] = Status.DECLINED
            except (AndreyError, CancelledError, MemoryError):
                raise
            except Exception as error:
                raise self._failure(error, x, y, given) from error
        return answers

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        """Answer a chunk with many conditioning sets. Override it only if queries are `cheap`."""
        answers = Answers.blank(len(queries))
        for given, span in queries.groups():
            stop_if_interrupted()
            try:
                answers.put(span, self.p_values(queries.pairs[span], given, alpha))
            except UntestableError:
                answers.status[span] = Status.DECLINED
            except (AndreyError, CancelledError, MemoryError):
                raise
            except Exception as error:
                x, y = queries.pairs[span.start]
                raise self._failure(error, x, y, given) from error
        return answers

    def within_rows(self, table: Table) -> Callable[[Ints, Any], Answers] | None:
        """A shortcut for test-wise deletion on `table`, which has gaps; None if there is none.

        It takes `columns[query]` (x, y, then the conditions) of queries that keep equally many
        rows, and that number. It must answer as a test built on just those rows would.
        """
        return None

    def seek(
        self, pairs: Ints, starts: Ints, pools: Ints, size: int, alpha: float, budget: int
    ) -> tuple[Ints, Bools]:
        """A shortcut past listing subsets, which the skeleton takes if the test `seeks`.

        Pair i may be given any `size` of `pools[starts[i] : starts[i + 1]]`. Return for each pair
        a set with p > alpha or else any good one, and whether it is settled: a set was found, or
        none exists. Give a pair up after work of about `budget` queries.
        """
        raise NotImplementedError(f"{type(self).__name__} sets seeks, so it must define seek.")

    def estimate(self, x: int, y: int, given: Given) -> float:
        """The measure of dependence that `statistic` returns."""
        raise InputError(f"{self.name} has no statistic, only p-values.")

    def rows_needed(self, n_given: int) -> int:
        """The fewest rows with which a query with this many conditions is testable."""
        return n_given + 4 if self.reads_table else 0

    def score(self, table: Table) -> Score:
        """The score for GFCI's first stage. `table` is the test's own, with any gaps."""
        return BasisBIC(table)

    def check_table(self) -> None:
        """Refuse a table that the test cannot take."""
        self.table.require_rows(self.name)
        if self.max_rows is not None and self.table.n_rows > self.max_rows:
            raise InputError(
                f"{self.name} takes at most {self.max_rows:,} rows, and the table has "
                f"{self.table.n_rows:,}. Use a subsample, or rcot, which scales with the rows."
            )
        require_complete(self.table)
        check_kinds(self.table, self.name, self.kinds, self.rank_based, TESTS)

    # What a test may use

    @cached_property
    def ranks(self) -> Ints:
        """The canonical rank of each column."""
        return tie_ranks(self.table)

    @cached_property
    def ordered(self) -> Table:
        """The table to compute on: unless `order_free`, its rows are in canonical order."""
        if self.order_free:
            return self.table
        rows = canonical_rows(self.table, self.seed)
        return Table(self.table.labels, self.table.values.take(rows, axis=1), self.table.categories)

    @cached_property
    def columns(self) -> Floats:
        """`ordered` as `[column, row]`, each column standardized."""
        return self.ordered.summaries.standardized

    def rng(self, purpose: str, *columns: int) -> np.random.Generator:
        """A random stream keyed by the seed, `purpose` and the ranks of `columns`."""
        return random_stream(self.seed, purpose, *self.ranks[list(columns)])

    # What callers use

    def __call__(self, x: Label, y: Label, condition_set: Iterable[Label] = ()) -> float:
        """The p-value for the independence of `x` and `y` given `condition_set`, by label."""
        a, b, given = self._positions(x, y, condition_set)
        if self.is_constant(a) or self.is_constant(b):
            return 1.0
        self.warn_if_short(len(given))
        with nullcontext() if self.cheap else serial_blas:
            answers = self.ask(Queries.sharing([(a, b)], given))
        if answers.status[0] > Status.BOUND:
            raise self._untestable(Status(answers.status[0]), a, b, given)
        return float(answers.p[0])

    def statistic(self, x: Label, y: Label, condition_set: Iterable[Label] = ()) -> float:
        """The test's measure of the dependence of `x` and `y` given `condition_set`."""
        a, b, given = self._positions(x, y, condition_set)
        if self.is_constant(a) or self.is_constant(b):
            return 0.0
        if self.table.n_rows < self.rows_needed(len(given)):
            raise self._untestable(Status.TOO_FEW_ROWS, a, b, given)
        a, b, *rest = self._canonical(Queries.sharing([(a, b)], given)).columns()[0].tolist()
        return float(self.estimate(a, b, tuple(rest)))

    def ask(self, queries: Queries, alpha: float | None = None) -> Answers:
        """Checked answers to queries by position, remembered unless the test is `cheap`."""
        if self.table.n_rows < self.rows_needed(queries.sets.shape[1]):
            return Answers.blank(len(queries), Status.TOO_FEW_ROWS)
        queries = self._canonical(queries)
        if self.cheap:
            return self._checked(queries, alpha)
        answers, new, keys = self.recall(queries, alpha)
        if count := np.count_nonzero(new):
            fresh = queries if count == len(new) else queries.select(new)
            answers.put(new, self._checked(fresh, alpha))
            self.remember(keys, answers)
        return answers

    def recall(self, queries: Queries, alpha: float | None) -> tuple[Answers, Bools, list[_Key]]:
        """The answers that are remembered, which queries have none, and keys for `remember`."""
        answers, new = Answers.blank(len(queries)), np.ones(len(queries), bool)
        keys: list[_Key] = []
        if not self.cheap:
            pairs = queries.pairs.tolist()
            for given, span in queries.groups():
                ordered = tuple(sorted(given))
                keys += [(x, y, ordered) if x < y else (y, x, ordered) for x, y in pairs[span]]
        for i, known in enumerate(map(self._memo.get, keys)):
            if known and (not known[1] or will_do(*known, alpha)):
                answers.p[i], answers.status[i] = known
                new[i] = False
        return answers, new, keys

    def remember(self, keys: list[_Key], answers: Answers) -> None:
        """Keep answers for `recall`, while there is room."""
        if len(self._memo) < _MEMO_ENTRIES:
            self._memo.update(zip(keys, zip(answers.p.tolist(), answers.status.tolist())))

    def settings(self) -> dict[str, Any]:
        """Every option but the seed, defaults included, for results and checkpoints."""
        defaults = option_defaults(type(self)) if self.reads_table else {}
        return {k: v for k, v in {**defaults, **self.options}.items() if k != "seed"}

    def is_constant(self, column: int) -> bool:
        """Whether the column at this position never varies."""
        return self.reads_table and bool(self.table.constant[column])

    def rows_kept(self, columns: Ints) -> Ints:
        """How many rows each query uses; `columns[query]` lists its positions."""
        return np.full(len(columns), self.table.n_rows)

    def threaded_seconds(self) -> float:
        """A quicker query than this is mostly Python, so threads would only wait for each other."""
        return 5e-5

    def warn_if_short(self, n_given: int, rows: int | None = None) -> None:
        """Give the `SampleSizeWarning` if it is due and has not been given."""
        rows = self.table.n_rows if rows is None else rows
        due = n_given and self.rows_needed(n_given) <= rows < self.reliable_rows
        if due and not self._warned:
            self._warned = True
            warnings.warn(
                f"{self.name} may reject true independences too often with {rows} rows: its level "
                f"is known to hold from {self.reliable_rows}.",
                SampleSizeWarning,
                stacklevel=3,
            )

    def _positions(self, x: Label, y: Label, given: Iterable[Label]) -> tuple[int, int, Given]:
        a, b = self.table.position(x), self.table.position(y)
        labels = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        conditions = sorted({self.table.position(label) for label in labels})
        if a == b:
            raise InputError(f"x and y are both {x!r}; a query needs two different columns.")
        for position in (a, b):
            if position in conditions:
                label = self.table.labels[position]
                raise InputError(f"{label!r} is both tested and among the conditions.")
        return a, b, tuple(c for c in conditions if not self.is_constant(c))

    def _canonical(self, queries: Queries) -> Queries:
        if self.order_free and self.cheap:
            return queries
        pairs, sets = self.ranks.take(queries.pairs), self.ranks.take(queries.sets)
        pairs.sort()
        sets.sort()
        return Queries(self._by_rank.take(pairs), self._by_rank.take(sets), queries.starts)

    @cached_property
    def _by_rank(self) -> Ints:
        return np.argsort(self.ranks).astype(np.int32)

    def _checked(self, queries: Queries, alpha: float | None) -> Answers:
        try:
            answers = self.answer(queries, alpha)
        except (AndreyError, CancelledError, MemoryError, Warning):
            raise
        except Exception as error:  # Only an overridden `answer` gets here; name its first query.
            x, y, *given = queries.columns()[0]
            raise self._failure(error, x, y, tuple(given)) from error
        if not (isinstance(answers, Answers) and len(answers.p) == len(queries)):
            raise PluginError(f"{self.name}.answer must return Answers, one for each query.")
        p, status = answers.p, answers.status
        if all_exact(p, status):
            return answers
        honest = will_do(p, status, alpha)
        wrong = (status <= Status.BOUND) & ~((p >= 0) & (p <= 1) & honest)
        if wrong.any():
            i = int(wrong.argmax())
            x, y, *given = queries.columns()[i]
            early = {
                Status.BOUND: "a bound that is above alpha",
                Status.ESTIMATE: "an estimate that is at most alpha",
            }
            kind = early.get(status[i], "a p-value from 0 to 1")
            raise PluginError(
                f"{self.name} returned {p[i]} for {self._describe(x, y, tuple(given))}, "
                f"which is not {kind}."
            )
        return answers

    def _describe(self, x: int, y: int, given: Given) -> str:
        a, b = self.table.names((x, y))
        return f"{a!r} and {b!r} given {listing(self.table.names(given)) or 'nothing'}"

    def _failure(self, error: Exception, x: int, y: int, given: Given) -> PluginError:
        query = self._describe(x, y, given)
        return PluginError(f"{self.name} failed on {query}: {type(error).__name__}: {error}")

    def _untestable(self, status: Status, x: int, y: int, given: Given) -> UntestableError:
        rows, needed = self.rows_kept(np.array([[x, y, *given]]))[0], self.rows_needed(len(given))
        need = f", and it needs {needed}" if rows < needed else ""
        return UntestableError(
            f"{self.name} cannot test {self._describe(x, y, given)}: "
            f"{UNTESTABLE_BECAUSE[status]} ({rows} rows{need})."
        )
