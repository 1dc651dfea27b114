"""Why a pair has its edge, or none."""

from collections.abc import Iterator
from typing import Any

from andrey_core.data.table import Label
from andrey_core.graph.formats import MARK_NAMES
from andrey_core.graph.graph import ARROW, CIRCLE, MARKS, TAIL, Graph
from andrey_core.result.evidence import Outcome, index_of
from andrey_core.result.result import Query, Result
from andrey_core.result.wording import CLAIMS, RULES, SCORED_COLLIDER, rule_name

_MARK_WORDS = {TAIL: "tail", ARROW: "arrowhead", CIRCLE: "circle"}


class Explanation(str):
    """Text that a console or notebook shows as it is, a statement to a line."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str.__str__(self)


def explain(result: Result, a: Label, b: Label) -> Explanation:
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


def _answer(result: Result, query: Query) -> str:
    given = ", ".join(map(str, query.given)) or "no other column"
    alpha = result.provenance.settings["alpha"]
    p = "p < 1e-300" if not query.p_value else f"p = {query.p_value:.3g}"
    return f"given {given}: {p} at alpha {alpha:g}, on {query.n_rows:,} rows"


def _absence(result: Result, a: Label, b: Label, outcome: Outcome) -> Iterator[str]:
    test = result.provenance.settings["test"]
    if outcome == Outcome.TOTAL:
        parts = ", ".join(map(str, result.separating_set(a, b) or ()))
        yield f"One of them is an exact sum of {parts}, so they are linked through those."
        return
    if outcome == Outcome.EXCLUDED:
        yield (
            "The knowledge rules the edge out, or leaves it no direction that avoids a cycle. "
            "No test removed it."
        )
    elif outcome == Outcome.SCORED_OUT:
        yield "GFCI's first stage left the edge out, because it did not improve the score."
    elif outcome == Outcome.CONSTANT:
        fixed = [c for f in result.findings if f.kind == "constant" for c in f.columns]
        names = " and ".join(str(node) for node in (a, b) if node in fixed)
        yield f"They were not tested, because there is no variation in {names or 'a column'}."
    query = result.deciding_query(a, b)
    if query and result.separating_set(a, b) is not None:
        yield f"{test} found no dependence {_answer(result, query)}."
        yield (
            "That does not prove independence: a weak effect, or one that the test cannot "
            "see, gives the same answer. Nor does it rule out an indirect effect."
        )


def _presence(result: Result, a: Label, b: Label, outcome: Outcome) -> str:
    if outcome == Outcome.REQUIRED:
        return "The knowledge requires this edge, so no test could remove it."
    query = result.deciding_query(a, b)
    if query is None:
        return "No test of this pair could be run. The edge is kept, but is no evidence of a link."
    settings = result.provenance.settings
    depth = settings.get("max_depth")
    limit = "" if depth is None else f" Sets of more than {depth} were not tried (max_depth)."
    kept = any(c.rule == "separation" and {a, b} in c.pairs for c in result.conflicts)
    return (
        f"No set that {'fits the graph' if kept else 'was tried'} separates them. The nearest that "
        f"{settings['test']} came was "
        f"{_answer(result, query)}.{limit}"
    )


def _claim(result: Result, a: Label, text: str, b: Label) -> str:
    if _is_context(result, a):
        return (
            f"This claims that the mechanism of {b} changes with the context {a}. It does not "
            "say what about the context changes it."
        )
    return CLAIMS["pag" if result.graph.kind == "pag" else "cpdag", text].format(a=a, b=b)


def _is_context(result: Result, node: Label) -> bool:
    settings = result.provenance.settings
    return "context" in settings and settings["context"] == node


def _marks(result: Result, a: Label, text: str, b: Label) -> Iterator[str]:
    at_a, at_b = (_MARK_WORDS[mark] for mark in MARKS[text])
    why_a, why_b = _why(result, b, a), _why(result, a, b)
    if why_a is None and why_b is None:
        yield "No collider, rule or knowledge settled either end."
    elif why_a == why_b:
        yield f"The {at_a} at {a} and the {at_b} at {b} come from {why_a}."
    else:
        for mark, node, why in ((at_a, a, why_a), (at_b, b, why_b)):
            yield f"The {mark} at {node} " + (f"comes from {why}." if why else "is undecided.")


def _why(result: Result, far: Label, near: Label) -> str | None:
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
        return f"a collider: {SCORED_COLLIDER.format(*names)}"
    source = "a collider" if collides else rule_name(reason.rule)
    return f"{source}: {RULES[reason.rule].format(*names)}"


def _untestable(result: Result, a: Label, b: Label) -> Iterator[str]:
    if queries := result.untestable_between(a, b):
        first = queries[0]
        given = ", ".join(map(str, first.given)) or "no other column"
        more = f" Nor could {len(queries) - 1:,} more of their queries." if queries[1:] else ""
        yield (
            f"They could not be tested given {given}: {first.reason} ({first.n_rows:,} rows).{more}"
        )


def edge_columns(result: Result) -> dict[str, list[Any]]:
    names = ["source", "edge", "target", "p_value", "given", "n_rows"]
    names += ["source_mark", "source_reason", "target_mark", "target_reason"]
    names += ["frequency", "mark_frequency"] if result.stability else []
    rows = []
    for a, text, b in result.graph.edges():
        query = result.deciding_query(a, b)
        row: list[Any] = [a, text, b]
        given = ", ".join(map(str, query.given)) if query else None
        row += [query.p_value, given, query.n_rows] if query else [None] * 3
        for mark, ends in zip(MARKS[text], ((b, a), (a, b))):
            reason = result.reasons.get(result.positions(*ends))
            row += [MARK_NAMES[mark], reason and reason.rule]
        if stable := result.stability:
            row += [stable.frequency(a, b), stable.marks(a, b).get(text, 0.0)]
        rows.append(row)
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}
