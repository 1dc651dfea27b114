"""The GFCI search."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.citest.callables import CallableTest
from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.data.table import Table
from andrey_core.errors import InputError, listing, require_choice
from andrey_core.graph.marks import Triple
from andrey_core.result.result import Result
from andrey_core.scores.bic import BasisBIC, LinearBIC
from andrey_core.scores.contract import Score
from andrey_core.search.fci import orient_pag
from andrey_core.search.ges import greedy_equivalence_search
from andrey_core.search.orientation.colliders import judge_triples
from andrey_core.search.possible_dsep.removal import remove_by_possible_dsep
from andrey_core.search.skeleton.consistency import make_consistent
from andrey_core.search.skeleton.depths import find_skeleton
from andrey_core.search.study.opening import IndepTest, open_study
from andrey_core.search.study.options import Options, SearchOptions
from andrey_core.search.study.study import Study

SCORES: dict[str, Callable[[Table], Score]] = {
    "linear": LinearBIC,
    "normal_scores": lambda table: LinearBIC(table.scored),
    "basis": BasisBIC,
}


def gfci(
    data: Any,
    indep_test: IndepTest = None,
    *,
    score: str | Callable[[Table], Score] | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Find the PAG by a greedy search, then tests (Ogarrio, Spirtes and Ramsey 2016).

    `score` overrides the one that the test declares: "linear", "normal_scores", "basis", or a
    function from a `Table` to a `Score`. The other arguments are those of `pc`.
    """
    checked = Options.of("gfci", options)
    if score is not None and not callable(score):
        require_choice("score", score, SCORES)
    if isinstance(indep_test, CITest) and not indep_test.table.n_rows:
        if data is None:
            raise InputError("gfci needs data to score, even where the test is an oracle.")
        indep_test = CallableTest(data, indep_test)
    extra = {"score": _name_of(score)}
    with open_study("gfci", data, indep_test, checked, hidden_causes=True, extra=extra) as opened:
        study = opened.allowing_selection()
        cpdag = study.execution.once(lambda: _first_stage(study, score), score)["cpdag"]
        edges = find_skeleton(study, joined := cpdag | cpdag.T)
        edges = make_consistent(study, remove_by_possible_dsep(study, edges, cpdag))

        def judge(study: Study, edges: Ints, triples: Sequence[Triple]) -> Floats:
            a, b, c = np.array(triples, np.intp).reshape(-1, 3).T
            collides = cpdag[a, b] & cpdag[c, b] & ~cpdag[b, a] & ~cpdag[b, c]
            verdicts = np.where(collides, 1.0, -1.0)
            # The score has no say on a triple that it lacks, or that knowledge opened.
            scored = joined[a, b] & joined[b, c] & ~joined[a, c]
            tested = np.flatnonzero(~scored | study.constraints.apart[a, c])
            verdicts[tested] = judge_triples(study, edges, [triples[i] for i in tested.tolist()])
            return verdicts

        return study.result(orient_pag(study, edges, judge))


def _name_of(score: object) -> str | None:
    """A name that is the same in every process, for results and checkpoints."""
    if isinstance(score, partial):
        return f"{_name_of(score.func)}{(*score.args, score.keywords)}"
    if score is None or isinstance(score, str):
        return score
    return getattr(score, "__qualname__", type(score).__qualname__)


def _first_stage(study: Study, score: str | Callable[[Table], Score] | None) -> dict[str, Array]:
    table, progress = study.table, study.execution.progress
    if isinstance(score, str):
        refused = {"linear": table.categories, "normal_scores": table.nominal}.get(score)
        if refused:
            columns = listing(table.names(sorted(refused)))
            raise InputError(f"The score {score!r} takes numbers, not {columns}; 'basis' does.")
        score = SCORES[score]
    order = np.argsort(study.ranks)
    progress.start("Greedy search", 2 * table.n_columns)
    cpdag = greedy_equivalence_search(
        (score or study.test.score)(table),
        order[~np.isin(order, study.constant)],
        study.constraints,
        table.labels,
        study.options.max_depth,
        lambda edges: progress.update(edges, f"{edges:,} edges"),
    )
    return {"cpdag": cpdag}
