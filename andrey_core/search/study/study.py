"""One search with a test, in progress."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Queries
from andrey_core.data.arrays import Ints
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, Table, label_key
from andrey_core.errors import UntestableError
from andrey_core.execution.execution import Execution
from andrey_core.execution.runner import Runner
from andrey_core.graph.knowledge import Constraints
from andrey_core.graph.marks import Marks
from andrey_core.graph.reasons import Conflict
from andrey_core.result.evidence import pairs_at
from andrey_core.result.provenance import Provenance
from andrey_core.result.result import Result
from andrey_core.search.study.options import Options
from andrey_core.search.study.recorder import Recorder


class Study(NamedTuple):
    """One search with a test, in progress. Columns are positions in the test's table."""

    test: CITest
    table: Table
    ranks: Ints
    options: Options
    constraints: Constraints
    execution: Execution
    runner: Runner
    evidence: Recorder
    constant: list[int]
    """The columns that never vary."""
    provenance: Callable[[], Provenance]
    findings: tuple[Finding, ...]
    context: int | None = None
    """A column with no parents, so that the other end's neighbours are enough to separate it."""

    @property
    def asker(self) -> Asker:
        return Asker(self.test)

    @property
    def strong(self) -> float:
        """The p-value of a dependence that is beyond chance among all the pairs of the table."""
        n_pairs = max(1, math.comb(len(self.ranks) - len(self.constant), 2))
        return max(self.options.alpha / n_pairs, self.test.min_p_value)

    def allowing_selection(self) -> "Study":
        """This study, with any column as a condition: a later one may bear on selection."""
        tiers = np.full_like(self.constraints.tiers, -1)
        return self._replace(constraints=self.constraints._replace(tiers=tiers))

    def varying(self, edges: Ints) -> Ints:
        """The edges between columns that vary."""
        return self.split(edges)[0] if self.constant else edges

    def split(self, edges: Ints) -> tuple[Ints, Ints]:
        """The edges between columns that vary, and those with a constant end."""
        if not self.constant:
            return edges, edges[:0]
        idle = np.isin(edges, self.constant).any(axis=1)
        return edges[~idle], edges[idle]

    def allows(self, size: int) -> bool:
        """Whether `max_depth` allows this many conditions."""
        return self.options.max_depth is None or size <= self.options.max_depth

    def complete(self, indices: Ints) -> None:
        """Where the test stopped early on these pairs' deciding queries, let it finish."""
        evidence = self.evidence
        indices = indices[evidence.bound[indices]]

        def p_value(index: int) -> float:
            query = Queries.sharing(pairs_at(np.array([index])), evidence.given(index))
            return self.asker.ask(query).p[0]

        evidence.p[indices], evidence.bound[indices] = [*map(p_value, indices.tolist())], False

    def result(self, marks: Marks, changing: tuple[int, ...] = ()) -> Result:
        """The result that these marks stand for."""
        evidence = self.evidence
        self.complete(np.flatnonzero(evidence.bound & (evidence.p > self.options.alpha)))
        gaps = self.test.reads_table and not self.table.complete
        if self.evidence.nothing_testable():
            raise nothing_to_test(self.test)
        overruled = [
            Conflict("separation", self._sorted(nodes[:2]) + self._sorted(nodes[2:]), cause)
            for nodes, cause in self.evidence.overruled
        ]
        return Result(
            marks.graph(self.table.labels),
            self.provenance(),
            evidence.finished(self._rows_kept() if gaps else ()),
            marks.reasons,
            (*overruled, *marks.conflicts(self.table.labels)),
            self.findings,
            self.table.names(changing),
        )

    def _rows_kept(self) -> list[Ints]:
        evidence, count = self.evidence, self.asker.rows_kept
        kept = np.zeros(len(evidence.p), np.int32)
        for size in np.unique(evidence.size).tolist():
            at = np.flatnonzero(evidence.size == size)
            kept[at] = count(np.hstack((pairs_at(at), evidence.sets(at, size))))
        return [kept, *(count(np.delete(block, 2, axis=1)) for block in evidence.untestable)]

    def _sorted(self, columns: tuple[int, ...]) -> tuple[Label, ...]:
        return tuple(sorted(self.table.names(columns), key=label_key))


def nothing_to_test(test: CITest) -> UntestableError:
    return UntestableError(
        f"No query can be run: {test.name} needs at least {test.rows_needed(0)} rows on which "
        f"both columns are observed and vary, and the table has {test.table.n_rows} rows."
    )
