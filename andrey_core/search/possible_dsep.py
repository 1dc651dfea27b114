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

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, product

import numpy as np

from andrey_core.arrays import Array, Bools, Ints
from andrey_core.jit import kernel
from andrey_core.result.evidence import Evidence, index_of

_MOST_GUESSES = 20_000


class PossibleDSep:
    """Possible-D-SEP on a skeleton. `cpdag` speaks for the pairs that GFCI's score left out."""

    def __init__(self, n_nodes: int, edges: Ints, evidence: Evidence, cpdag: Bools | None) -> None:
        self.links: list[set[int]] = [set() for _ in range(n_nodes)]
        for a, b in edges.tolist():
            self.links[a].add(b)
            self.links[b].add(a)
        self._evidence, self._cpdag = evidence, cpdag
        self._marginal = (evidence.separated & (evidence.size == 0)).tobytes()
        self._sets: dict[int, tuple[int, ...] | None] = {}

    def beyond(self, x: int, y: int, within: Collection[int] | None = None) -> set[int]:
        """Possible-D-SEP(x, y) among `within`, or nothing if x's neighbours hold all of it."""
        links = self.links
        near = [b for b in links[x] if b != y and (within is None or b in within)]
        seen = {(x, b) for b in near}
        stack = [(x, b) for b in self._siblings(x, y, near)]
        while stack:
            a, b = stack.pop()
            ends = [end for end in ([y] if a == x else [x, y]) if self._related(end, a, b)]
            for c in links[b] if ends else ():
                if c in (a, x, y) or (b, c) in seen or (within is not None and c not in within):
                    continue
                if any(self._related(end, c) for end in ends) and self._may_collide(a, b, c):
                    seen.add((b, c))
                    stack.append((b, c))
        found = {b for _, b in seen}
        return set() if found <= links[x] else found

    def guesses(self, x: int, y: int) -> set[frozenset[int]] | None:
        """Sets of which one is D-SEP(x, y) or separates as it does; None if there are too many."""
        sides = [list(islice(self._adjacent_ancestors(*ends), 1000)) for ends in ((x, y), (y, x))]
        if max(map(len, sides)) == 1000 or len(sides[0]) * len(sides[1]) > _MOST_GUESSES:
            return None
        nothing = np.zeros(len(self.links), bool)
        at_x, at_y = (
            {(c := self._close(nothing, [x, y, *base])).tobytes(): c for base in side}.values()
            for side in sides
        )
        relevant = np.array(sorted(self.beyond(x, y) | self.beyond(y, x)))
        closures = {
            frozenset(relevant[self._close(a, b.nonzero()[0])[relevant]].tolist())
            for a, b in product(at_x, at_y)
        }
        found = {frozenset(self.beyond(x, y, c)) for c in closures if self.beyond(y, x, c)}
        return found - {frozenset()}

    def _siblings(self, x: int, y: int, near: Collection[int]) -> list[int]:
        related = [b for b in near if self._related(y, b)]
        return [b for b in related if any(c != b and self._may_collide(c, x, b) for c in related)]

    def _adjacent_ancestors(self, x: int, y: int) -> Iterator[tuple[int, ...]]:
        """The sets of x's neighbours that all collide at x and include a possible sibling."""
        stack: list[tuple[tuple[int, ...], list[int]]] = [((), sorted(self.links[x] - {y}))]
        while stack:
            chosen, rest = stack.pop()
            if sum(self._related(y, b) for b in chosen) > 1:
                yield chosen
            for i, b in enumerate(rest):
                stack.append(((*chosen, b), [c for c in rest[:i] if self._may_collide(b, x, c)]))

    def _close(self, closed: Bools, more: Sequence[int] | Ints) -> Bools:
        members, evidence = closed.copy(), self._evidence
        sets = evidence.separated, evidence.size, evidence.start, evidence.conditions
        _add_with_separators(members, np.asarray(more, np.intp), sets)
        return members

    def _related(self, end: int, *others: int) -> bool:
        return not any(self._marginal[index_of(end, other)] for other in others)

    def _may_collide(self, a: int, b: int, c: int) -> bool:
        cpdag = self._cpdag
        if cpdag is not None and not (cpdag[a, c] or cpdag[c, a]) and self._related(a, c):
            return not (cpdag[b, a] or cpdag[b, c])
        return b not in (self._separating(a, c) or ())

    def _separating(self, a: int, b: int) -> tuple[int, ...] | None:
        index = index_of(a, b)
        if index not in self._sets:
            evidence = self._evidence
            self._sets[index] = evidence.given(index) if evidence.separated[index] else None
        return self._sets[index]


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
