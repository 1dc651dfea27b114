"""Standardized columns, and the scale-free summaries that ordering and checking read."""

import math
from typing import NamedTuple

import numpy as np

from andrey_core.arrays import Floats
from andrey_core.jit import exact_kernel, summing_kernel
from andrey_core.threads import spans, thread_map

_MAGNITUDE, _INFINITE = 0x7FFFFFFFFFFFFFFF, 0x7FF0000000000000


class Summaries(NamedTuple):
    """Figures over each column's observed values. All are zero for a constant column."""

    standardized: Floats
    """`[column, row]`, with mean 0 and variance 1; a gap is 0."""
    varies: Floats
    skewness: Floats
    kurtosis: Floats
    mean_deviation: Floats
    autocorrelation: Floats
    """Of each row with the next; the only figure that depends on the order of the rows."""


def summarize(values: Floats) -> Summaries:
    """Summarize `values[column, row]`, in which NaN marks a gap."""
    out, figures = np.empty(values.shape), np.zeros((5, len(values)))
    parts = spans(len(values), 300_000 // max(1, values.shape[1]))
    thread_map(lambda part: _standardize(values, part.start, part.stop, out, figures), parts)
    return Summaries(out, figures[0], figures[1], figures[2], figures[3], figures[4])


# The extremes are found as integers in the same order, because those comparisons vectorize. Values
# are then scaled by a power of two, which is exact, so that no square overflows.
@summing_kernel
def _standardize(values: Floats, start: int, stop: int, out: Floats, figures: Floats) -> None:
    rows = values.shape[1]
    for column in range(start, stop):
        v, z = values[column], out[column]
        least, most = np.int64(_MAGNITUDE), np.int64(-_MAGNITUDE)
        for i in range(rows):
            bits = np.float64(v[i]).view(np.int64)
            key = bits ^ (bits >> 63 & _MAGNITUDE)
            gap = bits & _MAGNITUDE > _INFINITE
            least = min(least, np.int64(_MAGNITUDE) if gap else key)
            most = max(most, np.int64(-_MAGNITUDE) if gap else key)
        low = np.int64(least ^ (least >> 63 & _MAGNITUDE)).view(np.float64)
        high = np.int64(most ^ (most >> 63 & _MAGNITUDE)).view(np.float64)
        size = max(abs(low), abs(high))
        # A spread of a few units in the last place is rounding, not variation.
        if not high - low > 5e-16 * size:
            for i in range(rows):
                z[i] = 0.0
            continue
        scale = math.ldexp(1.0, -max(math.frexp(size)[1], -1000))
        origin = low * scale
        seen, total = 0.0, 0.0
        for i in range(rows):
            seen += 1.0 if v[i] == v[i] else 0.0
            total += _centred(v[i], scale, origin, 0.0)
        mean, squares, third, fourth, deviation = total / seen, 0.0, 0.0, 0.0, 0.0
        for i in range(rows):
            t = _centred(v[i], scale, origin, mean)
            squares += t * t
            third += t * t * t
            fourth += t * t * (t * t)
            deviation += abs(t)
        shrink, lagged = math.sqrt(seen / squares), 0.0
        z[0] = _centred(v[0], scale, origin, mean) * shrink
        for i in range(rows - 1):
            before, t = _centred(v[i], scale, origin, mean), _centred(v[i + 1], scale, origin, mean)
            z[i + 1] = t * shrink
            lagged += before * t
        moments = (
            seen,
            third * shrink**3,
            fourth * shrink**4,
            deviation * shrink,
            lagged * shrink**2,
        )
        for j, figure in enumerate(moments):
            figures[j, column] = figure / seen


# The origin must come off before the mean does: their sum would round away a small spread.
@exact_kernel
def _centred(value: float, scale: float, origin: float, mean: float) -> float:
    return value * scale - origin - mean if value == value else 0.0
