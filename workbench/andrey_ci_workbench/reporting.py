"""One offline HTML page for a result."""

from collections import Counter
from typing import Any

import attrs
from jinja2 import Environment, PackageLoader, StrictUndefined

from andrey_ci_workbench.drawing import picture_of
from andrey_ci_workbench.reading.files import PathLike
from andrey_core import InputError, Result, Stability
from andrey_core.result.atomic import write_atomically
from andrey_core.result.wording import CLAIMS, rule_name

_MOST_LISTED = 200
_LEAST_SHARE = 0.2


def report(
    result: Result,
    path: PathLike | None = None,
    *,
    stability: Stability | None = None,
    title: str | None = None,
) -> str:
    """The page, with the graph, each edge's evidence, stability and findings; `path` saves it."""
    if not isinstance(result, Result):
        raise InputError(f"report takes a result; got {type(result).__name__}.")
    result = result.with_stability(stability) if stability else result
    graph, made, stable = result.graph, result.provenance, result.stability
    kind = "pag" if graph.kind == "pag" else "cpdag"
    marks = Counter(text for _, text, _ in graph.edges())
    absent = [
        (a, b, stable.frequency(a, b))
        for a, b in (stable.pairs() if stable else ())
        if stable and not graph.edge(a, b) and stable.frequency(a, b) >= _LEAST_SHARE
    ]
    environment = Environment(
        loader=PackageLoader("andrey_ci_workbench"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=title or "Causal graph",
        result=result,
        made=made,
        svg=picture_of(result, None, linked=True).svg(),
        legend=[
            (text, marks[text], claim.format(a="A", b="B"))
            for (own, text), claim in CLAIMS.items()
            if own == kind and text in marks
        ],
        edges=_edges(result),
        absent=absent,
        least_share=_LEAST_SHARE,
        untestable=result.untestable,
        most=_MOST_LISTED,
        settings=_settings(result),
    )
    if path is not None:
        write_atomically(path, page.encode())
    return page


def _edges(result: Result) -> list[dict[str, Any]]:
    columns = result.edge_columns()
    rows = [dict(zip(columns, cells)) for cells in zip(*columns.values())]
    for row in rows:
        rules = filter(None, (row["source_reason"], row["target_reason"]))
        row["rules"] = ", ".join(dict.fromkeys(map(rule_name, rules)))
        row["explanation"] = result.explain(row["source"], row["target"]).split("\n")[1:]
    return rows


def _settings(result: Result) -> dict[str, str]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{k} = {v}" for k, v in value.items() if v != ()) or "none"
        return "none" if value is None else str(value)

    made = attrs.asdict(result.provenance, recurse=False)
    shown = {"search": made["search"], **made["settings"], "versions": made["versions"]}
    return {name: text(value) for name, value in shown.items()} | {"data (SHA-256)": made["digest"]}
