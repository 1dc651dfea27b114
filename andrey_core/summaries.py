"""Standardized columns, and the scale-free summaries that ordering and checking read."""

import math

import attrs
import numpy as np

from andrey_core.arrays import Floats
from andrey_core.jit import summing_kernel
from andrey_core.threads import spans, thread_map


@attrs.frozen(eq=False)
class Summaries:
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
    standardized = np.empty(values.shape)
    figures = np.zeros((len(values), 5))

    def fill(part: slice) -> None:
        block = values[part]
        low = np.fmin.reduce(block, axis=1, initial=np.inf)
        high = np.fmax.reduce(block, axis=1, initial=-np.inf)
        _standardize(block, low, high, standardized[part], figures[part])

    thread_map(fill, spans(len(values), 300_000 // max(1, values.shape[1])))
    return Summaries(standardized, *figures.T)


# Values are first scaled by a power of two, which is exact, so that no square overflows.
@summing_kernel
def _standardize(values: Floats, low: Floats, high: Floats, out: Floats, figures: Floats) -> None:
    rows = values.shape[1]
    for column in range(len(values)):
        v, z = values[column], out[column]
        size = max(abs(low[column]), abs(high[column]))
        # A spread of a few units in the last place is rounding, not variation.
        if not high[column] - low[column] > 5e-16 * size:
            for i in range(rows):
                z[i] = 0.0
            continue
        scale = math.ldexp(1.0, -max(math.frexp(size)[1], -1000))
        origin = low[column] * scale
        for i in range(rows):
            z[i] = v[i] * scale - origin
        seen, total, squares = 0.0, 0.0, 0.0
        for i in range(rows):
            seen += 1.0 if z[i] == z[i] else 0.0
            total += z[i] if z[i] == z[i] else 0.0
        mean = total / seen
        for i in range(rows):
            z[i] = z[i] - mean if z[i] == z[i] else 0.0
            squares += z[i] * z[i]
        shrink = math.sqrt(seen / squares)
        third, fourth, deviation, lagged = 0.0, 0.0, 0.0, 0.0
        for i in range(rows):
            t = z[i] * shrink
            z[i] = t
            third += t * t * t
            fourth += t * t * t * t
            deviation += abs(t)
        for i in range(rows - 1):
            lagged += z[i] * z[i + 1]
        for j, figure in enumerate((seen, third, fourth, deviation, lagged)):
            figures[column, j] = figure / seen
