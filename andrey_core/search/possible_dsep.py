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

from collections.abc import Iterator, Sequence, Set
from functools import cache
from itertools import islice, product, repeat

import numpy as np

from andrey_core.arrays import Array, Bools, Ints
from andrey_core.jit import kernel
from andrey_core.result.evidence import Evidence, index_of, pair_index


class PossibleDSep:
    """Possible-D-SEP on a skeleton. `cpdag` speaks for the pairs that GFCI's score left out."""

    def __init__(self, n_nodes: int, edges: Ints, evidence: Evidence, cpdag: Bools | None) -> None:
        self.links: list[set[int]] = [set() for _ in range(n_nodes)]
        for a, b in edges.tolist():
            self.links[a].add(b)
            self.links[b].add(a)
        self._evidence, self._cpdag = evidence, cpdag
        self._marginal = evidence.separated & (evidence.size == 0)
        self._related = cache(self._find_related)
        self._colliding = cache(self._find_colliding)

    def beyond(self, x: int, y: int, within: Set[int] | None = None) -> set[int]:
        """Possible-D-SEP(x, y) among `within`, or nothing if x's neighbours hold all of it."""
        found = set().union(*self._walk(x, y, within))
        return set() if found <= self.links[x] else found

    def _walk(self, x: int, y: int, within: Set[int] | None) -> Iterator[set[int]]:
        """The members of Possible-D-SEP(x, y) among `within`, as they are reached."""
        links, of_x, of_y = self.links, self._related(x), self._related(y)
        allowed = (of_x | of_y if within is None else within) - {x, y}
        yield (near := (links[x] if within is None else links[x] & within) - {y})
        stack = [(x, b) for b in self._siblings(x, y, near)]
        # For each node, the neighbours that no path has stepped to from it yet.
        untried: dict[int, set[int]] = {}
        while stack:
            a, b = stack.pop()
            if (left := untried.get(b)) is None:
                left = untried[b] = links[b] & allowed
            if not left or not (onward := left & self._colliding(a, b)):
                continue
            steps = onward & of_y if b in of_y and (a == x or a in of_y) else set()
            if a != x and a in of_x and b in of_x:
                steps |= onward & of_x
            left -= steps
            stack += zip(repeat(b), steps)
            yield steps

    def guesses(self, x: int, y: int, relevant: Ints, most: int) -> set[frozenset[int]] | None:
        """Sets of which one is D-SEP(x, y) or separates as it does; None past `most` of them.

        `relevant` lists what is `beyond` from either end.
        """
        each = most // 20
        sides = [list(islice(self._adjacent_ancestors(*ends), each)) for ends in ((x, y), (y, x))]
        if max(map(len, sides)) == each or len(sides[0]) * len(sides[1]) > most:
            return None
        nothing = np.zeros(len(self.links), bool)
        at_x, at_y = (
            {(c := self._close(nothing, [x, y, *base])).tobytes(): c for base in side}.values()
            for side in sides
        )
        closures = {
            frozenset(relevant[self._close(a, b.nonzero()[0])[relevant]].tolist())
            for a, b in product(at_x, at_y)
        }
        is_near = self.links[y].issuperset
        reaching = (c for c in closures if not all(map(is_near, self._walk(y, x, c))))
        return {frozenset(self.beyond(x, y, c)) for c in reaching} - {frozenset()}

    def _siblings(self, x: int, y: int, near: set[int]) -> list[int]:
        related = near & self._related(y)
        return [b for b in related if not related.isdisjoint(self._colliding(b, x))]

    def _adjacent_ancestors(self, x: int, y: int) -> Iterator[tuple[int, ...]]:
        """The sets of x's neighbours that all collide at x and include a possible sibling."""
        stack: list[tuple[tuple[int, ...], list[int]]] = [((), sorted(self.links[x] - {y}))]
        while stack:
            chosen, rest = stack.pop()
            if len(self._related(y).intersection(chosen)) > 1:
                yield chosen
            for i, b in enumerate(rest):
                stack.append(((*chosen, b), [c for c in rest[:i] if c in self._colliding(b, x)]))

    def _close(self, closed: Bools, more: Sequence[int] | Ints) -> Bools:
        members, evidence = closed.copy(), self._evidence
        sets = evidence.separated, evidence.size, evidence.start, evidence.conditions
        _add_with_separators(members, np.asarray(more, np.intp), sets)
        return members

    def _find_related(self, node: int) -> set[int]:
        """The other nodes that were not found independent of this one without conditions."""
        others = np.delete(np.arange(len(self.links)), node)
        pairs = np.column_stack((others, np.full_like(others, node)))
        return set(others[~self._marginal[pair_index(pairs)]].tolist())

    def _find_colliding(self, a: int, b: int) -> set[int]:
        """The other neighbours of b that may collide with a there."""
        return {c for c in self.links[b] if c != a and self._may_collide(a, b, c)}

    def _may_collide(self, a: int, b: int, c: int) -> bool:
        cpdag, index = self._cpdag, index_of(a, c)
        if cpdag is not None and not (cpdag[a, c] or cpdag[c, a] or self._marginal[index]):
            return not (cpdag[b, a] or cpdag[b, c])
        return not (self._evidence.separated[index] and b in self._evidence.given(index))


@kernel
def _add_with_separators(members: Bools, more: Ints, sets: tuple[Array, ...]) -> None:
    """Add `more` to a closed set of nodes, and whatever separates any two of its members."""
    separated, size, start, conditions = sets
    queue, count = np.empty(len(members), np.int64), 0
    for node in range(len(members)):
        queue[count] = node
        count += members[node]
    done = count
    for node in more:
        if not members[node]:
            members[node], queue[count] = True, node
            count += 1
    while done < count:
        for other in queue[:done]:
            low, high = min(queue[done], other), max(queue[done], other)
            at = high * (high - 1) // 2 + low
            for i in range(start[at], start[at] + size[at] * separated[at]):
                if not members[conditions[i]]:
                    members[conditions[i]], queue[count] = True, conditions[i]
                    count += 1
        done += 1
