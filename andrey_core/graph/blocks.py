"""Which nodes of an undirected graph lie on a path between two others."""

import numpy as np

from andrey_core.data.arrays import Bools, Ints


class BlockTree:
    """The tree that joins each node to its biconnected blocks (Hopcroft and Tarjan 1973)."""

    def __init__(self, neighbours: list[list[int]]) -> None:
        n = len(neighbours)
        # Blocks are numbered after the nodes. A root is its own parent.
        parent, depth, component = list(range(n)), [0] * n, list(range(n))
        order, above, low = _depth_first(neighbours)
        for node in order:
            if (up := above[node]) < 0:
                continue
            component[node] = component[up]
            if low[node] < 0:  # Its subtree reaches past `up`, so they share that block.
                parent[node] = parent[up]
            else:
                parent[node] = len(parent)
                parent.append(up)
                depth.append(depth[up] + 1)
            depth[node] = depth[parent[node]] + 1
        self._component, self._depth = np.array(component), np.array(depth)
        self._jumps = [np.array(parent)]
        while 1 << len(self._jumps) <= max(depth):
            self._jumps.append(self._jumps[-1][self._jumps[-1]])

    def connected(self, x: Ints, y: Ints) -> Bools:
        """Whether a path joins each x and y."""
        return self._component[x] == self._component[y]

    def between(self, x: Ints, z: Ints, y: Ints) -> Bools:
        """Whether each z is on a path from x to y that repeats no node."""
        detour = self._distance(x, z) + self._distance(z, y) - self._distance(x, y)
        return self.connected(x, y) & self.connected(x, z) & (detour <= 2)

    def _distance(self, a: Ints, b: Ints) -> Ints:
        depth = self._depth
        deep, high = np.where(depth[a] < depth[b], (b, a), (a, b))
        gap = depth[deep] - depth[high]
        for power, jump in enumerate(self._jumps):
            deep = np.where(gap >> power & 1, jump[deep], deep)
        for jump in reversed(self._jumps):
            apart = jump[deep] != jump[high]
            deep, high = np.where(apart, jump[deep], deep), np.where(apart, jump[high], high)
        return depth[a] + depth[b] - 2 * (depth[deep] - (deep != high))


def _depth_first(neighbours: list[list[int]]) -> tuple[list[int], list[int], list[int]]:
    """The nodes as visited, each one's parent, and how far below that its subtree links at best."""
    n = len(neighbours)
    order, above, level, low = [], [-1] * n, [-1] * n, [0] * n
    stack = [(root, -1) for root in range(n)]
    while stack:
        node, up = stack.pop()
        if level[node] < 0:
            above[node], level[node] = up, 0 if up < 0 else level[up] + 1
            order.append(node)
            stack += [(other, node) for other in neighbours[node] if level[other] < 0]
    highest = [min(map(level.__getitem__, around), default=0) for around in neighbours]
    for node in reversed(order):
        if (up := above[node]) >= 0:
            highest[up] = min(highest[up], highest[node])
            low[node] = highest[node] - level[up]
    return order, above, low
