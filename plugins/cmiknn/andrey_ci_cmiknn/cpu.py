"""Neighbour counts on the CPU, for many copies of x at once."""

import numpy as np

from andrey_ci_cmiknn.lanes import (
    distance,
    filled,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
)
from andrey_ci_cmiknn.layout import LANES, aligned, digammas, rank_scores, trend
from andrey_core import kernel
from andrey_core.arrays import Floats, Ints
from andrey_core.threads import spans, thread_map, usable_threads

_PAIRS_PER_TASK = 1 << 26
"""About a tenth of a second, so that an interrupt is noticed."""


class Cpu:
    """Counts on the usable threads, a span of rows to each."""

    first_batch = 2

    def count(self, x: Ints, sources: Ints, y: Ints, z: Ints, k: int) -> tuple[Ints, Floats]:
        blocks, rows, _ = sources.shape
        copies, moments = aligned(sources.shape, x.dtype), np.zeros((2, blocks, LANES), np.int64)
        scores = rank_scores(rows)
        _gather(x, sources, scores[x], scores[y], copies, moments)

        def count_rows(part: slice) -> Ints:
            sums, joint = np.zeros((blocks, LANES), np.int64), aligned((rows + 2, LANES), x.dtype)
            _count(copies, y, z, k, digammas(rows), part.start, part.stop, joint, sums)
            return sums.ravel()

        share = rows if rows * rows * blocks < 1 << 17 else -(-rows // usable_threads())
        parts = spans(rows, min(share, _PAIRS_PER_TASK // (rows * blocks)))
        return np.sum(thread_map(count_rows, parts), axis=0), trend(*moments.reshape(2, -1))


@kernel
def _gather(x: Ints, sources: Ints, of_x: Ints, of_y: Ints, copies: Ints, moments: Ints) -> None:
    for block in range(len(sources)):
        total, squares = moments[0, block], moments[1, block]
        for row in range(len(x)):
            for lane in range(LANES):
                source = np.uintp(sources[block, row, lane])
                copies[block, row, lane] = x[source]
                product = np.int64(of_x[source]) * of_y[row]
                total[lane] += product
                squares[lane] += product * product


# A counting sort: afterwards `within[r]` rows are closer than r, and they come first in `order`.
@kernel
def _sort(gaps: Ints, within: Ints, order: Ints, ordered: Ints) -> None:
    for r in range(len(within)):
        within[r] = 0
    for j in range(len(gaps)):
        within[np.uintp(gaps[j] + 2)] += 1
    total = 0
    for r in range(len(within)):
        total += within[r]
        within[r] = total
    for j in range(len(gaps)):
        slot = np.uintp(gaps[j] + 1)
        at = np.uintp(within[slot])
        within[slot] = at + 1
        order[at], ordered[at] = j, gaps[j]


# Only x differs between lanes. So each row sorts the others once by their distance in (y, z) and
# in z, which makes k_yz and k_z look-ups, and lets a count within a radius read only a prefix.
# The k-th distance, eps, is the largest radius with at most k rows strictly inside (the row itself
# counts). It is found by bisection, within a bracket guessed from the block before.
@kernel
def _count(
    x: Ints, y: Ints, z: Ints, k: int, psi: Ints, start: int, stop: int, joint: Ints, sums: Ints
) -> None:
    rows = len(y)
    gap_z, gap_yz = np.empty_like(y), np.empty_like(y)
    near_z, near_yz = np.empty_like(y), np.empty_like(y)
    order_z, order_yz = np.empty(rows, np.int32), np.empty(rows, np.int32)
    within_z, within_yz = np.empty(rows + 2, np.int32), np.empty(rows + 2, np.int32)
    usual_low, usual_high = 1.0, 2.0
    for i in range(start, stop):
        for j in range(rows):
            gap_z[j] = 0
        for c in range(len(z)):
            column, own = z[c], z[c, i]
            for j in range(rows):
                gap_z[j] = max(gap_z[j], abs(column[j] - own))
        own = y[i]
        for j in range(rows):
            gap_yz[j] = max(gap_z[j], abs(y[j] - own))
        _sort(gap_z, within_z, order_z, near_z)
        _sort(gap_yz, within_yz, order_yz, near_yz)
        floor = np.int64(near_yz[k])
        low, high = int(floor * usual_low), int(floor * usual_high) + 2
        for block in range(len(x)):
            copies = x[block]
            centre = load(copies, i)
            zero = filled(centre, 0)
            ready = 0
            while True:
                low, high = max(min(low, rows - 1), floor), min(max(high, floor + 1), rows)
                for at in range(ready, within_yz[high]):
                    apart = distance(load(copies, order_yz[at]), centre)
                    store(joint, at, maximum(apart, near_yz[at]))
                ready = max(ready, within_yz[high])
                eps, top = filled(zero, low), filled(zero, high)
                span = high - low
                while span:
                    span >>= 1
                    radius = top - ((top - eps) >> 1)
                    even = odd = zero
                    count = within_yz[largest(radius)]
                    for at in range(0, count - 1, 2):
                        even = even - (load(joint, at) < radius)
                        odd = odd - (load(joint, at + 1) < radius)
                    if count & 1:
                        even = even - (load(joint, count - 1) < radius)
                    crowded = filled(zero, k) < even + odd
                    eps = maximum(eps, radius - (radius & crowded))
                    top = top - ((top - radius + 1) & crowded)
                    top = maximum(top, eps)
                least, most = smallest(eps), largest(eps)
                # An answer on the edge of a guessed bracket may lie beyond it.
                if least == low and low > floor:
                    low = floor
                elif most == high and high < rows:
                    high += 1 + (high >> 2)
                else:
                    break
            margin = 2 + ((most - least) >> 2)
            low, high = least - margin, most + margin
            even = odd = zero
            count = within_z[most]
            for at in range(0, count - 1, 2):
                apart = distance(load(copies, order_z[at]), centre)
                even = even - (maximum(apart, near_z[at]) < eps)
                apart = distance(load(copies, order_z[at + 1]), centre)
                odd = odd - (maximum(apart, near_z[at + 1]) < eps)
            if count & 1:
                apart = distance(load(copies, order_z[count - 1]), centre)
                even = even - (maximum(apart, near_z[count - 1]) < eps)
            store(joint, rows, eps)
            store(joint, rows + 1, minimum(even + odd, rows))
            for lane in range(LANES):
                r, k_xz = np.uintp(joint[rows, lane]), np.uintp(joint[rows + 1, lane])
                k_z, k_yz = np.uintp(within_z[r]), np.uintp(within_yz[r])
                sums[block, lane] += psi[k_z] - psi[k_xz] - psi[k_yz]
        usual_low, usual_high = 0.9 * low / floor, 1.1 * high / floor
