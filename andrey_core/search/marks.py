"""A skeleton whose marks are being decided, and the one place where they change."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from operator import itemgetter
from typing import NamedTuple

from andrey_core.arrays import Ints
from andrey_core.graph.graph import ARROW, CIRCLE, TAIL, TEXTS, Graph
from andrey_core.result.reasons import Conflict, Reason
from andrey_core.table import Label, label_key

__all__ = ["Claim", "Marks", "Reason", "Triple"]

Triple = tuple[int, int, int]
Setting = tuple[int, int, str]
"""`(a, b, mark)`: the mark at b on the edge between a and b."""
_CPDAG_TEXTS = {marks: text.replace(CIRCLE, TAIL) for marks, text in TEXTS.items()}


class Claim(NamedTuple):
    """Marks that are set together or not at all."""

    settings: tuple[Setting, ...]
    reason: Reason


class Marks:
    """`at[a][b]` is the mark at b on the edge between a and b. A circle is undecided."""

    def __init__(self, n_nodes: int, edges: Ints, idle: Ints, *, hidden_causes: bool) -> None:
        """`idle` edges are in the graph, but no triple or rule rests on them."""
        self.hidden_causes = hidden_causes
        self.at: list[dict[int, str]] = [{} for _ in range(n_nodes)]
        for a, b in edges.tolist():
            self.at[a][b] = self.at[b][a] = CIRCLE
        self.links = list(map(set, self.at))
        """Each node's neighbours along edges that are not idle."""
        for a, b in idle.tolist():
            self.at[a][b] = self.at[b][a] = CIRCLE
        self.children: list[set[int]] = [set() for _ in range(n_nodes)]
        self.parents: list[set[int]] = [set() for _ in range(n_nodes)]
        self.unsure: set[Triple] = set()
        """Unshielded triples, with a < c, that are not known to be non-colliders."""
        self.reasons: dict[tuple[int, int], Reason] = {}
        self.changed: set[int] = set()
        """The nodes on whose edges a mark has been set since this was last cleared."""
        self._refused: dict[Claim, str] = {}

    def unshielded_triples(self) -> list[Triple]:
        return [
            (a, b, c)
            for b, around in enumerate(self.links)
            if len(around) > 1
            for a, c in combinations(sorted(around), 2)
            if c not in self.at[a]
        ]

    def passes(self, a: int, b: int, c: int) -> bool:
        """Whether b, linked to a and c, is known to be an unshielded non-collider between them."""
        return (
            a != c
            and c not in self.at[a]
            and ((a, b, c) if a < c else (c, b, a)) not in self.unsure
        )

    def directed(self, a: int, b: int) -> tuple[Setting, ...]:
        """The settings of `a --> b`."""
        return (a, b, ARROW), (b, a, TAIL)

    def into(self, a: int, b: int) -> tuple[Setting, ...]:
        """The settings of an arrowhead at b, which without hidden causes means `a --> b`."""
        return ((a, b, ARROW),) if self.hidden_causes else ((a, b, ARROW), (b, a, TAIL))

    def apply(self, claims: Iterable[Claim]) -> bool:
        """Set the marks of equally strong claims, and return whether any changed.

        A claim is refused if it contradicts a mark already set or another of these claims, or
        if it helps to close a directed cycle. So the order of `claims` does not matter.
        """
        at, live = self.at, []
        for claim in claims:
            cause = None
            for a, b, mark in claim.settings:
                if (held := at[a][b]) != CIRCLE and held != mark:
                    rule = self.reasons[a, b].rule
                    cause = rule if cause is None or rule < cause else cause
            if cause is None:
                live.append(claim)
            else:
                self._refused.setdefault(claim, cause)
        if not live:
            return False
        if len(live) > 1:
            wanted = {setting for claim in live for setting in claim.settings}
            split = {(a, b) for a, b, mark in wanted if mark == ARROW and (a, b, TAIL) in wanted}
            if split:
                live = self._refuse(live, split, "tie")
        fresh, arcs = self._set(live)
        if not fresh:
            return False
        if cyclic := [(a, b) for a, b in arcs if self.children[b] and self.reaches(b, a)]:
            for a, b in fresh:
                at[a][b] = CIRCLE
                del self.reasons[a, b]
            for a, b in arcs:
                self.children[a].remove(b)
                self.parents[b].remove(a)
            blamed = {end for a, b in cyclic for end in ((a, b), (b, a))}.intersection(fresh)
            fresh, _ = self._set(self._refuse(live, blamed, "cycle"))
        self.changed.update(*fresh)
        return bool(fresh)

    def remove(self, a: int, b: int) -> None:
        """Drop an undecided edge."""
        for near, far in ((a, b), (b, a)):
            del self.at[near][far]
            self.links[near].discard(far)

    def reaches(self, source: int, target: int) -> bool:
        """Whether a directed path leads from `source` to `target`."""
        if not (self.children[source] and self.parents[target]):
            return False
        # From both ends, always extending the narrower front.
        front, back = ({source}, {source}, self.children), ({target}, {target}, self.parents)
        while front[0] and back[0]:
            if len(front[0]) > len(back[0]):
                front, back = back, front
            edge, seen, onward = front
            edge = set().union(*map(onward.__getitem__, edge)) - seen
            if not edge.isdisjoint(back[1]):
                return True
            seen |= edge
            front = edge, seen, onward
        return False

    def graph(self, labels: Sequence[Label]) -> Graph:
        at, texts = self.at, TEXTS if self.hidden_causes else _CPDAG_TEXTS
        edges = [
            (labels[a], texts[at[b][a], mark], labels[b])
            for a, around in enumerate(at)
            for b, mark in around.items()
            if a < b
        ]
        return Graph(labels, edges, "pag" if self.hidden_causes else "cpdag")

    def conflicts(self, labels: Sequence[Label]) -> tuple[Conflict, ...]:
        """The refused claims that the final marks do not satisfy."""
        if not self._refused:
            return ()
        names = sorted(labels, key=label_key)
        by_name = {label: place for place, label in enumerate(names)}
        place, at, found = [by_name[label] for label in labels], self.at, set()
        for (settings, (rule, nodes)), cause in self._refused.items():
            for a, b, mark in settings:
                if at[a].get(b) != mark:
                    break
            else:
                continue
            if rule == "collider":
                a, b, c = place[nodes[0]], place[nodes[1]], place[nodes[2]]
                places: tuple[int, ...] = (a, b, c) if a < c else (c, b, a)
            else:  # A claim on one edge is named by that edge, whichever nodes supported it.
                places = place[settings[0][0]], place[settings[0][1]]
            found.add((rule, places, cause))
        return tuple(
            [Conflict(rule, itemgetter(*at)(names), cause) for rule, at, cause in sorted(found)]
        )

    def _refuse(self, claims: list[Claim], ends: set[tuple[int, int]], cause: str) -> list[Claim]:
        kept = []
        for claim in claims:
            if any((a, b) in ends for a, b, _ in claim.settings):
                self._refused.setdefault(claim, cause)
            else:
                kept.append(claim)
        return kept

    def _set(self, claims: list[Claim]) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """Set marks, and return the ends that changed and the directed edges that are new."""
        at = self.at
        fresh, arcs = [], []
        for settings, reason in claims:
            for a, b, mark in settings:
                if at[a][b] == CIRCLE:
                    at[a][b], self.reasons[a, b] = mark, reason
                    fresh.append((a, b))
                    if at[b][a] not in (CIRCLE, mark):
                        tail, head = (a, b) if mark == ARROW else (b, a)
                        self.children[tail].add(head)
                        self.parents[head].add(tail)
                        arcs.append((tail, head))
        return fresh, arcs
