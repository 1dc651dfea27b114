"""The orientation rules of Meek (1995), for graphs without hidden causes.

Each rule looks at an undecided edge and returns the nodes that force `a --> b`, if any do.
"""

from collections.abc import Callable
from itertools import combinations

from andrey_core.graph.graph import CIRCLE
from andrey_core.search.marks import Claim, Marks, Reason

Support = tuple[int, ...] | None


def no_new_collider(g: Marks, a: int, b: int) -> Support:
    """Rule 1: `c --> a --- b`, with c and b not adjacent."""
    for c in g.parents[a]:
        if c in g.links[a] and g.passes(c, a, b):
            return c, a, b
    return None


def no_cycle(g: Marks, a: int, b: int) -> Support:
    """Rule 2: `a --> c --> b`."""
    for c in g.children[a] & g.parents[b]:
        if c in g.links[a] and c in g.links[b]:
            return a, c, b
    return None


def two_parents(g: Marks, a: int, b: int) -> Support:
    """Rule 3: `a --- c --> b` and `a --- d --> b`, with c and d not adjacent."""
    for c, d in combinations(g.parents[b] & g.links[a] & g.links[b], 2):
        if g.passes(c, a, d):
            return a, c, d, b
    return None


def chain_of_parents(g: Marks, a: int, b: int) -> Support:
    """Rule 4: `a --- c --> d --> b`, with a and d adjacent, and c and b not."""
    for d in g.parents[b] & g.links[a] & g.links[b]:
        for c in g.parents[d] & g.links[a] & g.links[d]:
            if g.passes(c, a, b):
                return a, c, d, b
    return None


_Rules = tuple[tuple[str, Callable[[Marks, int, int], Support]], ...]
_ACYCLICITY: _Rules = (("meek2", no_cycle),)
_OTHERS: _Rules = (("meek1", no_new_collider), ("meek3", two_parents), ("meek4", chain_of_parents))


def apply_meek_rules(g: Marks) -> None:
    """Apply the rules to all edges at once, round after round, acyclicity first."""
    at, links, parents = g.at, g.links, g.parents
    while g.changed:
        # A rule reads only edges with an end among the ends of its own edge or their neighbours.
        near = g.changed.union(*map(links.__getitem__, g.changed))
        g.changed = set()
        undecided = [(a, b) for a in near for b in links[a] if at[a][b] == CIRCLE]
        undecided += [(b, a) for a, b in undecided if b not in near]
        for rules in (_ACYCLICITY, _OTHERS):
            claims = []
            for a, b in undecided:
                # Every rule needs an arrow into one of the ends.
                if (parents[a] or parents[b]) and at[a][b] == CIRCLE:
                    for name, rule in rules:
                        if nodes := rule(g, a, b):
                            claims.append(Claim(g.directed(a, b), Reason(name, nodes)))
                            break
            if claims:
                g.apply(claims)
