"""A skeleton whose marks are being decided, and the one place where they change.

Claims come strongest first. Each is taken with all that follows from it by the first two rules of
Meek (1995), which are also those of Zhang (2008), or else it is refused whole. So the marks are
ancestral at every step, and of claims that cannot all hold, the weakest is the one given up.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from andrey_core.data.arrays import Ints
from andrey_core.data.table import Label, label_key
from andrey_core.graph.graph import Graph
from andrey_core.graph.mixed import ARROW, CIRCLE, TAIL, TEXTS
from andrey_core.graph.reasons import Conflict, Reason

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

    def __init__(self, ranks: Ints, edges: Ints, idle: Ints, *, hidden_causes: bool) -> None:
        """`idle` edges are in the graph, but no triple or rule rests on them.

        `ranks` orders the nodes wherever a choice would else follow the order of the columns.
        """
        self.hidden_causes, self.ranks = hidden_causes, ranks.tolist()
        self.at: list[dict[int, str]] = [{} for _ in self.ranks]
        for a, b in edges.tolist():
            self.at[a][b] = self.at[b][a] = CIRCLE
        self.links = list(map(set, self.at))
        """Each node's neighbours along edges that are not idle."""
        for a, b in idle.tolist():
            self.at[a][b] = self.at[b][a] = CIRCLE
        self.children: list[set[int]] = [set() for _ in self.ranks]
        self.parents: list[set[int]] = [set() for _ in self.ranks]
        self.reasons: dict[tuple[int, int], Reason] = {}
        self.changed: set[int] = set()
        """The nodes on whose edges a mark has been set since this was last cleared."""
        self._beyond: defaultdict[tuple[int, int], dict[int, None]] = defaultdict(dict)
        """For `(a, b)`: each c, in order of arrival, for which b is a non-collider."""
        self._refused: dict[Claim, str] = {}
        self.rules = ("fci1", "fci2") if hidden_causes else ("meek1", "meek2")
        """The names of rules 1 and 2."""
        self._any_selection = False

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
        return c in self._beyond.get((a, b), ())

    def directed(self, a: int, b: int) -> tuple[Setting, ...]:
        """The settings of `a --> b`."""
        return (a, b, ARROW), (b, a, TAIL)

    def into(self, a: int, b: int) -> tuple[Setting, ...]:
        """The settings of an arrowhead at b, which without hidden causes means `a --> b`."""
        return ((a, b, ARROW),) if self.hidden_causes else ((a, b, ARROW), (b, a, TAIL))

    def collider(self, a: int, b: int, c: int, rule: str = "collider") -> Claim:
        return Claim(self.into(a, b) + self.into(c, b), Reason(rule, (a, b, c)))

    def apply(self, claims: Iterable[Claim]) -> bool:
        """Take equally strong claims, whatever their order. Returns whether a mark changed."""
        ranks, before = self.ranks, len(self.reasons)
        live = self.unopposed(list(claims))
        live.sort(key=lambda claim: [(ranks[a], ranks[b]) for a, b, _ in claim.settings])
        for claim in live:
            self.take(claim)
        return len(self.reasons) > before

    def unopposed(self, claims: list[Claim]) -> list[Claim]:
        """Refuse those of equally strong claims that want opposite marks, and return the rest."""
        at = self.at
        possible = [c for c in claims if all(at[a][b] in (CIRCLE, m) for a, b, m in c.settings)]
        wanted = {setting for claim in possible for setting in claim.settings}
        split = {(a, b) for a, b, mark in wanted if mark == ARROW and (a, b, TAIL) in wanted}
        tied = {c: "tie" for c in possible if any(s[:2] in split for s in c.settings)}
        self._refused = tied | self._refused if tied else self._refused
        return [claim for claim in claims if claim not in tied]

    def take(self, claim: Claim) -> bool:
        """Set a claim's marks and all that they imply, unless that breaks the graph."""
        if cause := self._attempt(claim):
            self._refused.setdefault(claim, cause)
        return not cause

    def take_non_collider(self, a: int, b: int, c: int) -> str | None:
        """Hold from now on that arrowheads do not meet at b; else return what stands in the way."""
        if self.at[c][b] == ARROW:
            a, c = c, a
        implied = self.at[a][b] == ARROW and self.at[c][b] != TAIL
        if implied and (cause := self._attempt(self._no_new_collider(a, b, c))):
            return cause
        self._beyond[a, b][c] = self._beyond[c, b][a] = None
        return None

    def give_up_non_collider(self, a: int, b: int, c: int, cause: str) -> None:
        """List as a conflict that b is a non-collider, and no longer hold it."""
        self._beyond[a, b].pop(c, None)
        self._beyond[c, b].pop(a, None)
        self._refused[Claim((), Reason("non_collider", (a, b, c)))] = cause

    def force_collider(self, a: int, b: int, c: int) -> None:
        """Make a collider that no test claimed, if the graph can hold it."""
        self._attempt(self.collider(a, b, c, "forced_collider"))

    def remove(self, a: int, b: int) -> None:
        """Drop an edge, and any marks that it has."""
        self._undo([end for end in ((a, b), (b, a)) if end in self.reasons], "")
        for near, far in ((a, b), (b, a)):
            del self.at[near][far]
            self.links[near].discard(far)

    def reaches(self, source: int, target: int) -> bool:
        """Whether a directed path leads from `source` to `target`."""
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
        names = sorted(labels, key=label_key)
        by_name = {label: place for place, label in enumerate(names)}
        place, at = [by_name[label] for label in labels], self.at
        found: dict[tuple[str, tuple[int, ...]], str] = {}
        for (settings, (rule, nodes)), cause in self._refused.items():
            if settings and all(at[a].get(b) == mark for a, b, mark in settings):
                continue
            if rule in ("collider", "non_collider"):
                a, b, c = place[nodes[0]], place[nodes[1]], place[nodes[2]]
                places: tuple[int, ...] = (a, b, c) if a < c else (c, b, a)
            else:  # A claim on one edge is named by that edge, whichever nodes supported it.
                places = place[settings[0][0]], place[settings[0][1]]
            # Rule 2 only keeps the graph free of cycles.
            found.setdefault((rule, places), "cycle" if cause == self.rules[1] else cause)
        return tuple(
            Conflict(rule, tuple([names[i] for i in at]), cause)
            for (rule, at), cause in sorted(found.items())
        )

    def _attempt(self, claim: Claim) -> str | None:
        """Set marks and follow them up. On an obstacle, undo it all and return the obstacle."""
        at, reasons = self.at, self.reasons
        fresh: list[tuple[int, int]] = []
        queue = [claim]
        for settings, reason in queue:
            first = len(fresh)
            for a, b, mark in settings:
                if (held := at[a][b]) == mark:
                    continue
                if held != CIRCLE:
                    return self._undo(fresh, reasons[a, b].rule)
                if cause := self._set(a, b, mark):
                    return self._undo(fresh, cause)
                reasons[a, b] = reason
                fresh.append((a, b))
            for a, b in (new := fresh[first:]):
                if at[a][b] == ARROW:
                    queue += self._implied(a, b)
                elif at[b][a] != ARROW:
                    self._any_selection = True
                elif (b, a) not in new:
                    queue += self._implied(b, a)
        if self._any_selection and any(self._head_and_selection(b) for e in fresh for b in e):
            return self._undo(fresh, "selection")
        self.changed.update(*fresh)
        return None

    def _set(self, a: int, b: int, mark: str) -> str | None:
        """Set one mark, unless it would put an arrowhead at an ancestor of the other end."""
        tail, head = (a, b) if mark == ARROW else (b, a)
        directed = self.at[b][a] not in (CIRCLE, mark)
        if mark == ARROW and self.children[b] and self.parents[a] and self.reaches(b, a):
            return "cycle"
        if directed and self.hidden_causes and self._would_contradict(tail, head):
            return "cycle"
        self.at[a][b] = mark
        if directed:
            self.children[tail].add(head)
            self.parents[head].add(tail)
        return None

    def _would_contradict(self, tail: int, head: int) -> bool:
        """Whether `tail --> head` would make a node an ancestor of one that points into it."""
        at, above = self.at, _closure(tail, self.parents)
        return any(
            mark == ARROW and other in above
            for node in _closure(head, self.children)
            for other, mark in at[node].items()
        )

    def _head_and_selection(self, node: int) -> bool:
        """Whether a node has an arrowhead and also an edge that only selection explains."""
        ends = [(self.at[other][node], mark) for other, mark in self.at[node].items()]
        return any(own == ARROW for own, _ in ends) and any(
            TAIL in both and ARROW not in both for both in ends
        )

    def _undo(self, fresh: list[tuple[int, int]], cause: str) -> str:
        for a, b in fresh:
            self.at[a][b] = CIRCLE
            del self.reasons[a, b]
            for tail, head in ((a, b), (b, a)):
                self.children[tail].discard(head)
                self.parents[head].discard(tail)
        return cause

    def _no_new_collider(self, a: int, b: int, c: int) -> Claim:
        """Rule 1: `a *-> b`, with b a non-collider between a and c, gives `b --> c`."""
        return Claim(self.directed(b, c), Reason(self.rules[0], (a, b, c)))

    def _implied(self, a: int, b: int) -> Iterator[Claim]:
        """What rules 1 and 2 make of the arrowhead at b on the edge from a."""
        at, links = self.at, self.links
        for c in self._beyond.get((a, b), ()):
            if at[c][b] != TAIL or at[b][c] != ARROW:
                yield self._no_new_collider(a, b, c)
        if not links[a].isdisjoint(links[b]) and b in links[a]:
            # Rule 2: `u --> v *-> w` or `u *-> v --> w` gives `u *-> w`.
            for c in sorted(links[a] & links[b], key=self.ranks.__getitem__):
                for u, v, w in ((a, b, c), (c, a, b)):
                    if at[u][v] == at[v][w] == ARROW != at[u][w] and TAIL in (at[v][u], at[w][v]):
                        yield Claim(self.into(u, w), Reason(self.rules[1], (u, v, w)))


def _closure(node: int, onward: list[set[int]]) -> set[int]:
    """A node and all that repeated steps lead to."""
    seen, front = {node}, onward[node]
    while front:
        seen |= front
        front = set().union(*map(onward.__getitem__, front)) - seen
    return seen
