"""A result as versioned JSON."""

import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label
from andrey_core.errors import InputError
from andrey_core.graph.graph import Graph
from andrey_core.graph.reasons import Conflict, Reason
from andrey_core.result.atomic import write_atomically
from andrey_core.result.encoding import (
    decode,
    encode,
    pack,
    require_shallow,
    require_storable,
    unpack,
)
from andrey_core.result.evidence import Evidence
from andrey_core.result.integrity import require_whole, typed
from andrey_core.result.provenance import Provenance
from andrey_core.result.record import Record
from andrey_core.result.stability import Stability

FORMAT, VERSION = "andrey-ci result", 1
_BY_PAIR = {"outcome": "u1", "p": "<f8", "separated": "?", "estimated": "?", "size": "u1"}
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, zlib.error)


def save(result: Record, path: str | os.PathLike[str]) -> None:
    """Write `result` to `path`, atomically."""
    graph, made, stable = result.graph, result.provenance, result.stability
    require_storable(graph.nodes)

    def places(labels: Iterable[Label]) -> list[int]:
        return [graph.position(label) for label in labels]

    document = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": encode(attrs.asdict(made, recurse=False)),
        "kind": graph.kind,
        "nodes": encode(list(graph.nodes)),
        "edges": [encode(list(edge)) for edge in graph.edges()],
        "reasons": [
            [int(a), int(b), rule, list(map(int, nodes))]
            for (a, b), (rule, nodes) in sorted(result.reasons.items())
        ],
        "conflicts": [[c.rule, places(c.nodes), c.cause] for c in result.conflicts],
        "findings": [[f.kind, places(f.columns), f.message] for f in result.findings],
        "changing": places(result.changing),
        "stability": stable
        and {
            **attrs.asdict(stable, filter=attrs.filters.exclude("nodes", "counts")),
            "counts": [[*encode(list(edge)), count] for edge, count in stable.counts.items()],
        },
        "evidence": _evidence_to_json(result.evidence),
    }
    # A line for each field keeps the file fit to read and to compare.
    lines = [f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items()]
    write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def read(path: str | os.PathLike[str]) -> Record:
    """Read what `save` wrote, and refuse a file that is damaged."""
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"{name} is not a saved result: it is nested too deep.") from None
    except ValueError as error:
        raise InputError(
            f"{name} is not a saved result, or was cut short: it is not whole JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is JSON, but not a result saved by andrey-ci.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, which is newer than the version {VERSION} "
            "that this andrey-ci reads. Upgrade andrey-ci."
        )
    try:
        require_shallow(document)
        if version != VERSION:
            raise ValueError(f"no format version is {version!r}")
        result = _result(document)
        require_whole(result)
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged ({type(error).__name__}: {error!s:.200}).") from None
    return result


def _result(document: dict[str, Any]) -> Record:
    for field in ("nodes", "edges", "reasons", "conflicts", "findings"):
        typed(document[field], list, field)
    nodes = tuple(decode(document["nodes"]))
    # A dict, because a negative place must not count from the end.
    at = dict(enumerate(nodes))

    def labels(places: Any) -> tuple[Label, ...]:
        return tuple(at[place] for place in typed(places, list, "a list of columns"))

    stability = None
    if stable := document["stability"]:
        counts = {(a, text, b): count for a, text, b, count in decode(stable["counts"])}
        stability = Stability(nodes, **{**stable, "counts": counts})
    return Record(
        Graph(nodes, decode(document["edges"]), document["kind"]),
        Provenance(**decode(document["provenance"])),
        _evidence_from_json(document["evidence"], len(nodes)),
        {(a, b): Reason(rule, tuple(read)) for a, b, rule, read in document["reasons"]},
        tuple(Conflict(rule, labels(of), cause) for rule, of, cause in document["conflicts"]),
        tuple(Finding(kind, labels(of), message) for kind, of, message in document["findings"]),
        labels(document["changing"]),
        stability,
    )


def _evidence_to_json(evidence: Evidence) -> dict[str, Any]:
    return {
        **{name: pack(getattr(evidence, name), dtype) for name, dtype in _BY_PAIR.items()},
        "conditions": pack(evidence.conditions, "<i4"),
        "untestable": [pack(block, "<i4") for block in evidence.untestable],
        "rows": [pack(counts, "<i4") for counts in evidence.rows] or None,
        "gains": sorted(evidence.gains.items()),
    }


def _evidence_from_json(saved: dict[str, Any], n_nodes: int) -> Evidence:
    n_pairs = n_nodes * (n_nodes - 1) // 2
    # These two keys are optional: a file without them holds no estimate and no gain.
    saved = {"estimated": pack(np.zeros(n_pairs), "?"), "gains": [], **saved}
    arrays = {name: unpack(saved[name], dtype, (n_pairs,)) for name, dtype in _BY_PAIR.items()}
    untestable = [unpack(block, "<i4") for block in saved["untestable"]]
    lengths = [n_pairs, *map(len, untestable)]
    rows = zip(saved["rows"], lengths, strict=True) if saved["rows"] else ()
    return Evidence(
        conditions=unpack(saved["conditions"], "<i4", (int(arrays["size"].sum()),)),
        untestable=untestable,
        rows=[unpack(counts, "<i4", (length,)) for counts, length in rows],
        gains=dict(saved["gains"]),
        **arrays,
    )
