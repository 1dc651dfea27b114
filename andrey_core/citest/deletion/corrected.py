"""Test-wise deletion as a search needs it: the rows that a query loses must not decide an edge."""

import math
from functools import cached_property

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import in_canonical_order
from andrey_core.citest.deletion.absence import Absence
from andrey_core.citest.deletion.imputation import completions, pooled_z, z_score
from andrey_core.citest.deletion.testwise import TestwiseDeletion
from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Table
from andrey_core.errors import listing
from andrey_core.threads import stop_if_interrupted

_HARMLESS, _CANCELLING = 0.5, 3
"""In standard errors: a bias that hardly moves the level, and one that could hide a clear edge."""
_AMPLIFIED = 10
"""Conditions, and effects that are not lines, can make a bias this many times its estimate."""
_MODEL_ERROR = 1 / 3
"""The draws reach beyond the complete rows, so this share of a correction is taken as unsure."""
_FEW_LOST = 0.9
"""With this share of the pair's rows left, the power is all but the same."""
_SHOWN = 50
"""A dependence is shown, and not just found, where p is this many times below alpha."""
_ATTENUATED = 0.7
"""What is left of a correlation given a proxy that holds half of one end's variance."""


class CorrectedDeletion(TestwiseDeletion):
    """Looks again at each answer of `plain` that would be decided at `alpha` by its lost rows."""

    def __init__(self, plain: TestwiseDeletion, alpha: float) -> None:
        super().__init__(plain.table, plain.build)
        self.alpha = alpha

    @cached_property
    def absence(self) -> Absence:
        return Absence(self._shuffled)

    @cached_property
    def _shuffled(self) -> Table:
        return in_canonical_order(self.table, self.seed)

    def findings(self) -> tuple[Finding, ...]:
        """Which gaps are not at random, if any."""
        causes = self.absence.causes[:, 0]
        if not (columns := np.flatnonzero(causes >= 0).tolist()):
            return ()
        names = self.table.names(columns)
        message = (
            f"{listing(names)}: whether a cell is missing depends on other columns, as that of "
            f"{names[0]!r} does on {self.table.labels[causes[columns[0]]]!r}. Where this could "
            "decide an edge, the p-value is from all rows, with those cells imputed."
        )
        return (Finding("absence", names, message),)

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        answers, columns = super().answer(queries, alpha), queries.columns()
        at = np.flatnonzero(
            (answers.status <= Status.BOUND) & self.table.has_gaps[columns].any(axis=1)
        )
        deleted = np.ones(len(columns), bool)
        for i in at[self._may_be_biased(columns[at], answers.p[at])]:
            if (p := self._on_all_rows(columns[i], answers.p[i])) is not None:
                answers.p[i], answers.status[i], deleted[i] = p, Status.EXACT, False
        if len(apart := at[deleted[at] & (answers.p[at] > self.alpha)]) and queries.sets.shape[1]:
            answers.status[apart[self._lost_by_rows(columns[apart])]] = Status.ROWS_LOST
        return answers

    def _may_be_biased(self, columns: Ints, p: Floats) -> Bools:
        """Which answers the choice of complete rows could have put on the wrong side of alpha."""
        if not len(p) or self.absence.causes.max() < 0:
            return np.zeros(len(p), bool)
        bias = self.absence.bias(columns) * np.sqrt(Asker(self).rows_kept(columns))
        made = (bias > _HARMLESS) & (z_score(p) - _AMPLIFIED * bias < z_score(self.alpha))
        return np.where(p <= self.alpha, made, bias > _CANCELLING)

    def _on_all_rows(self, columns: Ints, deleted: float) -> float | None:
        """The p-value with absent cells drawn given what makes them so (after Tu et al. 2019)."""
        causes = sorted(set(self.absence.causes[columns].flat) - {-1}, key=self.ranks.__getitem__)
        rng, local = self.rng("completions", *columns), range(2, len(columns))

        def test(table: Table) -> float:
            stop_if_interrupted()
            if table.constant.any():
                return math.nan
            answers = Asker(self.build(table)).ask(Queries.sharing([(0, 1)], local), 1.0)
            return answers.p[0] if answers.status[0] <= Status.BOUND else math.nan

        tables = completions(self._shuffled, columns.tolist(), causes, self.rank_based, rng)
        if (z := pooled_z(tables, test, z_score(deleted))) is None:
            return None
        z -= _MODEL_ERROR * abs(z - z_score(deleted))
        return math.erfc(max(z, 0) / math.sqrt(2))

    def _lost_by_rows(self, columns: Ints) -> Bools:
        """Which separations may be due to the rows that their conditions cost.

        Without the costliest conditions the pair must show a dependence. On the rows that are left,
        those conditions must then take away clearly more of it than a mere proxy of one end would.
        """
        lost, pair_rows = np.zeros(len(columns), bool), Asker(self).rows_kept(columns[:, :2])
        shares = Asker(self).rows_kept(columns) / pair_rows
        if not len(at := np.flatnonzero(shares < _FEW_LOST)):
            return lost
        places = range(2, columns.shape[1])
        costs = pair_rows[at] - [Asker(self).rows_kept(columns[at][:, [0, 1, i]]) for i in places]
        cheap = np.vstack((np.ones((2, len(at)), bool), 2 * costs < costs.max(axis=0))).T
        for width in np.unique(cheap.sum(axis=1)).tolist():
            alike = cheap.sum(axis=1) == width
            fewer = columns[at[alike]][cheap[alike]].reshape(-1, width)
            starts = np.arange(len(fewer) + 1, dtype=np.int32)
            before = Asker(self).ask(Queries(fewer[:, :2], fewer[:, 2:], starts), self.alpha)
            shown = before.p <= max(self.alpha / _SHOWN, self.min_p_value)
            shown &= before.status <= Status.BOUND
            for i, kept in zip(at[alike][shown], cheap[alike][shown]):
                lost[i] = not self._explained(columns[i].tolist(), kept, shares[i])
        return lost

    def _explained(self, columns: list[int], cheap: Bools, share: float) -> bool:
        stop_if_interrupted()
        test = self._within(columns)
        if isinstance(test, Status):
            return False
        before = Asker(test).ask(Queries.sharing([(0, 1)], np.flatnonzero(cheap)[2:].tolist()), 1.0)
        if before.status[0] > Status.BOUND:
            return False
        if before.p[0] <= self.min_p_value:
            return True
        # The margin is for the rows that were lost, so it vanishes with them.
        margin = z_score(2 * self.alpha) * np.sqrt(1 - share)
        if (room := _ATTENUATED * z_score(before.p[0]) - margin) >= z_score(self.alpha):
            return True
        after = room > 0 and Asker(test).ask(Queries.sharing([(0, 1)], range(2, len(columns))), 1.0)
        return bool(after and z_score(after.p[0]) < room)
