"""d-separation in a DAG."""

from collections.abc import Collection, Sequence


def d_connected(
    parents: Sequence[Sequence[int]],
    children: Sequence[Sequence[int]],
    source: int,
    given: Collection[int],
) -> set[int]:
    """The nodes that an open walk joins to `source` (the Bayes ball of Shachter 1998)."""
    # A walk arrives going up, from a child, or going down, from a parent.
    up = {source}
    down: set[int] = set()
    stack = [(source, True)]
    while stack:
        node, going_up = stack.pop()
        if going_up != (node in given):
            stack += [(parent, True) for parent in parents[node] if parent not in up]
            up.update(parents[node])
        if node not in given:
            stack += [(child, False) for child in children[node] if child not in down]
            down.update(children[node])
    return up | down
