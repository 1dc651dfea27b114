"""One search in progress."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from andrey_core.arrays import Ints
from andrey_core.citest.findings import Finding
from andrey_core.citest.protocol import CITest
from andrey_core.errors import UntestableError
from andrey_core.execution.runner import Runner
from andrey_core.result.evidence import Evidence
from andrey_core.result.result import Provenance, Result
from andrey_core.search.knowledge import Constraints
from andrey_core.search.marks import Marks
from andrey_core.search.options import Options
from andrey_core.table import Table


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
        return Result(
            marks.graph(self.table.labels),
            self.provenance(),
            self.evidence,
            marks.reasons,
            marks.conflicts(self.table.labels),
            self.findings,
            self.table.names(changing),
        )


def nothing_to_test(test: CITest) -> UntestableError:
    return UntestableError(
        f"No query can be run: {test.name} needs at least {test.rows_needed(0)} rows on which "
        f"both columns are observed and vary, and the table has {test.table.n_rows} rows."
    )
