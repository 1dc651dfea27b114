"""Distance covariance of ranks in O(n log n), and its law under independence."""

import math

import numpy as np

from andrey_core import kernel
from andrey_core.data import Floats, Ints, order_and_ranks
from andrey_core.regression import three_cumulant_tail


class Ranked:
    """A column's ranks, with all that distance covariance needs of it alone."""

    def __init__(self, values: Floats) -> None:
        rows = len(values)
        # Equal rows can leave a regression with residuals that differ by rounding.
        self.order, self.ranks = order_and_ranks(values, 1e-11 * float(values.std()))
        ordered = self.ranks[self.order] / (2 * rows)
        self.mean_distances = np.empty(rows)
        below = np.cumsum(ordered)
        self.mean_distances[self.order] = (
            (2 * np.arange(1, rows + 1) - rows) * ordered + below[-1] - 2 * below
        ) / rows
        self.traces = _traces(ordered)
        """Of the first three powers of the doubly centred distances, negated and over the rows."""


def _traces(ordered: Floats) -> Floats:
    # |u - v| counts the thresholds between u and v, so the matrix shares its eigenvalues with
    # the covariance of the thresholds' indicators, F(s) (1 - F(t)) for s <= t. That factors, and
    # its traces are running sums.
    gaps = 2 * np.diff(ordered)
    share = np.arange(1, len(ordered)) / len(ordered)
    own, low, high = gaps * share * (1 - share), gaps * share**2, gaps * (1 - share) ** 2
    before, after = np.cumsum(low) - low, np.cumsum(high[::-1])[::-1] - high
    third = own @ (own**2 + 3 * (high * before + low * after) + 6 * before * after)
    return np.array([own.sum(), own @ own + 2 * high @ before, third])


def distance_test(a: Ranked, b: Ranked, inflation: float = 1.0) -> tuple[float, float]:
    """The distance correlation (Székely, Rizzo and Bakirov 2007), and its p-value.

    Under independence the rows times the squared covariance is a weighted sum of chi-squared
    variables, whose largest weight is multiplied by `inflation`.
    """
    rows = len(a.ranks)
    cross = _cross_distances(a.order, a.ranks, b.ranks) / (2 * rows**4)
    means = a.mean_distances @ b.mean_distances / rows
    covariance = max(float(cross - 2 * means + a.traces[0] * b.traces[0]), 0.0)
    traces = a.traces * b.traces
    powers = np.arange(1, 4)
    sums = traces + np.cbrt(traces[2]) ** powers * (inflation**powers - 1)
    correlation = min(math.sqrt(covariance / math.sqrt(traces[1])), 1.0)
    return correlation, three_cumulant_tail((rows - 1) * covariance, *sums.tolist())


# Rows enter in the order of x. A Fenwick tree over y holds the count and the sums of x, y and xy
# of those that have entered, which give the sum of |dx| |dy| against them all (Huo and Székely
# 2016). The four sums of a node are adjacent, and exact.
@kernel
def _cross_distances(order: Ints, x: Ints, y: Ints) -> float:
    """The sum over unordered pairs of `|x[i] - x[j]| * |y[i] - y[j]|`, for doubled ranks."""
    size = 2 * len(order)
    tree = np.zeros((size + 1, 4), np.int64)
    total = 0.0
    for row in order:
        u, v = np.int64(x[row]), np.int64(y[row])
        # Node 0 holds every row so far. Those lower in y count positively, the rest negatively.
        signed = -(u * v * tree[0, 0] - v * tree[0, 1] - u * tree[0, 2] + tree[0, 3])
        node = v
        while node > 0:
            signed += 2 * (u * v * tree[node, 0] - v * tree[node, 1])
            signed += 2 * (tree[node, 3] - u * tree[node, 2])
            node -= node & -node
        total += signed
        node = np.int64(0)
        while node <= size:
            tree[node, 0] += 1
            tree[node, 1] += u
            tree[node, 2] += v
            tree[node, 3] += u * v
            node = node + (node & -node) if node else v + 1
    return total
