"""The insertions and deletions of greedy equivalence search (Chickering 2002).

Nodes are numbered in canonical order, so that equal gains are settled the same way for any
order of the columns. Sets of nodes are the bits of Python integers.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.table import Label
from andrey_core.errors import BudgetError
from andrey_core.graph.equivalence import dag_to_cpdag, pdag_to_dag
from andrey_core.graph.knowledge import Constraints
from andrey_core.search.greedy.obeying import obeying_dag
from andrey_core.search.greedy.scoring import Ask, Family

_MOST_CLIQUES = 1 << 14
"""Fourteen neighbours that are all joined. Every move near them scores each subset again."""
_Deletion = tuple[float, int, int, int]
"""Minus the gain; y; x; and the clique of y's neighbours that become its parents."""
_Move = tuple[float, int, int, int, int, int]
"""Minus the gain; y; x; the clique of y's neighbours that become its parents; y's version; and the
place of the next best x for that clique, or 0 if it has been offered."""
_Insertions = tuple[list[float], list[int]]
"""Minus the gain of each x that has one, the best first, and those x."""


def _members(bits: int) -> Iterator[int]:
    while bits:
        low = bits & -bits
        yield low.bit_length() - 1
        bits ^= low


def _bits(flags: Bools) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Problem(NamedTuple):
    """What every phase of one search shares."""

    ask: Ask
    order: Ints
    """The position of each node's column."""
    labels: tuple[Label, ...]
    max_parents: int
    """No move conditions on more columns."""
    report: Callable[[int], None]
    """Gets the count of edges."""


class Search:
    """A class of DAGs, as the CPDAG `graph`, that starts as the class of the DAG `start`.

    It keeps required edges and makes no edge between a pair that is `apart`. With `directions`,
    it also stays among the classes that have a DAG which obeys all of the knowledge.
    """

    def __init__(
        self, problem: Problem, known: Constraints, start: Bools, *, directions: bool
    ) -> None:
        self._ask, self._order, self._labels, self._max_parents, self._report = problem
        n, self._columns = len(start), problem.order.tolist()
        self._known, self._directions = known, directions
        barred = known.forbidden | known.required.T if directions else np.zeros_like(start)
        self._allowed = ~(known.apart | barred.T | np.eye(n, dtype=bool))
        """At `[y, x]`: whether x may become a parent of y."""
        self._no_parent, self._no_child = [*map(_bits, barred.T)], [*map(_bits, barred)]
        self._improving: dict[tuple[int, int], _Insertions] = {}
        self._losses: dict[tuple[int, int, int], float] = {}
        """By y, x and the other parents: what y's score loses without x."""
        self._version = [0] * n
        self._parents, self._undirected = [0] * n, [0] * n
        self._out, self._adjacent = [0] * n, [0] * n
        self._edges = int(start.sum())
        self.graph = np.zeros((n, n), bool)
        self._become(_class_of(start.copy()))

    def insert_edges(self) -> None:
        """The forward phase: make the best valid insertion until none gains."""
        moves: list[_Move] = []
        blocked: list[tuple[_Move, int]] = []
        stale = (1 << len(self.graph)) - 1
        while True:
            fresh = []
            for y in _members(stale):
                self._version[y] += 1
                fresh += [(y, c) for c in self._cliques(y) if self._may_be_parents(y, c)]
            self._score_insertions([(y, self._parents[y] | clique) for y, clique in fresh])
            for y, clique in fresh:
                self._offer(moves, y, clique, 0)
            while moves:
                loss, y, x, clique, version, following = heapq.heappop(moves)
                if version != self._version[y]:
                    continue
                if following:
                    self._offer(moves, y, clique, following)
                if self._adjacent[y] >> x & 1:
                    continue
                if self._undirected[y] & self._adjacent[x] & ~clique:
                    continue
                if path := self._path(y, clique, x):
                    blocked.append(((loss, y, x, clique, version, 0), path))
                    continue
                graph = self.graph.copy()
                graph[x, y] = True
                for node in _members(clique & ~self._adjacent[x]):
                    graph[y, node] = False
                if self._obeys(graph := _class_of(graph)):
                    break
            else:
                return
            self._edges += 1
            stale, changed = self._become(graph)
            stale |= self._undirected[x] & self._undirected[y]
            # A move that a path blocked gets another look when one of its edges may have changed.
            waiting, blocked = blocked, []
            for move, path in waiting:
                if (path & changed).bit_count() > 1:
                    heapq.heappush(moves, move)
                elif not stale >> move[1] & 1:
                    blocked.append((move, path))

    def _offer(self, moves: list[_Move], y: int, clique: int, place: int) -> None:
        """Queue one insertion into y. Worse ones wait for their turn, which seldom comes."""
        losses, causes = self._improving[y, self._parents[y] | clique]
        adjacent = self._adjacent[y]
        while place < len(causes):
            x, place = causes[place], place + 1
            if not adjacent >> x & 1:
                heapq.heappush(moves, (losses[place - 1], y, x, clique, self._version[y], place))
                return

    def delete_edges(self) -> None:
        """The backward phase: make the best valid deletion until none gains."""
        gaining: dict[int, list[_Deletion]] = {}
        stale = (1 << len(self.graph)) - 1
        while True:
            gaining |= self._gaining_deletions(stale)
            for _, y, x, clique in sorted(chain.from_iterable(gaining.values())):
                graph = self.graph.copy()
                graph[x, y] = graph[y, x] = False
                for node in _members(self._undirected[y] & self._adjacent[x] & ~clique):
                    graph[node, y] = False
                    graph[node, x] &= not graph[x, node]
                if self._obeys(graph := _class_of(graph)):
                    break
            else:
                return
            self._edges -= 1
            stale = self._become(graph)[0] | self._adjacent[x] | self._adjacent[y] | 1 << x

    def _gaining_deletions(self, nodes: int) -> dict[int, list[_Deletion]]:
        required, keys = self._known.required, {}
        for y in _members(nodes):
            cliques = self._cliques(y)
            for x in _members(self._parents[y] | self._undirected[y]):
                for clique in () if required[x, y] or required[y, x] else cliques:
                    given = (self._parents[y] | clique) & ~(1 << x)
                    if not clique & ~self._adjacent[x] and given.bit_count() <= self._max_parents:
                        keys[y, x, clique] = y, x, given
        new = [key for key in dict.fromkeys(keys.values()) if key not in self._losses]
        gains = self._gains([(y, given, np.array([x])) for y, x, given in new])
        self._losses.update((key, gain) for key, (gain,) in zip(new, gains))
        found: dict[int, list[_Deletion]] = {y: [] for y in _members(nodes)}
        for (y, x, clique), key in keys.items():
            if -np.inf < self._losses[key] < 0:
                found[y].append((self._losses[key], y, x, clique))
        return found

    def _gains(self, asked: list[tuple[int, int, Ints]]) -> list[Floats]:
        columns = self._columns
        families = [
            Family(columns[y], [columns[node] for node in _members(given)], self._order[candidates])
            for y, given, candidates in asked
        ]
        # Rounded, so that the gains of equivalent moves are equal.
        return [np.rint(gains * 1e5) for gains in self._ask(families)]

    def _score_insertions(self, families: list[tuple[int, int]]) -> None:
        """Fill `_improving` for each y and set of parents, in one batch."""
        asked = []
        for y, given in families:
            if (y, given) not in self._improving:
                self._improving[y, given] = [], []
                allowed = self._allowed[y].copy()
                allowed[list(_members(given))] = False
                if given.bit_count() <= self._max_parents and allowed.any():
                    asked.append((y, given, allowed.nonzero()[0]))
        for (y, given, candidates), gains in zip(asked, self._gains(asked)):
            good = (gains > 0).nonzero()[0]
            good = good[(-gains[good]).argsort(kind="stable")]
            self._improving[y, given] = (-gains[good]).tolist(), candidates[good].tolist()

    def _may_be_parents(self, y: int, clique: int) -> bool:
        """Whether the knowledge lets just these of y's undirected edges point into it."""
        away = self._undirected[y] & ~clique
        return not (clique & self._no_parent[y] or away & self._no_child[y])

    def _obeys(self, cpdag: Bools) -> bool:
        return not self._directions or obeying_dag(cpdag, self._known) is not None

    def _cliques(self, y: int) -> list[int]:
        cliques = [0]
        for node in _members(self._undirected[y]):
            cliques += [
                clique | 1 << node
                for clique in cliques
                if not clique & ~self._adjacent[node] and clique.bit_count() < self._max_parents
            ]
            if len(cliques) > _MOST_CLIQUES:
                raise BudgetError(
                    f"{self._labels[self._columns[y]]!r} is a hub: its neighbours give more than "
                    f"{_MOST_CLIQUES:,} sets of parents to score. Set max_depth; 3 is usual."
                )
        return cliques

    def _path(self, source: int, closed: int, target: int) -> int:
        """The nodes of a semi-directed path from `source` to `target` outside `closed`, or 0."""
        out, layers = self._out, [1 << source]
        closed |= 1 << source
        while frontier := layers[-1]:
            step = 0
            while frontier:
                node = frontier.bit_length() - 1
                frontier ^= 1 << node
                step |= out[node]
            if step >> target & 1:
                path = 1 << target
                for layer in reversed(layers):
                    inward = self._parents[target] | self._undirected[target]
                    target = (layer & inward).bit_length() - 1
                    path |= 1 << target
                return path
            layers.append(step & ~closed)
            closed |= step
        return 0

    def _become(self, graph: Bools) -> tuple[int, int]:
        """Move to this CPDAG. Returns the nodes whose moves, and whose edges, changed."""
        n = len(graph)
        stale = changed = 0
        for cell in (graph != self.graph).ravel().nonzero()[0].tolist():
            self._out[cell // n] ^= 1 << cell % n
            for a, b in (divmod(cell, n), divmod(cell, n)[::-1]):
                bit, before = 1 << b, (self._parents[a], self._undirected[a])
                inward, outward = bit * bool(graph[b, a]), bit * bool(graph[a, b])
                self._parents[a] = self._parents[a] & ~bit | inward & ~outward
                self._undirected[a] = self._undirected[a] & ~bit | inward & outward
                self._adjacent[a] = self._adjacent[a] & ~bit | inward | outward
                stale |= (before != (self._parents[a], self._undirected[a])) << a
                changed |= 1 << a
        self.graph = graph
        self._report(self._edges)
        return stale, changed


def _class_of(pdag: Bools) -> Bools:
    """`pdag`, turned into the CPDAG of its DAGs."""
    order = np.empty(len(pdag), np.intp)
    pdag_to_dag(pdag, order)
    dag_to_cpdag(pdag, order)
    return pdag
