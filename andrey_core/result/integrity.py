"""Checks of a result that was read from a file, so that damage shows on loading and not on use."""

from collections.abc import Iterable
from types import UnionType
from typing import Any

import numpy as np

from andrey_core.citest.queries import UNTESTABLE_BECAUSE
from andrey_core.data.arrays import Ints
from andrey_core.graph.graph import Graph
from andrey_core.graph.mixed import KINDS
from andrey_core.result.evidence import Evidence, Outcome
from andrey_core.result.explanation import explain
from andrey_core.result.provenance import Provenance
from andrey_core.result.record import Record
from andrey_core.result.stability import Stability


def typed(value: Any, kind: type | UnionType, what: str) -> Any:
    """`value`, if it is of this type."""
    if not isinstance(value, kind):
        raise TypeError(f"{what} is of type {type(value).__name__}")
    return value


def require_whole(result: Record) -> None:
    """Raise if a field has the wrong type or range, or names what the result lacks."""
    graph = result.graph
    _require(graph.kind in KINDS, "the kind of graph")
    _check_provenance(result.provenance)
    _check_evidence(result.evidence, len(graph.nodes))
    if result.stability:
        _check_stability(result.stability, graph)
    for finding in result.findings:
        _texts((finding.kind, finding.message), "a finding")
    for conflict in result.conflicts:
        _texts((conflict.rule, conflict.cause), "a conflict")
        str(conflict)  # Fails with too few nodes for its rule.
    read = [node for pair, reason in result.reasons.items() for node in (*pair, *reason.nodes)]
    _require(all(type(i) is int and 0 <= i < len(graph.nodes) for i in read), "a reason's column")
    # Only the explanations know which marks and rules there are, and how many columns each rule
    # reads. So one edge of each sort is explained.
    sorts: dict[Any, Any] = {text: (a, b) for a, text, b in graph.edges()}
    for (i, j), reason in result.reasons.items():
        pair = graph.nodes[i], graph.nodes[j]
        if graph.edge(*pair):
            sorts[typed(reason.rule, str, "a rule"), len(reason.nodes)] = pair
    for pair in sorts.values():
        explain(result, *pair)


def _check_provenance(made: Provenance) -> None:
    settings = typed(made.settings, dict, "settings")
    versions = typed(made.versions, dict, "versions")
    _texts((made.search, made.digest, made.method, *settings, *versions), "the provenance")
    _require(not made.tested or 0 < settings["alpha"] < 1, "alpha")
    _require(typed(made.n_rows, int, "n_rows") in range(1 << 63), "n_rows")


def _check_evidence(evidence: Evidence, n_nodes: int) -> None:
    def columns(places: Ints) -> bool:
        return bool(((places >= 0) & (places < n_nodes)).all())

    _require(np.isin(evidence.outcome, list(Outcome)).all(), "an outcome")
    _require(((evidence.p >= -1) & (evidence.p <= 1)).all(), "a p-value")
    _require(columns(evidence.conditions), "a condition")
    for index, gain in evidence.gains.items():
        _require(0 <= typed(index, int, "a pair") < len(evidence.p), "a pair")
        _require(np.isfinite(typed(gain, float, "a gain")), "a gain")
    for block in evidence.untestable:
        known = np.isin(block[:, 2], list(UNTESTABLE_BECAUSE)).all()
        fits = block.ndim == 2 and columns(np.delete(block, 2, axis=1))
        _require(known and fits, "an untestable query")


def _check_stability(stable: Stability, graph: Graph) -> None:
    for name in ("n_subsamples", "n_rows", "seed", "n_refused"):
        typed(getattr(stable, name), int, name)
    _require(stable.n_subsamples > 0, "n_subsamples")
    for (a, text, b), count in stable.counts.items():
        graph.edge(a, b)  # Fails on an unknown node.
        Graph((a, b), [(a, text, b)])  # Fails on an unknown mark.
        _require(0 <= typed(count, int, "a count") <= stable.n_subsamples, "a count")


def _texts(values: Iterable[Any], where: str) -> None:
    for value in values:
        typed(value, str, f"a text of {where}")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is out of range")
