"""Why a pair has its edge, or none."""

from collections.abc import Iterator
from typing import Any

from andrey_core.data.table import Label
from andrey_core.graph.formats import MARK_NAMES
from andrey_core.graph.graph import Graph
from andrey_core.graph.mixed import ARROW, CIRCLE, MARKS, TAIL
from andrey_core.result.evidence import Outcome, index_of
from andrey_core.result.record import Query, Record
from andrey_core.result.wording import CLAIMS, GFCI_COLLIDER, RULES, SCORED_RULES, rule_name

_MARK_WORDS = {TAIL: "tail", ARROW: "arrowhead", CIRCLE: "circle"}
_NO_PROOF = (
    "That does not prove independence: a weak effect, or one that the {} cannot see, gives the "
    "same answer. Nor does it rule out an indirect effect."
)


class Explanation(str):
    """Text that a console or notebook shows as it is, a statement to a line."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str.__str__(self)


def explain(result: Record, a: Label, b: Label) -> Explanation:
    outcome = Outcome(result.evidence.outcome[index_of(*result.positions(a, b))])
    text = result.graph.edge(a, b)
    if text is None:
        lines = [f"{a} and {b} are not adjacent.", *_absence(result, a, b, outcome)]
    else:
        ((a, text, b),) = Graph((a, b), [(a, text, b)]).edges()
        lines = [f"{a} {text} {b}", _presence(result, a, b, outcome), *_marks(result, a, text, b)]
        if outcome != Outcome.UNTESTABLE:
            lines.append(_claim(result, a, text, b))
    lines += _untestable(result, a, b)
    lines += [str(conflict) for conflict in result.conflicts if {a, b} in conflict.pairs]
    if stable := result.stability:
        shares = ", ".join(f"{mark} {share:.0%}" for mark, share in stable.marks(a, b).items())
        lines.append(
            f"They were adjacent in {stable.frequency(a, b):.0%} of {stable.n_subsamples} "
            f"subsamples of {stable.n_rows:,} rows" + (f" ({shares})." if shares else ".")
        )
    return Explanation("\n".join(lines))


def _answer(result: Record, query: Query) -> str:
    given = ", ".join(map(str, query.given)) or "no other column"
    alpha = result.provenance.settings["alpha"]
    p = "p < 1e-300" if not query.p_value else f"p = {query.p_value:.3g}"
    early = " (an estimate: the test stopped early)" if query.estimated else ""
    return f"given {given}: {p}{early} at alpha {alpha:g}, on {query.n_rows:,} rows"


def _absence(result: Record, a: Label, b: Label, outcome: Outcome) -> Iterator[str]:
    made = result.provenance
    if outcome == Outcome.TOTAL:
        parts = ", ".join(map(str, result.separating_set(a, b) or ()))
        yield f"One of them is an exact sum of {parts}, so they are linked through those."
        return
    if outcome == Outcome.EXCLUDED:
        yield (
            "The knowledge rules the edge out, or leaves it no direction that avoids a cycle. "
            "No test removed it."
            if made.tested
            else "The knowledge rules the edge out."
        )
    elif outcome == Outcome.SCORED_OUT and made.tested:
        yield "GFCI's first stage left the edge out, because it did not improve the score."
    elif outcome == Outcome.SCORED_OUT:
        yield (
            f"An edge between them did not improve the score {made.method} in any way that the "
            f"search could add it.{_limit(result)}"
        )
        yield _NO_PROOF.format("score")
    elif outcome == Outcome.UNTESTABLE and not made.tested:
        yield "Too few rows hold both to score an edge, so its absence is no evidence."
    elif outcome == Outcome.CONSTANT:
        fixed = [c for f in result.findings if f.kind == "constant" for c in f.columns]
        names = " and ".join(str(node) for node in (a, b) if node in fixed)
        how = "tested" if made.tested else "scored"
        yield f"They were not {how}, because there is no variation in {names or 'a column'}."
    query = result.deciding_query(a, b)
    if query and result.separating_set(a, b) is not None:
        yield f"{made.method} found no dependence {_answer(result, query)}."
        yield _NO_PROOF.format("test")


def _presence(result: Record, a: Label, b: Label, outcome: Outcome) -> str:
    if not result.provenance.tested:
        return _gain(result, a, b, outcome)
    if outcome == Outcome.REQUIRED:
        return "The knowledge requires this edge, so no test could remove it."
    query = result.deciding_query(a, b)
    if query is None:
        return "No test of this pair could be run. The edge is kept, but is no evidence of a link."
    kept = any(c.rule == "separation" and {a, b} in c.pairs for c in result.conflicts)
    return (
        f"No set that {'fits the graph' if kept else 'was tried'} separates them. The nearest that "
        f"{result.provenance.method} came was {_answer(result, query)}.{_limit(result)}"
    )


def _gain(result: Record, a: Label, b: Label, outcome: Outcome) -> str:
    required = "The knowledge requires this edge. " if outcome == Outcome.REQUIRED else ""
    if (gain := result.gain(a, b)) is None:
        return f"{required}It could not be scored."
    return (
        f"{required}Beside the other edges, it {'improves' if gain >= 0 else 'worsens'} the score "
        f"{result.provenance.method} by {abs(gain):,.1f}."
    )


def _limit(result: Record) -> str:
    depth = result.provenance.settings.get("max_depth")
    return "" if depth is None else f" Sets of more than {depth} were not tried (max_depth)."


def _claim(result: Record, a: Label, text: str, b: Label) -> str:
    if _is_context(result, a):
        return (
            f"This claims that the mechanism of {b} changes with the context {a}. It does not "
            "say what about the context changes it."
        )
    return CLAIMS["pag" if result.graph.kind == "pag" else "cpdag", text].format(a=a, b=b)


def _is_context(result: Record, node: Label) -> bool:
    settings = result.provenance.settings
    return "context" in settings and settings["context"] == node


def _marks(result: Record, a: Label, text: str, b: Label) -> Iterator[str]:
    at_a, at_b = (_MARK_WORDS[mark] for mark in MARKS[text])
    why_a, why_b = _why(result, b, a), _why(result, a, b)
    if why_a is None and why_b is None:
        yield "No collider, rule or knowledge settled either end."
    elif why_a == why_b:
        yield f"The {at_a} at {a} and the {at_b} at {b} come from {why_a}."
    else:
        for mark, node, why in ((at_a, a, why_a), (at_b, b, why_b)):
            yield f"The {mark} at {node} " + (f"comes from {why}." if why else "is undecided.")


def _why(result: Record, far: Label, near: Label) -> str | None:
    """What set the mark at `near`."""
    reason = result.reasons.get(result.positions(far, near))
    if reason is None:
        return None
    names = [result.graph.nodes[node] for node in reason.nodes]
    if reason.rule == "forbidden" and _is_context(result, names[1]):
        return f"the role of {names[1]}: nothing points into the context"
    if collides := reason.rule.endswith("collider"):
        names[::2] = sorted(names[::2], key=str)
    if reason.rule == "collider" and result.provenance.search == "gfci":
        return f"a collider: {GFCI_COLLIDER.format(*names)}"
    source = "a collider" if collides else rule_name(reason.rule)
    rules = RULES if result.provenance.tested else SCORED_RULES
    return f"{source}: {rules[reason.rule].format(*names)}"


def _untestable(result: Record, a: Label, b: Label) -> Iterator[str]:
    if queries := result.untestable_between(a, b):
        first = queries[0]
        given = ", ".join(map(str, first.given)) or "no other column"
        more = f" Nor could {len(queries) - 1:,} more of their queries." if queries[1:] else ""
        yield (
            f"They could not be tested given {given}: {first.reason} ({first.n_rows:,} rows).{more}"
        )


def edge_columns(result: Record) -> dict[str, list[Any]]:
    tested = result.provenance.tested
    names = ["source", "edge", "target", *(["p_value", "given", "n_rows"] if tested else ["gain"])]
    names += ["source_mark", "source_reason", "target_mark", "target_reason"]
    names += ["frequency", "mark_frequency"] if result.stability else []
    names += ["estimated"] if tested else []
    rows = []
    for a, text, b in result.graph.edges():
        row: dict[str, Any] = {"source": a, "edge": text, "target": b, "gain": result.gain(a, b)}
        if query := result.deciding_query(a, b):
            row |= {"p_value": query.p_value, "n_rows": query.n_rows, "estimated": query.estimated}
            row["given"] = ", ".join(map(str, query.given))
        for end, mark, ends in zip(("source", "target"), MARKS[text], ((b, a), (a, b))):
            reason = result.reasons.get(result.positions(*ends))
            row[f"{end}_mark"], row[f"{end}_reason"] = MARK_NAMES[mark], reason and reason.rule
        if stable := result.stability:
            row["frequency"] = stable.frequency(a, b)
            row["mark_frequency"] = stable.marks(a, b).get(text, 0.0)
        rows.append(row)
    return {name: [row.get(name) for row in rows] for name in names}
