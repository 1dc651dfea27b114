"""One search in progress."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from andrey_core.citest.contract import CITest
from andrey_core.data.arrays import Ints
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, Table, label_key
from andrey_core.errors import UntestableError
from andrey_core.execution.runner import Runner
from andrey_core.graph.knowledge import Constraints
from andrey_core.graph.marks import Marks
from andrey_core.graph.reasons import Conflict
from andrey_core.result.evidence import Evidence
from andrey_core.result.result import Provenance, Result
from andrey_core.search.study.options import Options


class Study(NamedTuple):
    """One search in progress. Columns are positions in the test's table."""

    test: CITest
    table: Table
    ranks: Ints
    options: Options
    constraints: Constraints
    runner: Runner
    evidence: Evidence
    constant: list[int]
    """The columns that never vary."""
    provenance: Callable[[], Provenance]
    findings: tuple[Finding, ...]
    context: int | None = None
    """A column with no parents, so that the other end's neighbours are enough to separate it."""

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

    def result(self, marks: Marks, changing: tuple[int, ...] = ()) -> Result:
        """The result that these marks stand for."""
        self.evidence.close(self.test)
        if self.evidence.nothing_testable():
            raise nothing_to_test(self.test)
        overruled = [
            Conflict("separation", self._sorted(nodes[:2]) + self._sorted(nodes[2:]), cause)
            for nodes, cause in self.evidence.overruled
        ]
        return Result(
            marks.graph(self.table.labels),
            self.provenance(),
            self.evidence,
            marks.reasons,
            (*overruled, *marks.conflicts(self.table.labels)),
            self.findings,
            self.table.names(changing),
        )

    def _sorted(self, columns: tuple[int, ...]) -> tuple[Label, ...]:
        return tuple(sorted(self.table.names(columns), key=label_key))


def nothing_to_test(test: CITest) -> UntestableError:
    return UntestableError(
        f"No query can be run: {test.name} needs at least {test.rows_needed(0)} rows on which "
        f"both columns are observed and vary, and the table has {test.table.n_rows} rows."
    )
