"""The order in which the forward and backward phases run."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.data.table import Label
from andrey_core.errors import BudgetError
from andrey_core.graph.knowledge import Constraints
from andrey_core.scores.contract import Score
from andrey_core.search.greedy.moves import Problem, Search
from andrey_core.search.greedy.obeying import made_to_obey
from andrey_core.search.greedy.scoring import Ask, Family


def greedy_equivalence_search(
    score: Score,
    order: Ints,
    known: Constraints,
    labels: tuple[Label, ...],
    max_parents: int | None,
    report: Callable[[int], None],
) -> Bools:
    """The first stage of GFCI: the CPDAG over the columns in `order`; others stay isolated.

    An edge may stand for a hidden cause here, so no direction is imposed.
    """
    most = len(order) if max_parents is None else max_parents
    problem = Problem(lambda asked: [score.gains(*f) for f in asked], order, labels, most, report)
    within = known.among(order)
    search = Search(problem, within, within.required, directions=False)
    search.insert_edges()
    search.delete_edges()
    return _by_position(search.graph, order, len(labels))


def best_dag(
    ask: Ask,
    order: Ints,
    known: Constraints,
    idle: Bools,
    labels: tuple[Label, ...],
    max_parents: int,
    report: Callable[[int], None],
) -> Bools:
    """A DAG of the best class found that obeys the knowledge. `idle` pairs are never scored."""
    problem, idle = Problem(ask, order, labels, max_parents, report), idle[np.ix_(order, order)]
    known, free = known.among(order), Constraints.none(len(order))._replace(apart=idle)
    known = known._replace(apart=known.apart | idle & ~(known.required | known.required.T))
    dags = [_climb(problem, known, known.required)]
    if known.any:
        # Chickering's proof passes through edges that even true knowledge may rule out, so the
        # search also starts from the best class without it. A hub may put that out of reach.
        with suppress(BudgetError):
            unbound = Search(problem, free, free.required, directions=False)
            dags.append(_climb(problem, known, made_to_obey(_settle(unbound), known)))
        dags.sort(key=partial(_loss, problem, idle))
    return _by_position(dags[0], order, len(labels))


def _climb(problem: Problem, known: Constraints, start: Bools) -> Bools:
    return made_to_obey(_settle(Search(problem, known, start, directions=known.any)), known)


def _settle(search: Search) -> Bools:
    """Both phases in turn, until a class recurs. With gaps, gains need not add up round a loop."""
    seen = set()
    while (state := np.packbits(search.graph).tobytes()) not in seen:
        seen.add(state)
        search.insert_edges()
        search.delete_edges()
    return search.graph


def _loss(problem: Problem, idle: Bools, dag: Bools) -> float:
    """Minus what the edges of `dag` add to the score, one parent at a time."""
    families = []
    for child, column in zip(problem.order.tolist(), (dag & ~idle).T):
        parents = problem.order[column]
        families += [
            Family(child, parents[:i].tolist(), parents[i : i + 1]) for i in range(len(parents))
        ]
    # Rounded, so that equal scores tie.
    return -round(sum(gain for (gain,) in problem.ask(families) if gain > -np.inf), 4)


def _by_position(graph: Bools, order: Ints, n_columns: int) -> Bools:
    placed = np.zeros((n_columns, n_columns), bool)
    placed[np.ix_(order, order)] = graph
    return placed
