"""The orientation rules of Meek (1995), for graphs without hidden causes.

Each rule looks at an undecided edge and returns the nodes that force `a --> b`, if any do.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

from andrey_core.graph.graph import CIRCLE
from andrey_core.search.marks import Claim, Marks, Reason

Support = Iterator[tuple[int, ...]]


def no_new_collider(g: Marks, a: int, b: int) -> Support:
    """Rule 1: `c --> a --- b`, with c and b not adjacent."""
    return ((c, a, b) for c in g.links[a] if a in g.children[c] and g.passes(c, a, b))


def no_cycle(g: Marks, a: int, b: int) -> Support:
    """Rule 2: `a --> c --> b`."""
    return ((a, c, b) for c in g.children[a] & g.links[a] & g.links[b] if b in g.children[c])


def two_parents(g: Marks, a: int, b: int) -> Support:
    """Rule 3: `a --- c --> b` and `a --- d --> b`, with c and d not adjacent."""
    parents = [c for c in g.links[a] & g.links[b] if b in g.children[c]]
    return ((a, c, d, b) for c, d in combinations(parents, 2) if g.passes(c, a, d))


def chain_of_parents(g: Marks, a: int, b: int) -> Support:
    """Rule 4: `a --- c --> d --> b`, with a and d adjacent, and c and b not."""
    return (
        (a, c, d, b)
        for d in g.links[a] & g.links[b]
        if b in g.children[d]
        for c in g.links[a] & g.links[d]
        if d in g.children[c] and g.passes(c, a, b)
    )


_Rules = dict[str, Callable[[Marks, int, int], Support]]
_ACYCLICITY: _Rules = {"meek2": no_cycle}
_OTHERS: _Rules = {"meek1": no_new_collider, "meek3": two_parents, "meek4": chain_of_parents}


def apply_meek_rules(g: Marks) -> None:
    """Apply the rules to all edges at once, round after round, acyclicity first."""
    while g.changed:
        # A rule reads only edges with an end among the ends of its own edge or their neighbours.
        near = g.changed.union(*(g.links[node] for node in g.changed))
        g.changed = set()
        undecided = {(a, b) for a in near for b in g.links[a] if g.at[a][b] == CIRCLE}
        undecided |= {(b, a) for a, b in undecided}
        for rules in (_ACYCLICITY, _OTHERS):
            claims = []
            for a, b in undecided:
                for name, rule in rules.items():
                    if g.at[a][b] == CIRCLE and (nodes := next(rule(g, a, b), None)):
                        claims.append(Claim(g.directed(a, b), Reason(name, nodes)))
                        break
            g.apply(claims)
