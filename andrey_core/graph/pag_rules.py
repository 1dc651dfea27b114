"""The ten orientation rules of Zhang (2008), for graphs with hidden causes and selection.

`Marks` itself follows up every arrowhead by R1 and R2. Each rule here looks at the circle at b on
the edge between a and b, and yields what it claims.
`*` stands for any mark. Where the paper asks for an uncovered path, a walk serves: the same
argument carries an arrowhead along it, and it is found in polynomial time.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

from andrey_core.graph.marks import Claim, Marks, Reason, Triple
from andrey_core.graph.mixed import ARROW, CIRCLE, TAIL

Claims = Iterator[Claim]
Judge = Callable[[Sequence[Triple]], Sequence[float]]
"""Says of each `(a, b, c)` whether b is left out of what separates a and c (above 0), or in."""


def rule_3(g: Marks, a: int, b: int) -> Claims:
    """`c *-> b <-* d` and `c *-o a o-* d`, with c and d not adjacent, gives `a *-> b`."""
    around = [c for c in g.links[a] & g.links[b] if g.at[c][b] == ARROW]
    for c, d in combinations(around, 2):
        if g.passes(c, a, d):
            yield Claim(g.into(a, b), Reason("fci3", (a, c, d, b)))


def discriminating_paths(g: Marks, a: int, b: int) -> Iterator[tuple[int, int]]:
    """`(far, last)` of each path `far *-> ... <-> last <-* b` of colliders that are a's parents."""
    for last in g.links[a] & g.links[b]:
        if g.at[b][last] != ARROW or a not in g.children[last]:
            continue
        seen, stack = {last, a, b}, [last]
        while stack:
            node = stack.pop()
            for far in g.links[node] - seen:
                if g.at[far][node] != ARROW:
                    continue
                if far not in g.at[a]:
                    seen.add(far)
                    yield far, last
                elif g.at[node][far] == ARROW and a in g.children[far]:
                    seen.add(far)
                    stack.append(far)


def rule_4(g: Marks, circles: Sequence[tuple[int, int]], judge: Judge) -> Claims:
    """On a discriminating path, `b --> a` if b separates its ends, else `last <-> b <-> a`."""
    paths = sorted((*ends, b, a) for a, b in circles for ends in discriminating_paths(g, a, b))
    for path, verdict in zip(paths, judge([(far, b, a) for far, _, b, a in paths])):
        _, last, b, a = path
        if verdict < 0:
            yield Claim(g.directed(b, a), Reason("fci4", path))
        elif verdict > 0:
            yield Claim(g.into(a, b) + g.into(b, a) + g.into(last, b), Reason("fci4", path))


def rule_5(g: Marks, a: int, b: int) -> Claims:
    """An uncovered cycle of `o-o` edges through `a o-o b` gives `a --- b`."""
    if g.at[b][a] == CIRCLE and (a, b) in _walk(g, a, b, _is_circles):
        yield Claim(((a, b, TAIL), (b, a, TAIL)), Reason("fci5", (a, b)))


def rule_6(g: Marks, a: int, b: int) -> Claims:
    """`c --- b o-* a` gives `b --* a`."""
    for c in g.links[b]:
        if g.at[c][b] == g.at[b][c] == TAIL:
            yield Claim(((a, b, TAIL),), Reason("fci6", (c, b, a)))


def rule_7(g: Marks, a: int, b: int) -> Claims:
    """`c --o b o-* a`, with c and a not adjacent, gives `b --* a`."""
    for c in g.links[b]:
        if g.at[b][c] == TAIL and g.at[c][b] == CIRCLE and g.passes(c, b, a):
            yield Claim(((a, b, TAIL),), Reason("fci7", (c, b, a)))


def rule_8(g: Marks, a: int, b: int) -> Claims:
    """`b --> c --> a` or `b --o c --> a` turns `b o-> a` into `b --> a`."""
    if g.at[b][a] == ARROW:
        for c in g.links[a] & g.links[b]:
            if g.at[c][b] == TAIL and g.at[b][c] != TAIL and a in g.children[c]:
                yield Claim(g.directed(b, a), Reason("fci8", (b, c, a)))


def rule_9(g: Marks, a: int, b: int) -> Claims:
    """An uncovered, potentially directed path from b round to a turns `b o-> a` into `-->`."""
    if g.at[b][a] == ARROW and any(end == a for _, end in _walk(g, a, b, _may_lead)):
        yield Claim(g.directed(b, a), Reason("fci9", (b, a)))


def rule_10(g: Marks, a: int, b: int) -> Claims:
    """Such paths from b to two parents of a, starting apart, turn `b o-> a` into `-->`."""
    parents = {c for c in g.links[a] if a in g.children[c]}
    if g.at[b][a] != ARROW or len(parents) < 2:
        return
    reached = {
        first: parents & {first, *(end for _, end in _walk(g, b, first, _may_lead))}
        for first in g.links[b] - {a}
        if _may_lead(g, b, first)
    }
    for c, d in combinations(reached, 2):
        if reached[c] and reached[d] and len(reached[c] | reached[d]) > 1 and g.passes(c, b, d):
            yield Claim(g.directed(b, a), Reason("fci10", (b, c, d, a)))


def _is_circles(g: Marks, a: int, b: int) -> bool:
    return g.at[a][b] == g.at[b][a] == CIRCLE


def _may_lead(g: Marks, a: int, b: int) -> bool:
    return g.at[b][a] != ARROW and g.at[a][b] != TAIL


def _walk(
    g: Marks, before: int, start: int, allowed: Callable[[Marks, int, int], bool]
) -> Iterator[tuple[int, int]]:
    """The steps of all uncovered walks over allowed edges that go on from `(before, start)`."""
    seen, stack = set(), [(before, start)]
    while stack:
        a, b = stack.pop()
        for c in g.links[b]:
            if (b, c) not in seen and allowed(g, b, c) and g.passes(a, b, c):
                seen.add((b, c))
                stack.append((b, c))
                yield b, c


def _each(
    rule: Callable[[Marks, int, int], Claims], g: Marks, circles: Sequence[tuple[int, int]]
) -> Claims:
    return (claim for a, b in circles if (claim := next(rule(g, a, b), None)))


def apply_pag_rules(g: Marks, judge: Judge) -> None:
    """Apply each rule to all circles at once, and start again from R3 after any change."""
    later_rules: list[Callable[[Sequence[tuple[int, int]]], Claims]] = [
        lambda circles: rule_4(g, circles, judge),
        *(partial(_each, rule, g) for rule in (rule_5, rule_6, rule_7, rule_8, rule_9, rule_10)),
    ]

    def circles_at(nodes: set[int] | range) -> list[tuple[int, int]]:
        return [(a, b) for b in nodes for a in g.links[b] if g.at[a][b] == CIRCLE]

    while True:
        while g.changed:
            near = g.changed.union(*(g.links[node] for node in g.changed))
            g.changed = set()
            g.apply(_each(rule_3, g, circles_at(near)))
        circles = circles_at(range(len(g.at)))
        if not any(g.apply(rule(circles)) for rule in later_rules):
            return
