"""Test-wise deletion, for any test."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Given, Queries, Status
from andrey_core.citest.speedups import OnCompleteRows
from andrey_core.data.table import Table
from andrey_core.scores.contract import Score
from andrey_core.threads import stop_if_interrupted


class TestwiseDeletion(CITest):
    """Answers each query on the rows where all of its columns are observed.

    A query with gaps gets a test built on just those rows and columns, so ranks, features and
    shuffles come from within them. Queries without gaps share one test.
    """

    __test__ = False  # Not a pytest class.
    order_free = True

    def __init__(self, table: Table, build: Callable[[Table], CITest]) -> None:
        # No query that reads a filled cell reaches this test; filling only keeps the positions.
        fill = np.nan_to_num(np.fmin.reduce(table.values, axis=1, keepdims=True))
        filled = np.where(np.isnan(table.values), fill, table.values)
        self.whole = whole = build(Table(table.labels, filled, table.categories))
        self.build = build
        self.name, self.kinds, self.detects = whole.name, whole.kinds, whole.detects
        self.rank_based, self.min_p_value = whole.rank_based, whole.min_p_value
        self.reliable_rows, self.options = whole.reliable_rows, whole.options
        self.one_at_a_time = whole.one_at_a_time
        super().__init__(table, seed=whole.seed)

    def _check_table(self) -> None:
        """The wrapped test has checked all but the gaps."""

    def rows_needed(self, n_given: int) -> int:
        return self.whole.rows_needed(n_given)

    def score(self, table: Table) -> Score:
        return self.whole.score(table)

    @cached_property
    def _shortcut(self) -> OnCompleteRows | None:
        deletion = Asker(self.whole).speedups.deletion
        return deletion(self.table) if deletion else None

    @property
    def _threaded_seconds(self) -> float:  # type: ignore[override]
        # Building a test for each query takes about this much Python.
        return 2e-3 if self._shortcut is None else 0.0

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        answers = Answers.blank(len(queries))
        columns = queries.columns()
        gaps = self.table.has_gaps[columns].sum(axis=1) > 0
        if not gaps.all():
            answers.put(~gaps, Asker(self.whole).ask(queries.select(~gaps), alpha))
        size = queries.sets.shape[1]
        if self._shortcut is not None:
            at = np.flatnonzero(gaps)
            counts = Asker(self).rows_kept(columns[at])
            enough = counts >= self.rows_needed(size)
            answers.status[at[~enough]] = Status.TOO_FEW_ROWS
            at, counts = at[enough], counts[enough]
            answers.put(at, self._shortcut(columns[at], counts))
            return answers
        local = Queries.sharing([(0, 1)], range(2, size + 2))
        for i in np.flatnonzero(gaps):
            stop_if_interrupted()
            test = self._within(columns[i].tolist())
            if isinstance(test, Status):
                answers.status[i] = test
            else:
                Asker(self).warn_if_short(size, test.table.n_rows)
                answers.put(slice(i, i + 1), Asker(test).ask(local, alpha))
        return answers

    def estimate(self, x: int, y: int, given: Given) -> float:
        test = self._within([x, y, *given])
        if isinstance(test, Status):
            raise Asker(self).untestable(test, (x, y, *given))
        a, b, *rest = test.table.labels
        return test.statistic(a, b, rest)

    def _within(self, columns: list[int]) -> CITest | Status:
        rows = np.flatnonzero(~np.isnan(self.table.values[columns]).any(axis=0))
        if len(rows) < max(2, self.rows_needed(len(columns) - 2)):
            return Status.TOO_FEW_ROWS
        table = self.table.take(columns, rows)
        return Status.CONSTANT if table.constant.any() else self.build(table)
