"""What a search returns."""

import os
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import attrs
import numpy as np

from andrey_core.citest.contract import CITest
from andrey_core.citest.queries import UNTESTABLE_BECAUSE, Status
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, label_key
from andrey_core.errors import InputError
from andrey_core.graph.graph import Edge, Graph
from andrey_core.graph.reasons import Conflict, Reason
from andrey_core.registry import distributions_of
from andrey_core.result.evidence import Evidence, Outcome, index_of, pair_index
from andrey_core.result.frames import data_frame
from andrey_core.result.stability import Stability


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
    return _versions() | distributions_of(test.name)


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
    stability: Stability | None = None
    """Set by `with_stability`."""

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
        kept = evidence.rows
        n_rows = int(kept[0][index]) if kept else self.provenance.n_rows
        return Query(a, b, self._names(evidence.given(index)), n_rows, float(evidence.p[index]))

    @property
    def untestable(self) -> list[Query]:
        """The queries that had no answer. None of them removed an edge."""
        return self._untestable(None)

    @property
    def untested_edges(self) -> list[Edge]:
        """The edges that are in the graph only because none of their queries had an answer."""
        outcome = self.evidence.outcome
        return [
            (a, text, b)
            for a, text, b in self.graph.edges()
            if outcome[index_of(*self.positions(a, b))] == Outcome.UNTESTABLE
        ]

    def untestable_between(self, a: Label, b: Label) -> list[Query]:
        """The queries of this pair that had no answer."""
        return self._untestable(index_of(*self.positions(a, b)))

    def explain(self, a: Label, b: Label) -> str:
        """Why the pair has its edge or none, what set each mark, and what the marks claim."""
        from andrey_core.result import explanation

        return explanation.explain(self, a, b)

    def edge_columns(self) -> dict[str, list[Any]]:
        """The columns of `to_frame`, as lists."""
        from andrey_core.result import explanation

        return explanation.edge_columns(self)

    def to_frame(self, backend: str | None = None) -> Any:
        """A row for each edge, with the test that came nearest and the rule behind each mark.

        `backend` is "pandas", "polars" or "pyarrow"; by default, the first that is installed.
        """
        return data_frame(self.edge_columns(), backend)

    def with_stability(self, stability: Stability) -> "Result":
        """This result, with frequencies that explanations, pictures and saved files then show."""
        if set(stability.nodes) != set(self.graph.nodes):
            raise InputError("The stability was measured on other columns than this result's.")
        return attrs.evolve(self, stability=stability)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole result as JSON, atomically. `andrey_core.load` reads it."""
        from andrey_core.result import storage

        storage.save(self, path)

    def _untestable(self, index: int | None) -> list[Query]:
        kept, found = self.evidence.rows, []
        for number, block in enumerate(self.evidence.untestable):
            rows = kept[1][number] if kept else np.full(len(block), self.provenance.n_rows)
            chosen = slice(None) if index is None else pair_index(block) == index
            for (x, y, status, *given), n in zip(block[chosen].tolist(), rows[chosen].tolist()):
                a, b = self._names((x, y))
                reason = UNTESTABLE_BECAUSE[Status(status)]
                found.append(Query(a, b, self._names(tuple(given)), n, None, reason))
        return found

    def positions(self, a: Label, b: Label) -> tuple[int, int]:
        """The column positions of two different labels."""
        if a == b:
            raise InputError(f"A pair needs two different columns; got {a!r} twice.")
        return self.graph.position(a), self.graph.position(b)

    def _names(self, positions: tuple[int, ...]) -> tuple[Label, ...]:
        return tuple(sorted((self.graph.nodes[i] for i in positions), key=label_key))
