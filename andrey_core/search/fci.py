"""The FCI search."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

from andrey_core.data.arrays import Floats, Ints
from andrey_core.graph.marks import Marks, Triple
from andrey_core.graph.pag_rules import apply_pag_rules
from andrey_core.result.result import Result
from andrey_core.search.orientation.background import known_marks
from andrey_core.search.orientation.colliders import judge_triples, orient_colliders
from andrey_core.search.possible_dsep.removal import remove_by_possible_dsep
from andrey_core.search.skeleton.consistency import make_consistent
from andrey_core.search.skeleton.depths import find_skeleton
from andrey_core.search.study.opening import IndepTest, open_study
from andrey_core.search.study.options import Options, SearchOptions
from andrey_core.search.study.study import Study


def fci(data: Any, indep_test: IndepTest = None, **options: Unpack[SearchOptions]) -> Result:
    """Find the PAG, allowing hidden causes and selection (Spirtes et al. 2000; Zhang 2008).

    The arguments are those of `pc`.
    """
    checked = Options.of("fci", options)
    with open_study("fci", data, indep_test, checked, hidden_causes=True) as opened:
        study = opened.allowing_selection()
        edges = make_consistent(study, remove_by_possible_dsep(study, find_skeleton(study)))
        return study.result(orient_pag(study, edges, judge_triples))


def orient_pag(
    study: Study, edges: Ints, judge: Callable[[Study, Ints, Sequence[Triple]], Floats]
) -> Marks:
    """Knowledge, then the colliders that `judge` finds, then the ten rules."""
    marks = known_marks(study, edges, hidden_causes=True)
    triples = marks.unshielded_triples()
    orient_colliders(study, marks, triples, judge(study, edges, triples))
    verdicts: dict[Triple, float] = {}

    def judge_once(asked: Sequence[Triple]) -> list[float]:
        new = sorted(set(asked) - verdicts.keys())
        verdicts.update(zip(new, judge_triples(study, edges, new).tolist()))
        return [verdicts[triple] for triple in asked]

    apply_pag_rules(marks, judge_once)
    return marks
