"""What the core does around every query: order, memory, checks and messages."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import attrs
import numpy as np

from andrey_core.citest.batches import NOT_A_FAILURE, QueryFailed
from andrey_core.citest.overrides import keeps_speedups
from andrey_core.citest.queries import UNTESTABLE_BECAUSE, Answers, Given, Queries, Status, will_do
from andrey_core.citest.speedups import Speedups
from andrey_core.data.arrays import Bools, Ints
from andrey_core.data.table import Label, Table
from andrey_core.errors import InputError, PluginError, SampleSizeWarning, UntestableError, listing
from andrey_core.threads import serial_blas, spans

_MEMO_ENTRIES = 200_000  # About 50 MB.
_Key = tuple[int, int, Given]


@attrs.define
class Memory:
    """What outlasts an `Asker`. The test holds it, so it serves every search with that test."""

    answers: dict[_Key, tuple[float, int]] = attrs.field(factory=dict)
    warned: bool = False
    seen_bits: Any = None


class Asker:
    """Asks a `CITest`. It keeps nothing itself, so one can be made wherever it is needed."""

    def __init__(self, test: Any) -> None:
        self.test = test
        self._table: Table = test.table
        self._memory: Memory = test._memory

    @property
    def speedups(self) -> Speedups:
        """Those of the test, if they are still true to its answers."""
        return self.test.speedups() if keeps_speedups(type(self.test)) else Speedups()

    def ask(self, queries: Queries, alpha: float | None = None) -> Answers:
        """Checked answers to queries by position, remembered unless the test is `cheap`."""
        if self._table.n_rows < self.test.rows_needed(queries.sets.shape[1]):
            return Answers.blank(len(queries), Status.TOO_FEW_ROWS)
        if self.test.cheap:
            return self._checked(self._canonical(queries), alpha)
        answers, new, keys = self.recall(queries, alpha)
        if count := np.count_nonzero(new):
            fresh = queries if count == len(new) else queries.select(new)
            answers.put(new, self._checked(self._canonical(fresh), alpha))
            self.remember(keys, answers)
        return answers

    def recall(self, queries: Queries, alpha: float | None) -> tuple[Answers, Bools, list[_Key]]:
        """The answers that are remembered, which queries have none, and keys for `remember`."""
        answers, new = Answers.blank(len(queries)), np.ones(len(queries), bool)
        keys: list[_Key] = []
        if not self.test.cheap:
            pairs = queries.pairs.tolist()
            for given, span in queries.groups():
                ordered = tuple(sorted(given))
                keys += [(x, y, ordered) if x < y else (y, x, ordered) for x, y in pairs[span]]
        for i, known in enumerate(map(self._memory.answers.get, keys)):
            if known and (not known[1] or will_do(*known, alpha)):
                answers.p[i], answers.status[i] = known
                new[i] = False
        return answers, new, keys

    def remember(self, keys: list[_Key], answers: Answers) -> None:
        """Keep answers for `recall`, while there is room."""
        if len(memo := self._memory.answers) < _MEMO_ENTRIES:
            memo.update(zip(keys, zip(answers.p.tolist(), answers.status.tolist())))

    def p_value(self, x: Label, y: Label, given: Iterable[Label]) -> float:
        """One query by label; 1 if x or y is constant."""
        if (query := self._by_position(x, y, given)) is None:
            return 1.0
        self.warn_if_short(query.sets.shape[1])
        with nullcontext() if self.test.cheap else serial_blas:
            answers = self.ask(query)
        if answers.status[0] > Status.BOUND:
            raise self.untestable(Status(answers.status[0]), query.columns()[0].tolist())
        return float(answers.p[0])

    def statistic(self, x: Label, y: Label, given: Iterable[Label]) -> float:
        """One query's measure of dependence; 0 if x or y is constant."""
        if (query := self._by_position(x, y, given)) is None:
            return 0.0
        if self._table.n_rows < self.test.rows_needed(query.sets.shape[1]):
            raise self.untestable(Status.TOO_FEW_ROWS, query.columns()[0].tolist())
        a, b, *rest = self._canonical(query).columns()[0].tolist()
        return float(self.test.estimate(a, b, tuple(rest)))

    def rows_kept(self, columns: Ints) -> Ints:
        """How many rows each query uses; `columns[query]` lists its positions."""
        if self._table.complete or not self.test.reads_table:
            return np.full(len(columns), self._table.n_rows)
        if (seen := self._memory.seen_bits) is None:
            seen = self._memory.seen_bits = np.packbits(~np.isnan(self._table.values), axis=1)
        counts = []
        for part in spans(len(columns), (1 << 24) // seen.shape[1]):  # 16 MB at a time.
            kept = seen[columns[part, 0]]
            for column in columns[part, 1:].T:
                kept &= seen[column]
            counts.append(np.bitwise_count(kept).sum(axis=1, dtype=np.int64))
        return np.concatenate(counts)

    def warn_if_short(self, n_given: int, rows: int | None = None) -> None:
        """Give the `SampleSizeWarning` if it is due and has not been given."""
        test, rows = self.test, self._table.n_rows if rows is None else rows
        due = n_given and test.rows_needed(n_given) <= rows < test.reliable_rows
        if due and not self._memory.warned:
            self._memory.warned = True
            warnings.warn(
                f"{test.name} may reject true independences too often with {rows} rows: its level "
                f"is known to hold from {test.reliable_rows}.",
                SampleSizeWarning,
                stacklevel=4,
            )

    def untestable(self, status: Status, columns: Sequence[int]) -> UntestableError:
        """The error for a query of these columns, which has no answer."""
        rows = self.rows_kept(np.array([columns]))[0]
        needed = self.test.rows_needed(len(columns) - 2)
        need = f", and it needs {needed}" if rows < needed else ""
        return UntestableError(
            f"{self.test.name} cannot test {self._describe(columns)}: "
            f"{UNTESTABLE_BECAUSE[status]} ({rows} rows{need})."
        )

    def _by_position(self, x: Label, y: Label, given: Iterable[Label]) -> Queries | None:
        table = self._table
        a, b = table.position(x), table.position(y)
        labels = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        conditions = sorted({table.position(label) for label in labels})
        if a == b:
            raise InputError(f"x and y are both {x!r}; a query needs two different columns.")
        for position in (a, b):
            if position in conditions:
                label = table.labels[position]
                raise InputError(f"{label!r} is both tested and among the conditions.")
        if self.test.reads_table:
            if table.constant[a] or table.constant[b]:
                return None
            conditions = [c for c in conditions if not table.constant[c]]
        return Queries.sharing([(a, b)], conditions)

    def _canonical(self, queries: Queries) -> Queries:
        """With each pair and set in order of rank, so that an asymmetric statistic does no harm."""
        if self.test.order_free and self.test.cheap:
            return queries
        ranks = self.test.ranks
        by_rank = ranks.argsort().astype(np.int32)
        pairs, sets = (by_rank[np.sort(ranks[part])] for part in (queries.pairs, queries.sets))
        return Queries(pairs, sets, queries.starts)

    def _checked(self, queries: Queries, alpha: float | None) -> Answers:
        name = self.test.name
        try:
            answers = self.test.answer(queries, alpha)
        except QueryFailed as failed:
            raise self._failure(failed.__cause__, failed.args) from failed.__cause__
        except (*NOT_A_FAILURE, Warning):
            raise
        except Exception as error:  # Only an overridden `answer` gets here; name its first query.
            raise self._failure(error, queries.columns()[0]) from error
        if not (isinstance(answers, Answers) and len(answers.p) == len(queries)):
            raise PluginError(f"{name}.answer must return Answers, one for each query.")
        p, status = answers.p, answers.status
        valid = (p >= 0) & (p <= 1)
        if status.any():
            valid = valid & will_do(p, status, alpha) | (status > Status.BOUND)
        if not valid.all():
            i = int(valid.argmin())
            early = {
                Status.BOUND: "a bound that is above alpha",
                Status.ESTIMATE: "an estimate that is at most alpha",
            }
            raise PluginError(
                f"{name} returned {p[i]} for {self._describe(queries.columns()[i])}, "
                f"which is not {early.get(status[i], 'a p-value from 0 to 1')}."
            )
        return answers

    def _describe(self, columns: Sequence[int] | Ints) -> str:
        a, b, *given = self._table.names(columns)
        return f"{a!r} and {b!r} given {listing(given) or 'nothing'}"

    def _failure(self, error: BaseException | None, columns: Sequence[int] | Ints) -> PluginError:
        query = self._describe(columns)
        return PluginError(f"{self.test.name} failed on {query}: {type(error).__name__}: {error}")
