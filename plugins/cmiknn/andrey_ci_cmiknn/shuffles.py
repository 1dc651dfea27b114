"""Local permutations: each row takes the x of a row that is near it in the conditions."""

import numpy as np
from scipy.spatial import KDTree

from andrey_ci_cmiknn.layout import LANES
from andrey_core import kernel
from andrey_core.data import Array, Ints
from andrey_core.threads import spans, thread_map


def nearest_rows(z: Ints, count: int) -> Ints:
    """`[row, count]`: each row's nearest in `z[column, row]` by the maximum norm, itself first."""
    points = z.T.astype(np.float64)
    tree = KDTree(points, balanced_tree=False)
    parts = [points[part] for part in spans(len(points), 1000)]
    found = np.concatenate(thread_map(lambda part: tree.query(part, count, p=np.inf)[1], parts))
    return found.reshape(len(points), count).astype(np.int32)


def draw_block(rng: np.random.Generator, neighbours: Ints | None, out: Ints) -> None:
    """Fill `out[row, lane]` with the row whose x each row takes; with no neighbours, any row's."""
    rows = len(out)
    if neighbours is None:
        out[:] = rng.permuted(np.broadcast_to(np.arange(rows), (LANES, rows)), axis=1).T
        return
    draws = rng.bit_generator.random_raw(rows * LANES // 4).view(np.uint16).reshape(rows, LANES)
    _choose(neighbours, rng.permutation(rows), draws, out)


# Rows take turns, in one random order for the block. Each lane picks evenly among the row's
# neighbours that it has not yet used or, if it has used them all, among all of them.
@kernel
def _choose(neighbours: Ints, turns: Ints, draws: Array, out: Ints) -> None:
    rows, count = neighbours.shape
    unused = np.ones((rows, LANES), np.int32)
    free, skip = np.empty(LANES, np.int32), np.empty(LANES, np.int32)
    chosen = np.empty(LANES, np.int32)
    for row in turns:
        for lane in range(LANES):
            free[lane] = 0
        for m in range(count):
            flags = unused[neighbours[row, m]]
            for lane in range(LANES):
                free[lane] += flags[lane]
        for lane in range(LANES):
            skip[lane] = np.uint32(draws[row, lane]) * np.uint32(free[lane] or count) >> 16
        for m in range(count):
            other = neighbours[row, m]
            flags = unused[other]
            for lane in range(LANES):
                eligible = flags[lane] | (free[lane] == 0)
                taken = eligible & (skip[lane] == 0)
                chosen[lane] = other if taken else chosen[lane]
                flags[lane] &= ~taken
                skip[lane] -= eligible
        for lane in range(LANES):
            out[row, lane] = chosen[lane]
