"""The one skeleton search: order-independent, as in Colombo and Maathuis (2014)."""

import itertools
import math
from functools import cache

import numpy as np

from andrey_core.arrays import Array, Bools, Floats, Ints, filled
from andrey_core.citest.queries import Answers, Queries, Status
from andrey_core.errors import BudgetError
from andrey_core.execution.families import Families
from andrey_core.execution.subsets import Skips
from andrey_core.jit import plain_kernel, unsigned
from andrey_core.result.evidence import Outcome
from andrey_core.search.shortcut import settle
from andrey_core.search.study import Study

EDGE_BUDGET = 1 << 20
"""The most conditioning sets that one end of an edge may supply."""
_SURELY_WITHIN_BUDGET = EDGE_BUDGET.bit_length() - 1
"""A pool of this size has no more subsets than that."""
_BOUND = int(Status.BOUND)


def find_skeleton(study: Study, start: Bools | None = None) -> Ints:
    """Remove edges from `start`, or from the complete graph. Returns the rest as `[edge, 2]`.

    Pairs outside `start` are still tested with no conditions, which prunes Possible-D-SEP.
    Edges that were untestable with no conditions are not among them; the evidence has them.
    """
    edges, required = _marginal(study)
    if start is not None:
        kept = start[edges[:, 0], edges[:, 1]]
        study.evidence.set_outcome(edges[~kept], Outcome.SCORED_OUT)
        edges = edges[kept]
    sources, budget, depth = study.varying(required), Budget(study), 1
    while len(edges) and study.allows(depth):
        # Neighbours are frozen for the whole depth, which is what makes the order immaterial.
        pools = np.vstack((edges, sources)) if len(sources) else edges
        families = Families.between(edges, pools, study.ranks)
        if families.pool_starts[1] <= depth:  # The busiest column comes first.
            break
        edges = edges.compress(_deepen(study, edges, pools, families, depth, budget), axis=0)
        depth += 1
    return np.concatenate((edges, required)) if len(required) else edges


def _marginal(study: Study) -> tuple[Ints, Ints]:
    """The pairs that depend with no conditions, and those that knowledge joins untested."""
    evidence, known, n = study.evidence, study.constraints, len(study.ranks)
    allowed = filled(n * n, True, bool).reshape(n, n)
    for column in study.constant:
        allowed[column] = allowed[:, column] = False
    required: Ints = np.empty((0, 2), np.int32)
    if known.any:
        either = known.required | known.required.T
        required = Families.marginal(either)[0]
        evidence.set_outcome(required, Outcome.REQUIRED)
        evidence.set_outcome(Families.marginal(known.apart)[0], Outcome.EXCLUDED)
        allowed &= ~(either | known.apart)
    pairs, families = Families.marginal(allowed)
    edges = pairs.compress(separate(study, "Depth 0", pairs, families, 0), axis=0)
    if evidence.untestable:
        edges = edges[evidence.outcomes(edges) == Outcome.DEPENDENT]
    return edges, required


def _deepen(
    study: Study, edges: Ints, pools: Ints, families: Families, depth: int, budget: "Budget"
) -> Bools:
    """Which edges no `depth` neighbours of either end separate."""
    title, hubs = f"Depth {depth}", {}
    if families.pool_starts[1] > _SURELY_WITHIN_BUDGET:
        hubs = budget.exceeded(np.bincount(pools.ravel(), minlength=len(study.ranks)) - 1, depth)
    shortcut = settle(study, title, edges, families, depth, EDGE_BUDGET, list(hubs))
    rest = edges if shortcut is None else edges[~shortcut[0]]
    budget.refuse({hub: cause for hub, cause in hubs.items() if hub in rest})
    if shortcut is None:
        return separate(study, title, edges, families, depth)
    settled, gone = shortcut
    if len(rest):
        families = Families.between(rest, pools, study.ranks)
        gone[~settled] = ~separate(study, title, rest, families, depth)
    else:
        study.runner.pass_stage()
    return ~gone


def separate(
    study: Study,
    title: str,
    pairs: Ints,
    families: Families,
    size: int,
    wanted: Bools | None = None,
) -> Bools:
    """Seek a separating set of `size` for each wanted pair. Returns which are still joined."""
    tally = _Separation(len(pairs), size, study.options.alpha, wanted)
    if len(pairs):
        skips = Skips(tally.wanted, study.constraints.tiers, *study.evidence.blocked(pairs))
        study.runner.sweep(title, families, size, skips, tally, study.options.alpha)
        state = tally.state
        study.evidence.record(pairs, state["p"], state["sets"], state["bound"], tally.wanted)
        study.evidence.record_untestable(pairs, state["untestable"])
    return tally.wanted


class Budget:
    """Stops a search that cannot finish, as soon as that is plain."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._history: list[Ints] = []

    def check(self, pool_sizes: Ints, depth: int, anchors: Ints) -> None:
        """Refuse `depth` if it takes the pool of one of `anchors` past the budget."""
        self.refuse({anchors[i]: cause for i, cause in self.exceeded(pool_sizes, depth).items()})

    def exceeded(self, pool_sizes: Ints, depth: int) -> dict[int, tuple[int, int]]:
        """The pools that `depth` takes past the budget, with their size and the deepest that fits.

        A pool that two depths in a row have not shrunk is charged for all depths to come.
        """
        self._history.append(pool_sizes)
        limit, found = self._study.options.max_depth, {}
        for i in (pool_sizes > _SURELY_WITHIN_BUDGET).nonzero()[0].tolist():
            size = int(pool_sizes[i])
            stuck = len(self._history) > 2 and self._history[-3][i] == size
            last = (size if limit is None else limit) if stuck else depth
            if (fits := _depths_within_budget(size)) <= last:
                found[i] = size, fits - 1
        return found

    def refuse(self, hubs: dict[int, tuple[int, int]]) -> None:
        """Stop the search if there are any of these columns, which `exceeded` describes."""
        for hub, (size, deepest) in hubs.items():
            raise BudgetError(
                f"{self._study.table.labels[hub]!r} is a hub: an edge of it has {size} possible "
                f"conditions, whose subsets pass the budget of {EDGE_BUDGET:,} queries for one "
                f"edge. Set max_depth (--max-depth) to {deepest} or less; "
                f"{min(3, deepest)} is usual."
            )


@cache
def _depths_within_budget(size: int) -> int:
    """For how many depths, from 0, a pool of this size has no more subsets than the budget."""
    costs = itertools.accumulate(math.comb(size, depth) for depth in itertools.count())
    return next(depth for depth, cost in enumerate(costs) if cost > EDGE_BUDGET)


class _Separation:
    """For each pair: the first set that separates it or, failing that, the nearest miss."""

    def __init__(self, count: int, size: int, alpha: float, wanted: Bools | None) -> None:
        self._alpha = alpha
        self.wanted = filled(count, True, bool) if wanted is None else wanted.copy()
        self.state: dict[str, Array] = {
            "p": filled(count, -1.0),
            "sets": np.empty((count, size), np.int32),
            "bound": np.zeros(count, bool),
            # Each row is a pair's number, a status, and the conditions.
            "untestable": np.empty((0, size + 2), np.int32),
        }

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None:
        state, status = self.state, answers.status
        found = (self.wanted, state["p"], state["sets"], state["bound"])
        if _keep(queries.sets, queries.starts, pair_ids, answers.p, status, self._alpha, found):
            at = status > Status.BOUND
            rows = np.column_stack((pair_ids[at], status[at], queries.columns()[at, 2:]))
            state["untestable"] = np.vstack((state["untestable"], rows))

    def note(self) -> str:
        return f"{np.count_nonzero(self.wanted):,} edges left"


# Answers that workers gave for a pair after the one that closed it are dropped, so the outcome
# is that of asking one query at a time.
@plain_kernel
def _keep(
    sets: Ints,
    starts: Ints,
    pair_ids: Ints,
    p: Floats,
    status: Array,
    alpha: float,
    found: tuple[Array, ...],
) -> bool:
    wanted, best_p, best_set, bound = found
    any_untestable = False
    for group in range(len(sets)):
        for query in range(unsigned(starts[group]), unsigned(starts[group + 1])):
            pair = unsigned(pair_ids[query])
            if not wanted[pair]:
                status[query] = 0
            elif status[query] > _BOUND:
                any_untestable = True
            elif p[query] > best_p[pair]:
                best_p[pair], bound[pair] = p[query], status[query] == _BOUND
                wanted[pair] = p[query] <= alpha
                for i in range(sets.shape[1]):
                    best_set[pair, i] = sets[group, i]
    return any_untestable
