"""Kinks in one condition, which a long table may be given in place of steps.

Steps follow a kink only roughly, so the longer the table, the more of them it would take.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, namespace, on_host
from andrey_core.regression.rows import orthonormalize

_KNOTS = 512
_LEAST_SHARE = 0.01
"""Of the rows, on either side of a knot."""


class Kinks:
    """The functions `max(values - knot, 0)`, for evenly spaced knots.

    `sample` holds evenly spaced quantiles of the values, and `functions` the condition's own there.
    """

    def __init__(self, values: Any, sample: Floats, functions: Floats) -> None:
        self._values = values
        edge = int(_LEAST_SHARE * len(sample))
        low, high = sample[edge], sample[-1 - edge]
        self._knots = np.linspace(low, max(high, low + 0.1), _KNOTS)
        # Next to nothing of a kink is new, so the basis has to be orthonormal to the last digits.
        basis = orthonormalize(orthonormalize(functions, 0.0), 0.0)
        rows = [np.ones(len(sample)), sample, *basis]
        with_one, with_values, *with_basis = self._products(sample, rows)
        lengths = with_values - self._knots * with_one
        left = (lengths - np.square(with_basis).sum(axis=0)) / len(sample)
        self._weights = (left > 1e-8) / np.maximum(left, 1e-8) / len(values)

    def write_if_better(self, residual: Any, gain: float, out: Any) -> None:
        """Fill `out` with the kink that takes most from `residual`, if that is more than `gain`."""
        gains = self._products(self._values, [residual])[0] ** 2 * self._weights
        if gains.max() > gain:
            namespace(out).maximum(self._values - self._knots[gains.argmax()], 0, out=out)

    def _products(self, values: Any, rows: Sequence[Any]) -> Floats:
        """`[row, knot]`: inner products with the kinks, from sums between one knot and the next."""
        xp, (low, high) = namespace(values), self._knots[[0, -1]].tolist()
        scale = (_KNOTS - 1) / (high - low)
        passed = ((values - low) * scale + 1).clip(0, _KNOTS).astype(np.intp)

        def beyond(row: Any) -> Floats:
            return on_host(xp.bincount(passed, row, _KNOTS + 1))[:0:-1].cumsum()[::-1]

        return np.array([beyond(row * values) - self._knots * beyond(row) for row in rows])
