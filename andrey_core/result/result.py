"""What a search returns."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import attrs
import numpy as np

from andrey_core.citest.findings import Finding
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import UNTESTABLE_BECAUSE
from andrey_core.errors import InputError
from andrey_core.graph.graph import Graph
from andrey_core.registry import installed_test
from andrey_core.result.evidence import Evidence, index_of
from andrey_core.result.reasons import Conflict, Reason
from andrey_core.table import Label, label_key


@attrs.frozen
class Provenance:
    """How a result was made."""

    search: str
    settings: Mapping[str, Any]
    """Every option that can change the answer, the test's and the seed included."""
    n_rows: int
    digest: str
    """The SHA-256 of the data."""
    versions: Mapping[str, str]


def versions_for(test: CITest) -> dict[str, str]:
    """The versions of what computes this test's answers."""
    plugin = installed_test(test.name)
    own = {plugin.distribution: plugin.version} if plugin else {}
    return {**_versions(), **own}


@cache
def _versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in ("andrey-ci", "numpy", "scipy", "numba"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            found[name] = "unknown"
    return found


@attrs.frozen
class Query:
    """One query of a search, by label."""

    x: Label
    y: Label
    given: tuple[Label, ...]
    n_rows: int
    """The rows that it used; under test-wise deletion, those that it kept."""
    p_value: float | None = None
    reason: str | None = None
    """Why it was untestable, if it was."""


@attrs.frozen(eq=False, repr=False)
class Result:
    """A graph, with the evidence for each of its edges and marks."""

    graph: Graph
    provenance: Provenance
    evidence: Evidence
    reasons: Mapping[tuple[int, int], Reason]
    """By the positions `(a, b)`: what set the mark at b."""
    conflicts: tuple[Conflict, ...]
    """Orientations that the data claimed and the graph cannot hold."""
    findings: tuple[Finding, ...]
    """What in the data may make the graph wrong."""
    changing: tuple[Label, ...] = ()
    """From `cdnod`: the columns whose mechanism changes with the context."""

    def __repr__(self) -> str:
        made = self.provenance
        return f"Result({made.search} with {made.settings['test']}: {self.graph!r})"

    def separating_set(self, a: Label, b: Label) -> tuple[Label, ...] | None:
        """The set that separated the pair, which may be empty; None if no test did."""
        index = index_of(*self.positions(a, b))
        return self._names(self.evidence.given(index)) if self.evidence.separated[index] else None

    def deciding_query(self, a: Label, b: Label) -> Query | None:
        """The query that separated the pair or, failing that, came nearest; None if none ran."""
        evidence, index = self.evidence, index_of(*self.positions(a, b))
        if evidence.p[index] < 0:
            return None
        evidence.complete(np.array([index]))
        kept = evidence.rows()
        n_rows = int(kept[0][index]) if kept else self.provenance.n_rows
        return Query(a, b, self._names(evidence.given(index)), n_rows, float(evidence.p[index]))

    @property
    def untestable(self) -> list[Query]:
        """The queries that had no answer. None of them removed an edge."""
        queries, kept = self.evidence.untestable_queries(), self.evidence.rows()
        rows = [n for block in kept[1] for n in block.tolist()] if kept else None
        found = []
        for i, (x, y, given, status) in enumerate(queries):
            a, b = self._names((x, y))
            n_rows = rows[i] if rows else self.provenance.n_rows
            found.append(Query(a, b, self._names(given), n_rows, None, UNTESTABLE_BECAUSE[status]))
        return found

    def positions(self, a: Label, b: Label) -> tuple[int, int]:
        """The column positions of two different labels."""
        if a == b:
            raise InputError(f"A pair needs two different columns; got {a!r} twice.")
        return self.graph.position(a), self.graph.position(b)

    def _names(self, positions: tuple[int, ...]) -> tuple[Label, ...]:
        return tuple(sorted((self.graph.nodes[i] for i in positions), key=label_key))
