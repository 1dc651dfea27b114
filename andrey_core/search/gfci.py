"""The GFCI search."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.citest.callables import CallableTest
from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.errors import InputError
from andrey_core.graph.marks import Triple
from andrey_core.registry import SCORES
from andrey_core.result.result import Result
from andrey_core.scores.contract import Score
from andrey_core.scores.making import AnyScore, as_score, check_choice, from_function, name_of
from andrey_core.search.fci import orient_pag
from andrey_core.search.greedy.phases import greedy_equivalence_search
from andrey_core.search.orientation.colliders import judge_triples
from andrey_core.search.possible_dsep.removal import remove_by_possible_dsep
from andrey_core.search.skeleton.consistency import make_consistent
from andrey_core.search.skeleton.depths import find_skeleton
from andrey_core.search.study.opening import IndepTest, open_study
from andrey_core.search.study.options import Options, SearchOptions
from andrey_core.search.study.study import Study


def gfci(
    data: Any,
    indep_test: IndepTest = None,
    *,
    score: AnyScore | None = None,
    score_options: Mapping[str, Any] | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Find the PAG by a greedy search, then tests (Ogarrio, Spirtes and Ramsey 2016).

    `score` overrides the one that the test declares. It is the name of an installed score, with
    its `score_options`; a built one; or a function from a `Table` to one. The other arguments are
    those of `pc`.
    """
    checked = Options.of("gfci", options)
    if score is not None or score_options:
        check_choice(score, score_options)
    if isinstance(indep_test, CITest) and not indep_test.table.n_rows:
        if data is None:
            raise InputError("gfci needs data to score, even where the test is an oracle.")
        indep_test = CallableTest(data, indep_test)
    extra: dict[str, Any] = {"score": None if score is None else name_of(score)}
    if settings := score.settings() if isinstance(score, Score) else score_options:
        extra["score_options"] = dict(settings)
    with open_study("gfci", data, indep_test, checked, hidden_causes=True, extra=extra) as opened:
        study = opened.allowing_selection()
        # A checkpoint must notice a change to the code behind a name.
        code = SCORES.find(score).factory if isinstance(score, str) else score
        stage = study.execution.once(lambda: _first_stage(study, score, score_options), code)
        cpdag = stage["cpdag"]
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


def _first_stage(
    study: Study, score: AnyScore | None, score_options: Mapping[str, Any] | None
) -> dict[str, Array]:
    table, progress = study.table, study.execution.progress
    # The test has accepted any gaps, and a function says for itself which columns it takes.
    if isinstance(score, str | Score):
        built = as_score(score, table, "testwise", score_options, study.test.seed)
    else:
        built = from_function(score or study.test.score, table)
    if not built.score_equivalent:
        raise InputError(f"The score {built.name} is not score-equivalent, as gfci requires.")
    order = np.argsort(study.ranks)
    progress.start("Greedy search", 2 * table.n_columns)
    cpdag = greedy_equivalence_search(
        built,
        order[~np.isin(order, study.constant)],
        study.constraints,
        table.labels,
        study.options.max_depth,
        lambda edges: progress.update(edges, f"{edges:,} edges"),
    )
    return {"cpdag": cpdag}
