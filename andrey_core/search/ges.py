"""Greedy equivalence search (Chickering 2002).

Nodes are numbered in canonical order, so that equal gains are settled the same way for any
order of the columns. Sets of nodes are the bits of Python integers.
"""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.table import Label
from andrey_core.errors import BudgetError
from andrey_core.graph.equivalence import dag_to_cpdag, pdag_to_dag
from andrey_core.graph.knowledge import Constraints
from andrey_core.scores.contract import Score

_MOST_CLIQUES = 1 << 14
_Move = tuple[float, int, int, int, int, int]
"""Minus the gain; y; x; the clique of y's neighbours that become its parents; y's version; and the
place of the next best x for that clique, or 0 if it has been offered."""
_Insertions = tuple[list[float], list[int]]
"""Minus the gain of each x that has one, the best first, and those x."""


def greedy_equivalence_search(
    score: Score,
    order: Ints,
    known: Constraints,
    labels: tuple[Label, ...],
    max_parents: int | None,
    report: Callable[[int], None],
) -> Bools:
    """The CPDAG, as a matrix, over the columns in `order`; others stay isolated.

    No move conditions on more than `max_parents` columns. `report` gets the count of edges.
    """
    search = _Search(score, order, known, labels, max_parents, report)
    search.insert_edges()
    search.delete_edges()
    cpdag = np.zeros_like(known.required)
    cpdag[np.ix_(order, order)] = search.graph
    return cpdag


def _members(bits: int) -> Iterator[int]:
    while bits:
        low = bits & -bits
        yield low.bit_length() - 1
        bits ^= low


class _Search:
    def __init__(
        self,
        score: Score,
        order: Ints,
        known: Constraints,
        labels: tuple[Label, ...],
        max_parents: int | None,
        report: Callable[[int], None],
    ) -> None:
        n, within = len(order), np.ix_(order, order)
        self._score, self._order, self._labels, self._report = score, order, labels, report
        self._columns = order.tolist()
        self._max_parents = n if max_parents is None else max_parents
        self._required = known.required[within]
        # An edge may stand for a hidden cause here, so only its absence can be imposed.
        self._allowed = ~(known.apart[within] | np.eye(n, dtype=bool))
        self._improving: dict[tuple[int, int], _Insertions] = {}
        self._version = [0] * n
        self._parents, self._undirected = [0] * n, [0] * n
        self._out, self._adjacent = [0] * n, [0] * n
        self._edges = int(self._required.sum())
        self.graph = np.zeros((n, n), bool)
        self._become(self._required.copy())

    def insert_edges(self) -> None:
        """The forward phase: make the best valid insertion until none gains."""
        moves: list[_Move] = []
        blocked: list[tuple[_Move, int]] = []
        stale = (1 << len(self.graph)) - 1
        while True:
            for y in _members(stale):
                self._version[y] += 1
                for clique in self._cliques(y):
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
                if not (path := self._path(y, clique, x)):
                    break
                blocked.append(((loss, y, x, clique, version, 0), path))
            else:
                return
            graph = self.graph.copy()
            graph[x, y] = True
            for node in _members(clique & ~self._adjacent[x]):
                graph[y, node] = False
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
        losses, causes = self._insertions(y, self._parents[y] | clique)
        adjacent = self._adjacent[y]
        while place < len(causes):
            x, place = causes[place], place + 1
            if not adjacent >> x & 1:
                heapq.heappush(moves, (losses[place - 1], y, x, clique, self._version[y], place))
                return

    def delete_edges(self) -> None:
        """The backward phase: make the best valid deletion until none gains."""
        losses: dict[tuple[int, int, int], float] = {}
        best: dict[int, tuple[float, int, int, int]] = {}
        stale = (1 << len(self.graph)) - 1
        while True:
            for y in _members(stale):
                best[y] = (0.0, y, y, 0)
                for x, clique in self._deletions(y):
                    given = (self._parents[y] | clique) & ~(1 << x)
                    if given.bit_count() <= self._max_parents:
                        if (key := (y, x, given)) not in losses:
                            losses[key] = self._gains(y, given, self._order[x : x + 1])[0]
                        if -np.inf < losses[key] < 0:
                            best[y] = min(best[y], (losses[key], y, x, clique))
            loss, y, x, clique = min(best.values(), default=(0.0, 0, 0, 0))
            if loss >= 0:
                return
            graph = self.graph.copy()
            graph[x, y] = graph[y, x] = False
            for node in _members(self._undirected[y] & self._adjacent[x] & ~clique):
                graph[node, y] = False
                graph[node, x] &= not graph[x, node]
            self._edges -= 1
            stale = self._become(graph)[0] | self._adjacent[x] | self._adjacent[y] | 1 << x

    def _deletions(self, y: int) -> Iterator[tuple[int, int]]:
        cliques = self._cliques(y)
        for x in _members(self._parents[y] | self._undirected[y]):
            if not (self._required[x, y] or self._required[y, x]):
                yield from ((x, clique) for clique in cliques if not clique & ~self._adjacent[x])

    def _gains(self, y: int, given: int, candidates: Ints) -> Floats:
        parents = [self._columns[node] for node in _members(given)]
        # Rounded, so that the gains of equivalent moves are equal.
        return np.rint(self._score.gains(self._columns[y], parents, candidates) * 1e5)

    def _insertions(self, y: int, given: int) -> _Insertions:
        if given.bit_count() > self._max_parents:
            return [], []
        if (found := self._improving.get((y, given))) is None:
            allowed = self._allowed[y].copy()
            for node in _members(given):
                allowed[node] = False
            candidates = allowed.nonzero()[0]
            losses = -self._gains(y, given, self._order[candidates])
            good = (losses < 0).nonzero()[0]
            good = good[losses[good].argsort(kind="stable")]
            found = self._improving[y, given] = losses[good].tolist(), candidates[good].tolist()
        return found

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
        """Move to the class of `graph`. Returns the nodes whose moves, and whose edges, changed."""
        n = len(graph)
        order = np.empty(n, np.intp)
        pdag_to_dag(graph, order)
        dag_to_cpdag(graph, order)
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
