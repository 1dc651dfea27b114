"""Where to look for separating sets that lie outside the neighbourhoods.

If x and y are not adjacent in the true graph, D-SEP(x, y) separates them: the ancestors of x
or y that a path of such colliders joins to x (Spirtes, Glymour and Scheines 2000). If the
skeleton search kept their edge, then neither is an ancestor of the other, and these facts prune
the estimate, Possible-D-SEP, without losing a true member:

- The path starts `x <-> u`, where u is an ancestor of y, and x has a parent that depends on y.
  So u and that parent collide at x.
- A collider that is an ancestor of y is marginally dependent on y, and so are its two
  neighbours on the path. The same goes for x.
- D-SEP lies within the closure of x, y and their adjacent ancestors under minimal separating
  sets (Claassen, Mooij and Heskes 2013). The adjacent ancestors of x all collide at x.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

import numpy as np

from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.search.possible_dsep.paths import (
    close_each,
    find_collisions,
    find_related,
    sketch,
    walk_each,
)
from andrey_core.search.study.recorder import Recorder

Nodes = frozenset[int]


class PossibleDSep:
    """Possible-D-SEP on a skeleton. `cpdag` speaks for the pairs that GFCI's score left out.

    Sets of nodes are rows of booleans.
    """

    def __init__(self, n_nodes: int, edges: Ints, evidence: Recorder, cpdag: Bools | None) -> None:
        ends = np.concatenate((edges, edges[:, ::-1]))
        by_end = np.lexsort(ends.T[::-1])
        self._starts = np.searchsorted(ends[by_end, 0], np.arange(n_nodes + 1))
        self._links = ends[by_end, 1]
        back = by_end.argsort()[(by_end + len(edges)) % max(1, len(ends))]
        degrees = np.diff(self._starts)
        self._rows = np.concatenate(([0], degrees.repeat(degrees).cumsum()))
        self._sets = evidence.separated, evidence.size, evidence.start, evidence.conditions
        self._related = np.zeros((n_nodes, n_nodes), bool)
        find_related(self._sets, self._related)
        self._collides = np.empty(self._rows[-1], bool)
        self._skeleton = self._starts, self._links, back, self._rows, self._collides, self._related
        find_collisions(self._skeleton, self._sets, self._related[:0] if cpdag is None else cpdag)
        self._scratch = np.empty(len(ends) + 1, np.int32), np.zeros(len(ends), bool)
        self._colliding = cache(self._find_colliding)

    def beyond(self, x: int, y: int) -> Bools | None:
        """Possible-D-SEP(x, y); None if x's neighbours hold all of it."""
        found = np.ones((1, len(self._related)), bool)
        return found[0] if self._walk(x, y, found)[0] else None

    def guesses(self, x: int, y: int, relevant: Bools, most: int) -> set[Nodes] | None:
        """Sets of which one is D-SEP(x, y) or separates as it does; None past `most` of them.

        `relevant` is what is `beyond` from either end.
        """
        each = most // 20
        sides = [list(islice(self._adjacent_ancestors(*ends), each)) for ends in ((x, y), (y, x))]
        if max(map(len, sides)) == each or len(sides[0]) * len(sides[1]) > most:
            return None
        at_x, at_y = (_distinct(self._closures(x, y, side)) for side in sides)
        found: set[Nodes] = set()
        for closed in at_x:
            closures = _distinct(self._close(closed, at_y.copy(), [-1] * len(at_y)) & relevant)
            closures = closures[self._walk(y, x, closures.copy())]
            for guess in closures[self._walk(x, y, closures)]:
                found.add(frozenset(guess.nonzero()[0].tolist()))
        return found

    def _walk(self, x: int, y: int, sets: Bools) -> Bools:
        """Narrow each set to its part of Possible-D-SEP(x, y). Which reach past x's neighbours?"""
        reaching = np.empty(len(sets), bool)
        walk_each(self._skeleton, x, y, sets, reaching, *self._scratch)
        return reaching

    @cached_property
    def _sketches(self) -> Array:
        sketch(self._sets, out := np.zeros(len(self._sets[0]), np.uint64))
        return out

    def _close(self, closed: Bools, sets: Bools, bases: list[int]) -> Bools:
        queue = np.empty(len(closed) + 1, np.int64)
        close_each(self._sets, self._sketches, closed, sets, np.array(bases, np.int64), queue)
        return sets

    def _closures(self, x: int, y: int, sets: list[tuple[int, ...]]) -> Bools:
        """Of x, y and each set. A set that adds a node to an earlier one starts from there."""
        rows = np.zeros((len(sets), len(self._related)), bool)
        rows[:, x] = rows[:, y] = True
        owners = [row for row, nodes in enumerate(sets) for _ in nodes]
        rows[owners, [node for nodes in sets for node in nodes]] = True
        places = {nodes: row for row, nodes in enumerate(sets)}
        bases = [places.get(nodes[:-1], -1) for nodes in sets]
        return self._close(np.zeros(len(self._related), bool), rows, bases)

    def _adjacent_ancestors(self, x: int, y: int) -> Iterator[tuple[int, ...]]:
        """The sets of x's neighbours that all collide at x and include a possible sibling."""
        colliding = self._colliding(x)
        around = [b for b in colliding if b != y]
        related = {b for b in around if self._related[y, b]}
        stack: list[tuple[tuple[int, ...], list[int]]] = [((), around)]
        while stack:
            chosen, rest = stack.pop()
            if (count := len(related.intersection(chosen))) > 1:
                yield chosen
            if count + len(related.intersection(rest)) > 1:
                for i, b in enumerate(rest):
                    stack.append(((*chosen, b), [c for c in rest[:i] if c in colliding[b]]))

    def _find_colliding(self, b: int) -> dict[int, set[int]]:
        """For each neighbour of b, the others that may collide with it there."""
        first, last = self._starts[b : b + 2]
        around = self._links[first:last]
        table = self._collides[self._rows[first] : self._rows[last]].reshape(len(around), -1)
        return {a: set(around[row].tolist()) for a, row in zip(around.tolist(), table)}


def _distinct(rows: Bools) -> Bools:
    if len(rows) < 2:
        return rows
    return rows[list({row.tobytes(): i for i, row in enumerate(rows)}.values())]
