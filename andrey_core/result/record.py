"""What a search found: the plain value that explanations and storage work on."""

from collections.abc import Mapping

import attrs
import numpy as np

from andrey_core.citest.queries import UNTESTABLE_BECAUSE, Status
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, label_key
from andrey_core.errors import InputError
from andrey_core.graph.graph import Graph
from andrey_core.graph.mixed import Edge
from andrey_core.graph.reasons import Conflict, Reason
from andrey_core.result.evidence import Evidence, Outcome, index_of, pair_index
from andrey_core.result.frozen import frozen_dict, frozen_setting
from andrey_core.result.provenance import Provenance
from andrey_core.result.stability import Stability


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
    estimated: bool = False
    """Whether the test stopped early on a plainly dependent pair, and estimated `p_value`."""


def _frozen(made: Provenance) -> Provenance:
    settings, versions = frozen_setting(made.settings), frozen_setting(made.versions)
    return attrs.evolve(made, settings=settings, versions=versions)


@attrs.frozen(eq=False, repr=False)
class Record:
    """A graph, with the evidence for each of its edges and marks."""

    graph: Graph
    provenance: Provenance = attrs.field(converter=_frozen)
    evidence: Evidence
    reasons: Mapping[tuple[int, int], Reason] = attrs.field(converter=frozen_dict)
    """By the positions `(a, b)`: what set the mark at b."""
    conflicts: tuple[Conflict, ...]
    """Orientations that the data claimed and the graph cannot hold."""
    findings: tuple[Finding, ...]
    """What in the data may make the graph wrong."""
    changing: tuple[Label, ...] = ()
    """From `cdnod`: the columns whose mechanism changes with the context."""
    stability: Stability | None = None
    """Set by `with_stability`."""

    def separating_set(self, a: Label, b: Label) -> tuple[Label, ...] | None:
        """The set that separated the pair, which may be empty; None if no test did."""
        index = index_of(*self.positions(a, b))
        return self._names(self.evidence.given(index)) if self.evidence.separated[index] else None

    def deciding_query(self, a: Label, b: Label) -> Query | None:
        """The query that separated the pair or, failing that, came nearest; None if none ran."""
        evidence, index = self.evidence, index_of(*self.positions(a, b))
        if evidence.p[index] < 0:
            return None
        n_rows = int(evidence.rows[0][index]) if evidence.rows else self.provenance.n_rows
        given, p = self._names(evidence.given(index)), float(evidence.p[index])
        return Query(a, b, given, n_rows, p, estimated=bool(evidence.estimated[index]))

    def gain(self, a: Label, b: Label) -> float | None:
        """What the pair's edge adds to the score; None if it has no edge, or was not scored."""
        return self.evidence.gains.get(index_of(*self.positions(a, b)))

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

    def _untestable(self, index: int | None) -> list[Query]:
        kept, found = self.evidence.rows, []
        for number, block in enumerate(self.evidence.untestable):
            rows = kept[1 + number] if kept else np.full(len(block), self.provenance.n_rows)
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
