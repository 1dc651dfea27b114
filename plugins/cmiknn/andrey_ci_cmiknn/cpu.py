"""Neighbour counts on the CPU, for many copies of x at once."""

from typing import Any

import numpy as np

from andrey_ci_cmiknn.layout import LANES, digammas, rank_scores, trend
from andrey_core import kernel
from andrey_core.data import Array, Floats, Ints, aligned
from andrey_core.jit import inline_kernel, signed
from andrey_core.simd import (
    convert,
    distance,
    filled,
    largest,
    loader,
    maximum,
    minimum,
    smallest,
    store,
)
from andrey_core.threads import spans, thread_map, usable_threads

_PAIRS_PER_TASK = 1 << 26
"""About a tenth of a second, so that an interrupt is noticed."""
_GROUP = 16
"""Rows that visit a block of copies in turn, while it is in cache."""
_load = loader(LANES)


class Cpu:
    """Counts on the usable threads, a span of rows to each."""

    first_batch = 1

    def count(self, x: Ints, sources: Ints, y: Ints, z: Ints, k: int) -> tuple[Ints, Floats]:
        blocks, rows, _ = sources.shape
        copies, below = (aligned((blocks, rows + more, LANES), x.dtype) for more in (0, 1))
        moments, scores = np.zeros((blocks, 2, LANES), np.int64), rank_scores(rows)
        shared = rows * rows * blocks >= 1 << 17

        def prepare(part: slice) -> None:
            out = copies[part], below[part], moments[part]
            _gather(x, sources[part], scores, scores[y], *out)

        def count_rows(part: slice) -> Ints:
            sums, window = np.zeros((blocks, LANES), np.int64), aligned((rows + 4, LANES), np.uint8)
            _count(copies, below, y, z, k, digammas(rows), part.start, part.stop, window, sums)
            return sums.ravel()

        threads = usable_threads() if shared else 1
        thread_map(prepare, spans(blocks, -(-blocks // threads)))
        # Several tasks to a thread, as cores are seldom equally free.
        even = -(-rows // (threads * (8 if threads > 1 and rows * rows * blocks > 1 << 22 else 1)))
        parts = spans(rows, min(even, _PAIRS_PER_TASK // (rows * blocks)))
        return np.sum(thread_map(count_rows, parts), 0), trend(*moments.swapaxes(0, 1)).ravel()


# `below[block, value, lane]` counts the rows whose copy of x is less than the value.
@kernel
def _gather(
    x: Ints, sources: Ints, scores: Ints, of_y: Ints, copies: Ints, below: Ints, moments: Ints
) -> None:
    for block in range(len(sources)):
        total, squares, counts = moments[block, 0], moments[block, 1], below[block]
        for at in range(0, counts.size, LANES):
            store(counts, at, filled(_load(counts, at), 0))
        for row in range(len(x)):
            for lane in range(LANES):
                value = np.uintp(x[np.uintp(sources[block, row, lane])])
                copies[block, row, lane] = value
                counts[value + np.uintp(1), lane] += 1
                product = signed(scores[value]) * of_y[row]
                total[lane] += product
                squares[lane] += product * product
        for at in range(LANES, counts.size, LANES):
            store(counts, at, _load(counts, at) + _load(counts, at - LANES))


# A counting sort: afterwards `within[r]` rows are closer than r, and they come first in `near`,
# whose two lines are each one's gap and its row.
@inline_kernel
def _sort(gaps: Ints, within: Ints, near: Ints) -> None:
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
        near[0, at], near[1, at] = gaps[j], j


@inline_kernel
def _count_below(window: Array, count: int, limit: Any, zero: Any) -> Any:
    """How many of the first `count` rows, a multiple of 4, are below `limit` in each lane."""
    total, bound = zero, convert(limit, window)
    for first in range(0, count, 4 * 255):  # A byte counts to 255.
        a = b = c = d = filled(bound, 0)
        for at in range(first * LANES, min(first + 4 * 255, count) * LANES, 4 * LANES):
            a = a - (_load(window, at) < bound)
            b = b - (_load(window, at + LANES) < bound)
            c = c - (_load(window, at + 2 * LANES) < bound)
            d = d - (_load(window, at + 3 * LANES) < bound)
        total = total + convert(a, zero) + convert(b, zero) + convert(c, zero) + convert(d, zero)
    return total


# eps, the k-th distance, is the largest radius with at most k rows strictly inside (the row itself
# counts). Its bits are found from the top, eight at a time: distances are cut down to a byte's
# window above what is known, so that each trial reads 64 lanes in one load.
@inline_kernel
def _radius(
    copies: Ints, centre: Any, near: Ints, within: Ints, k: int, low: Any, bits: int, window: Array
) -> Any:
    rows, zero = len(copies), filled(centre, 0)
    eps = low
    while bits:
        shift = (bits - 1) & ~7
        found, ready, highest = zero, 0, signed(largest(eps))
        while bits > shift:
            bits -= 1
            trial = found + (1 << (bits - shift))
            count = (within[min(highest + (signed(largest(trial)) << shift), rows)] + 3) & ~3
            for at in range(np.uintp(ready), np.uintp(min(count, rows))):
                apart = maximum(
                    distance(_load(copies, signed(near[1, at]) * LANES), centre), near[0, at]
                )
                step = minimum(maximum((apart - eps) >> shift, 0), 255)
                store(window, at * np.uintp(LANES), convert(step, window))
            ready = max(ready, count)
            crowded = filled(zero, k) < _count_below(window, count, trial, zero)
            found = maximum(found, trial - (trial & crowded))
        eps = eps + (found << shift)
    return eps


@inline_kernel
def _expected_radius(within: Ints, k: int, margin: int) -> int:
    """The radius that holds k rows if x, with `margin` to its nearer end, is independent of all."""
    rows = len(within) - 2
    low, high = 0, rows
    while high - low > 1:
        r = (low + high) >> 1
        if within[r] * min(r + min(margin, r), rows) <= k * rows:
            low = r
        else:
            high = r
    return low


# Near an end of x the radius grows, along a curve that a parabola through three points follows.
@inline_kernel
def _fit_guess(within: Ints, k: int, curve: Array) -> None:
    middle = max(_expected_radius(within, k, len(within)), 1)
    half = _expected_radius(within, k, middle >> 1) - middle
    end = _expected_radius(within, k, signed(0)) - middle
    curve[0], curve[1], curve[2] = (
        middle,
        (4 * half - end) / middle,
        (2 * end - 4 * half) / middle**2,
    )


@inline_kernel
def _guess(centres: Ints, rows: int, curve: Array, out: Ints) -> None:
    middle, slope, bend, last = curve[0], curve[1], curve[2], np.float32(rows - 1)
    for lane in range(LANES):
        x = np.float32(centres[lane])
        cut = max(middle - min(x, last - x), np.float32(0))
        out[lane] = np.int32(min(max(middle + cut * (slope + cut * bend), middle), last))


# k_xz less, where the suffix of `near` is the shorter to read, the count in x alone.
@inline_kernel
def _within_xz(copies: Ints, centre: Any, eps: Any, near: Ints, first: int, last: int) -> Any:
    inside = filled(centre, 0)
    if len(copies) - first < last:
        for at in range(np.uintp(first), np.uintp(len(copies))):
            in_x = distance(_load(copies, signed(near[1, at]) * LANES), centre) < eps
            inside = inside + (in_x & (eps - 1 < near[0, at]))
    else:
        for at in range(np.uintp(last)):
            apart = distance(_load(copies, signed(near[1, at]) * LANES), centre)
            inside = inside - (maximum(apart, near[0, at]) < eps)
    return inside


# These look-ups miss the cache, so nothing else is in their loop, and many are under way at once.
@inline_kernel
def _within_x(below: Ints, centre: Any, eps: Any, lanes: Ints) -> Any:
    store(lanes, LANES, centre + minimum(eps, filled(eps, len(below) - 1) - centre))
    store(lanes, 2 * LANES, maximum(centre - eps + 1, 0))
    for lane in range(LANES):
        lanes[1, lane] = (
            below[np.uintp(lanes[1, lane]), lane] - below[np.uintp(lanes[2, lane]), lane]
        )
    return _load(lanes, LANES)


@inline_kernel
def _widen(gaps: Ints, column: Ints, own: int) -> None:
    whole = len(gaps) - len(gaps) % LANES
    for at in range(0, whole, LANES):
        store(gaps, at, maximum(_load(gaps, at), distance(_load(column, at), own)))
    for at in range(whole, len(gaps)):
        gaps[at] = max(gaps[at], abs(column[at] - own))


# Only x differs between lanes. So each row sorts the others once by their distance in z and in
# (y, z). Then k_z and k_yz are look-ups, and a count within a radius reads only a prefix. A group
# of rows goes through one block after another, so that the block stays in cache, and eps is
# sought only as far from its expected value as it lay in the row's block before.
@kernel
def _count(
    x: Ints,
    below: Ints,
    y: Ints,
    z: Ints,
    k: int,
    psi: Ints,
    start: int,
    stop: int,
    window: Array,
    sums: Ints,
) -> None:
    rows = len(y)
    gaps, lanes = np.empty(rows, y.dtype), np.empty((3, LANES), y.dtype)
    near = np.empty((_GROUP, 2, 2, rows), y.dtype)
    within, ranges = np.empty((_GROUP, 2, rows + 2), y.dtype), np.empty((_GROUP, 2), np.int32)
    for at in range(rows * LANES, window.size, LANES):
        store(window, at, filled(_load(window, at), 255))
    curves, least, most = np.empty((_GROUP, 3), np.float32), 0, 0
    for group in range(start, stop, _GROUP):
        for block in range(len(x)):
            copies = x[block]
            for i in range(group, min(group + _GROUP, stop)):
                slot = i - group
                near_z, near_yz = near[slot, 0], near[slot, 1]
                within_z, within_yz = within[slot, 0], within[slot, 1]
                if not block:
                    for j in range(rows):
                        gaps[j] = 0
                    for c in range(len(z)):
                        _widen(gaps, z[c], z[c, i])
                    if len(z) or group == start:
                        _sort(gaps, within_z, near_z)
                    _widen(gaps, y, y[i])
                    _sort(gaps, within_yz, near_yz)
                    _fit_guess(within_yz, k, curves[slot])
                else:
                    least, most = ranges[slot, 0], ranges[slot, 1]
                _guess(copies[i], rows, curves[slot], lanes[2])
                centre, guess = _load(copies, i * LANES), _load(lanes, 2 * LANES)
                floor, bits = signed(near_yz[0, k]), 2
                while 1 << bits < min((most - least) * 1.45 + 4, rows):
                    bits += 1
                while True:
                    whole = 1 << bits > rows
                    shift = 1 - rows if whole else max((least + most - (1 << bits)) // 2, 1 - rows)
                    low = maximum(minimum(guess, rows - 1 - max(shift, 0)) + shift, floor)
                    eps = _radius(copies, centre, near_yz, within_yz, k, low, bits, window)
                    least, most = signed(smallest(eps - guess)), signed(largest(eps - guess))
                    # An answer on the edge of a guessed range may lie beyond it.
                    above = eps - low
                    if smallest(above - (low - 1 < floor)) and largest(above) < (1 << bits) - 1:
                        break
                    bits += 1
                ranges[slot, 0], ranges[slot, 1] = least, most
                first, last = within_z[smallest(eps)], within_z[largest(eps)]
                store(lanes, 0, eps)
                inside = _within_xz(copies, centre, eps, near_z, first, last)
                if rows - first < last:
                    inside = inside + _within_x(below[block], centre, eps, lanes)
                store(lanes, LANES, inside)
                for lane in range(LANES):
                    r, k_xz = lanes[0, lane], lanes[1, lane]
                    k_z, k_yz = np.uintp(within_z[np.uintp(r)]), np.uintp(within_yz[np.uintp(r)])
                    sums[block, lane] += psi[k_z] - psi[np.uintp(k_xz)] - psi[k_yz]
