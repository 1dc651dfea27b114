"""The fewest and weakest non-colliders to give up, so that some DAG fits the marks.

A chordless cycle needs a collider, whatever the tests say of each of its triples. As in Dor and
Tarsi (1992), nodes that can be sinks are taken away one by one. Where none can, one is made to.
"""

from collections.abc import Mapping
from itertools import combinations

from andrey_core.graph.marks import Marks, Triple
from andrey_core.graph.mixed import CIRCLE, TAIL


def make_extendable(marks: Marks, strength: Mapping[Triple, float]) -> None:
    """Add colliders until a DAG needs no more. `strength` is below 0 for a non-collider."""
    at, ranks = marks.at, marks.ranks
    left = {node: set(around) for node, around in enumerate(at) if around}
    forced: list[Triple] = []

    def new_colliders(b: int) -> list[Triple]:
        """The colliders that b gains as a sink."""
        return [
            (a, b, c)
            for a, c in combinations(sorted(left[b]), 2)
            if c not in at[a] and CIRCLE in (at[a][b], at[c][b])
        ]

    def downstream(b: int, most: int) -> int:
        """The nodes that b may lead to, counted only until they pass `most`."""
        seen, stack = {b}, [b]
        while stack and len(seen) <= most:
            node = stack.pop()
            stack += (new := [c for c in left[node] - seen if at[node][c] != TAIL])
            seen.update(new)
        return len(seen)

    def cost(b: int) -> tuple[float, int, int]:
        weight = sum(max(0, -strength.get(triple, 0)) for triple in stuck[b])
        return round(weight, 6), len(stuck[b]), ranks[b]

    def cheapest() -> int:
        # A node upstream of the fault would lose its triples in vain.
        least, reach = len(left), {}
        for b in stuck:
            reach[b] = downstream(b, least)
            least = min(least, reach[b])
        return min((b for b in stuck if reach[b] == least), key=cost)

    stuck: dict[int, list[Triple]] = {}
    waiting = set(left)
    while waiting or stuck:
        if waiting:
            sink = waiting.pop()
            stuck.pop(sink, None)
            if not marks.children[sink].isdisjoint(left[sink]):
                continue
            if triples := new_colliders(sink):
                stuck[sink] = triples
                continue
        else:
            forced += stuck.pop(sink := cheapest())
        for other in left.pop(sink):
            left[other].remove(sink)
            waiting.add(other)
    forced.sort(key=lambda triple: (ranks[triple[1]], sorted(ranks[node] for node in triple)))
    for triple in forced:
        if marks.passes(*triple):
            marks.give_up_non_collider(*triple, "chordless_cycle")
    for triple in forced:
        marks.force_collider(*triple)
