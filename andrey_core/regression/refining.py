"""Steps and products that are added to a basis for one response, where its residual needs them.

A smooth basis cannot fit a jump, nor hold every interaction of many columns.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.data.linear import NEGLIGIBLE
from andrey_core.regression.column import Column
from andrey_core.regression.rows import inner, multiply, orthonormalize, remove
from andrey_core.regression.shapes import best_step, write_step

SPARE_ROWS = 8
"""The degrees of freedom that a regression must leave for a test."""
MOST_ADDED = 48
"""Steps and products for one response. It bounds the time and the memory of a fit."""
UNIT_LENGTH = 1e3
"""The squared length against which what is new in a function with values near 1 is judged."""
_FEWEST_EFFECTIVE_ROWS = 5
"""A few outliers can give a large gain; a real effect rests on many rows."""


class Thresholds(NamedTuple):
    """The gain, in units of the residual's variance, that a function must pass.

    It is lowered once one function has passed it, as more are then likely; where a short table has
    truncated the basis; and where the steps gain much in total, since many jumps, each too small to
    stand out, raise the mean gain of a step.
    """

    usual: float
    low: float
    total_gain: float
    """The sum of all steps' gains past which the threshold is `low`."""
    step_freedom: float
    """A step is weighed outside its own column's functions alone, so only those count."""

    @classmethod
    def of(
        cls, rows: int, n_splines: int, stepping: int, places: int, truncated: bool
    ) -> "Thresholds":
        """The thresholds for `stepping` conditions that can step, at so many `places` in all."""
        # On long tables a misfit can be real and yet too small to move a test, whose bias is about
        # the share of the variance that is missed times the square root of the rows.
        harmless, log = 0.1 * math.sqrt(rows), math.log(rows)
        low = 1.2 * log - 2.2 - truncated + 3 * max(math.log(rows / 1000), 0)
        # By chance the mean gain varies like a chi-squared with some 3 degrees for each spline.
        chance = math.sqrt(2 / (3 * n_splines * max(1, stepping)))
        total_gain = -math.inf if truncated else (1 + (0.45 * log - 1.1) * chance) * places
        usual = max(1.2 * log + 5, harmless)
        return cls(usual, max(min(low, 9.0), harmless), total_gain, rows - n_splines - 3.0)


class Candidates(NamedTuple):
    """What may be added to one basis."""

    orders: Any
    """`[condition, place]`: the rows in order of each condition that can step."""
    step_weights: Any
    """The reciprocal of what is new in the step after each place; 0 where there is none."""
    factors: Any
    """`[factor, sample]`."""
    product_weights: Floats
    """The reciprocal of the squared length of each product of two factors; 0 if it is not one."""
    thresholds: Thresholds
    kinked: Sequence[Column] | None
    """On a long table, the conditions that can step."""


def prefer_kink(columns: Any, which: int, residual: Any, gain: float, out: Any) -> None:
    """On a long table, replace the step in `out` if a kink in the same condition gains more."""
    if columns:
        columns[which].kinks.write_if_better(residual, gain, out)


def refine(
    residuals: Any,
    watched: int,
    span: Any,
    added: Any,
    used: int,
    most: int,
    candidates: Candidates,
) -> tuple[int, float]:
    """Add the functions that `residuals[watched]` calls for, and remove them from all `residuals`.

    `added[:used]` holds those added so far, which may grow to `most`. Returns how many there are
    now, and the squared length that is left.
    """
    orders, step_weights, factors, product_weights, thresholds, kinked = candidates
    threshold, low, total_gain, step_freedom = thresholds
    residual, rows = residuals[watched : watched + 1], residuals.shape[1]
    while True:
        left, freedom = inner(residual, residual)[0, 0], rows - len(span) - used
        if used >= most or freedom <= max(SPARE_ROWS, rows // 3) or left < NEGLIGIBLE * 1e-3:
            return used, left
        per_step, total = (step_freedom - used) / left, 0.0
        strength, first, second, is_step = 0.0, 0, 0, True
        for i in range(len(orders)):
            gain, place, gains = best_step(residual[0], orders[i], step_weights[i])
            total += gains
            if gain * per_step > strength:
                strength, first, second = gain * per_step, i, place
        if not watched and total * per_step > total_gain:
            threshold = low
        # For a product this is a lower bound on the gain.
        scratch = np.empty_like(factors)
        multiply(factors, residual[0], scratch)
        products = inner(scratch, factors)
        for a in range(len(factors)):
            for b in range(a + 1, len(factors)):
                gain = products[a, b] * products[a, b] * product_weights[a, b] * freedom / left
                if gain > strength:
                    strength, first, second, is_step = gain, a, b, False
        if strength <= threshold:
            return used, left
        new, shares = added[used : used + 1], added[used + 1 : used + 2]
        if is_step:
            write_step(orders[first], second, new[0])
            prefer_kink(kinked, first, residual[0], strength / per_step, new[0])
        else:
            multiply(factors[first : first + 1], factors[second], new)
        remove(new, span)
        remove(new, added[:used])
        if not len(orthonormalize(new, UNIT_LENGTH)):
            return used, left
        multiply(new, residual[0], shares)
        effect = inner(new, residual)[0, 0]
        if effect * effect < _FEWEST_EFFECTIVE_ROWS * inner(shares, shares)[0, 0]:
            return used, left
        remove(residuals, new)
        used += 1
        if strength > 1.3 * threshold:
            threshold = low
