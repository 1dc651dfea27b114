"""Standardized columns, and the scale-free summaries that ordering and checking read."""

import math
from functools import cached_property

import attrs
import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.jit import plain_kernel, summing_kernel
from andrey_core.threads import spans, thread_map

_CELLS_PER_TASK = 300_000
"""Enough work, some tenths of a millisecond, to be worth waking a thread for."""
_MAGNITUDE, _INFINITE = 0x7FFFFFFFFFFFFFFF, 0x7FF0000000000000
_SCATTER = 0x9E3779B1
"""2**32 over the golden ratio. Its multiples, cut to 32 bits, spread evenly."""


@attrs.frozen(eq=False, slots=False)
class Summaries:
    """Figures over each column's observed values. All are zero for a constant column.

    Only the last two depend on the order of the rows.
    """

    _values: Floats
    _scalings: Floats
    """`[column]`: its scale, origin, mean and shrinkage; see `_centred`."""
    varies: list[float]
    skewness: list[float]
    kurtosis: list[float]
    mean_deviation: list[float]
    autocorrelation: list[float]
    """Of each row with the next."""
    signature: list[float]
    """The size of a fixed, irregular contrast of the rows. Copies of a column share it."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @cached_property
    def standardized(self) -> Floats:
        """`[column, row]`, with mean 0 and variance 1; a gap is 0."""
        out, rows = np.empty(self._values.shape), self._values.shape[1]

        def fill(part: slice) -> None:
            _standardize(self._values[part], self._scalings[part], 0, 1, out[part])

        thread_map(fill, spans(len(out), _CELLS_PER_TASK // max(1, rows)))
        return out

    def column(self, position: int, step: int = 1) -> Floats:
        """`standardized[position, ::step]`."""
        return self.block(slice(position, position + 1), slice(None, None, step))[0]

    def block(self, columns: slice, rows: slice) -> Floats:
        """`standardized[columns, rows]`, without making or keeping the rest."""
        values, places = self._values[columns], range(self._values.shape[1])[rows]
        out = np.empty((len(values), len(places)))
        _standardize(values, self._scalings[columns], places.start, places.step, out)
        return out


def summarize(values: Floats) -> Summaries:
    """Summarize `values[column, row]`, in which NaN marks a gap."""
    scalings, figures = np.zeros((len(values), 4)), np.zeros((6, len(values)))
    parts = spans(len(values), _CELLS_PER_TASK // max(1, values.shape[1]))
    thread_map(lambda part: _measure(values, part.start, part.stop, scalings, figures), parts)
    return Summaries(values, scalings, *figures.tolist())


# NumPy takes nearly four times as long for these figures as all of PC with Fisher-Z takes, on
# 20 columns x 1,000,000 rows.
# The extremes are found as integers in the same order, because those comparisons vectorize. Values
# are then scaled by a power of two, which is exact, so that no square overflows.
@summing_kernel
def _measure(values: Floats, start: int, stop: int, scalings: Floats, figures: Floats) -> None:
    rows = values.shape[1]
    for column in range(start, stop):
        v = values[column]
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
        shrink, lagged, contrast = math.sqrt(seen / squares), 0.0, 0.0
        for i in range(rows - 1):
            before, t = _centred(v[i], scale, origin, mean), _centred(v[i + 1], scale, origin, mean)
            lagged += before * t
            contrast += t * np.int32(i * i * i * _SCATTER)
        own = scalings[column]
        own[0], own[1], own[2], own[3] = scale, origin, mean, shrink
        moments = (
            seen,
            third * shrink**3,
            fourth * shrink**4,
            deviation * shrink,
            lagged * shrink**2,
            abs(contrast) * shrink * 2.0**-31,
        )
        for j, figure in enumerate(moments):
            figures[j, column] = figure / seen


@plain_kernel
def _standardize(values: Floats, scalings: Floats, first: int, step: int, out: Floats) -> None:
    for column in range(len(out)):
        v, z, own = values[column, first:], out[column], scalings[column]
        scale, origin, mean, shrink = own[0], own[1], own[2], own[3]
        for i in range(len(z)):
            z[i] = _centred(v[i * step if step > 1 else i], scale, origin, mean) * shrink


# The origin must come off before the mean does: their sum would round away a small spread. An
# `inline_kernel` would be free to add them, inside a `summing_kernel`.
@plain_kernel
def _centred(value: float, scale: float, origin: float, mean: float) -> float:
    return value * scale - origin - mean if value == value else 0.0
