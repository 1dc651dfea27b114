"""The GES search."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any, Unpack

import numpy as np

from andrey_core.data.arrays import Bools
from andrey_core.data.canonical import tie_ranks
from andrey_core.data.findings.screening import Finding, copied_columns, screen_table
from andrey_core.data.table import Table
from andrey_core.errors import InputError
from andrey_core.graph.knowledge import Constraints
from andrey_core.registry import SCORES
from andrey_core.result.evidence import Evidence, Outcome, index_of
from andrey_core.result.provenance import versions_with
from andrey_core.result.result import Result
from andrey_core.scores.bic import LinearBIC
from andrey_core.scores.making import AnyScore, as_score
from andrey_core.search.greedy.obeying import marks_of
from andrey_core.search.greedy.phases import best_dag
from andrey_core.search.greedy.scoring import Ask, Family, Scoring
from andrey_core.search.study.options import Options, RunOptions
from andrey_core.search.study.run import Method, open_run
from andrey_core.seeding import resolve_seed

_LEAST_ROWS = 7
"""For one pair, and two more for each condition: a family that fits fewer rows would fit any."""


class GesOptions(RunOptions, total=False):
    """The keyword arguments of `ges`."""

    score_options: Mapping[str, Any] | None


def ges(data: Any, score: AnyScore | None = None, **options: Unpack[GesOptions]) -> Result:
    """Find the CPDAG with the best score, assuming no hidden causes (Chickering 2002).

    `score` is a score's name, a built score, or a function from a `Table` to one. `data` is as
    for `pc`, and `GesOptions` lists the options.
    """
    score_options = options.pop("score_options", None)
    checked = Options.of("ges", options, GesOptions)
    build = partial(_method, data, score, score_options, checked)
    with open_run("ges", build, checked, hidden_causes=False) as run:
        table, known, progress = run.method.table, run.constraints, run.execution.progress
        ranks, fixed = tie_ranks(table), table.constant & (table.n_rows > 0)
        idle, constant = fixed[:, None] | fixed, np.flatnonzero(fixed).tolist()
        progress.start("Greedy search", 2 * table.n_columns)
        with closing(Scoring(run.method.value, constant, run.execution)) as ask:
            dag = best_dag(
                ask,
                np.argsort(ranks),
                known,
                idle,
                table.labels,
                _most_conditions(table, checked.max_depth),
                lambda edges: progress.update(edges, f"{edges:,} edges"),
            )
            evidence = _evidence(ask, table, dag, known, idle)
        marks = marks_of(dag, known, ranks, constant)
        graph, conflicts = marks.graph(table.labels), marks.conflicts(table.labels)
        return Result(graph, run.provenance(), evidence, marks.reasons, conflicts, run.findings)


def _method(data: Any, given: AnyScore | None, score_options: Any, options: Options) -> Method:
    seed = resolve_seed(options.seed)
    score = as_score(given, data, options.missing, score_options, seed)
    if not score.score_equivalent:
        raise InputError(
            f"ges needs a score that is equal for DAGs with the same independences, and "
            f"{score.name} is not."
        )
    settings = {
        "score": score.name,
        "score_options": score.settings(),
        "seed": seed,
        "missing": "error" if score.table.complete else "testwise",
    }
    versions = versions_with(SCORES.distributions_of(score.name))
    screen = partial(_screen, score.table, getattr(score, "inner", score))
    return Method(score, score.table, settings, versions, screen)


def _screen(table: Table, score: Any) -> tuple[Finding, ...]:
    """Refuse a table on which no search can work, and return what may mislead this score."""
    if not table.n_rows:  # An oracle's.
        return ()
    if table.n_rows < _LEAST_ROWS:
        raise InputError(f"ges needs at least {_LEAST_ROWS} rows; the table has {table.n_rows}.")
    ranked, monotone = getattr(score, "rank_based", False), isinstance(score, LinearBIC)
    if found := copied_columns(table, ranked=ranked):
        raise InputError(" ".join(finding.message for finding in found[:5]))
    return screen_table(table, None, linear=monotone and not ranked, monotone=monotone)


def _most_conditions(table: Table, max_depth: int | None) -> int:
    most = (table.n_rows - _LEAST_ROWS) // 2 if table.n_rows else table.n_columns
    return most if max_depth is None else min(most, max_depth)


def _unscorable(ask: Ask, table: Table, idle: Bools) -> Bools:
    """The pairs to which gaps leave too few rows for any gain."""
    found = np.zeros_like(idle)
    if not table.complete:
        others = map(np.flatnonzero, np.tril(~idle, -1))
        asked = [Family(y, [], earlier) for y, earlier in enumerate(others) if len(earlier)]
        for (y, _, earlier), gains in zip(asked, ask(asked)):
            found[y, earlier] = gains == -np.inf
    return found


def _evidence(ask: Ask, table: Table, dag: Bools, known: Constraints, idle: Bools) -> Evidence:
    """Why each pair has its edge or none, and what each edge adds to its child's other parents."""
    reasons = (
        (known.required | known.required.T, Outcome.REQUIRED),
        (dag | dag.T, Outcome.DEPENDENT),
        (known.apart, Outcome.EXCLUDED),
        (idle, Outcome.CONSTANT),
        (_unscorable(ask, table, idle), Outcome.UNTESTABLE),
    )
    pairs = np.tri(len(dag), k=-1, dtype=bool)
    holds, outcomes = [where[pairs] for where, _ in reasons], [why for _, why in reasons]
    outcome = np.select(holds, outcomes, Outcome.SCORED_OUT).astype(np.uint8)
    edges = np.argwhere(dag & ~idle).tolist()
    found = ask(
        [
            Family(y, [z for z in np.flatnonzero(dag[:, y]).tolist() if z != x], np.array([x]))
            for x, y in edges
        ]
    )
    gains = {index_of(*edge): float(g) for edge, (g,) in zip(edges, found) if np.isfinite(g)}
    return Evidence.of_score(outcome, gains)
