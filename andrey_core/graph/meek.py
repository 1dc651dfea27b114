"""The orientation rules of Meek (1995), for graphs without hidden causes.

`Marks` itself follows up every arrow by rules 1 and 2. Each rule here looks at an undecided edge
and returns the nodes that force `a --> b`, if any do.
"""

from itertools import combinations

from andrey_core.graph.marks import Claim, Marks, Reason
from andrey_core.graph.mixed import CIRCLE

Support = tuple[int, ...] | None


def rule_3(g: Marks, a: int, b: int) -> Support:
    """`a --- c --> b` and `a --- d --> b`, with c and d not adjacent."""
    for c, d in combinations(g.parents[b] & g.links[a] & g.links[b], 2):
        if g.passes(c, a, d):
            return a, c, d, b
    return None


def rule_4(g: Marks, a: int, b: int) -> Support:
    """`a --- c --> d --> b`, with a and d adjacent, and c and b not."""
    for d in g.parents[b] & g.links[a] & g.links[b]:
        for c in g.parents[d] & g.links[a] & g.links[d]:
            if g.passes(c, a, b):
                return a, c, d, b
    return None


def apply_meek_rules(g: Marks) -> None:
    """Apply the rules to all edges at once, round after round."""
    at, links, parents = g.at, g.links, g.parents
    while g.changed:
        # A rule reads only edges among the neighbours of a.
        near = g.changed.union(*map(links.__getitem__, g.changed))
        g.changed = set()
        g.apply(
            [
                Claim(g.directed(a, b), Reason(name, nodes))
                for a in near
                for b in links[a]
                if at[a][b] == CIRCLE and parents[b]
                for name, rule in (("meek3", rule_3), ("meek4", rule_4))
                if (nodes := rule(g, a, b))
            ]
        )
