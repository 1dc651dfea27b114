"""The PC search."""

from typing import Any, Unpack

import numpy as np

from andrey_core.graph.extension import make_extendable
from andrey_core.graph.marks import Marks, Triple
from andrey_core.graph.meek import apply_meek_rules
from andrey_core.result.result import Result
from andrey_core.search.orientation.background import known_marks
from andrey_core.search.orientation.colliders import judge_triples, orient_colliders
from andrey_core.search.orientation.treks import restore_unexplained
from andrey_core.search.skeleton.consistency import make_consistent
from andrey_core.search.skeleton.depths import find_skeleton
from andrey_core.search.study.opening import IndepTest, open_study
from andrey_core.search.study.options import Options, SearchOptions
from andrey_core.search.study.study import Study


def pc(data: Any, indep_test: IndepTest = None, **options: Unpack[SearchOptions]) -> Result:
    """Find the CPDAG, assuming no hidden causes (Spirtes, Glymour and Scheines 2000).

    `data` is a 2-D array or any data frame. `indep_test` is a test's name, a built test, or a
    function `(x, y, condition_set) -> p` over labels. `SearchOptions` lists the options.
    """
    checked = Options.of("pc", options)
    with open_study("pc", data, indep_test, checked, hidden_causes=False) as study:
        return study.result(find_cpdag(study))


def find_cpdag(study: Study) -> Marks:
    """The skeleton, then knowledge, colliders and Meek's rules; again, if edges come back."""
    edges = make_consistent(study, find_skeleton(study))
    judged: dict[Triple, float] = {}
    while True:
        marks = known_marks(study, edges, hidden_causes=False)
        triples = marks.unshielded_triples()
        new = [triple for triple in triples if triple not in judged]
        judged.update(zip(new, judge_triples(study, edges, new).tolist()))
        orient_colliders(study, marks, triples, np.array([judged[triple] for triple in triples]))
        make_extendable(marks, judged)
        apply_meek_rules(marks)
        if not len(restored := restore_unexplained(study, marks)):
            return marks
        edges = np.vstack((edges, restored))
