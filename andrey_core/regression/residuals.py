"""The regression of a batch of responses on one basis.

This is array code over the operations of `rows` and `shapes`. On long rows and on a GPU it runs as
written, and each operation is spread out. For short rows `compiled` makes kernels of it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.jit import signed
from andrey_core.regression.refining import SPARE_ROWS, UNIT_LENGTH, Candidates, refine
from andrey_core.regression.rows import (
    add_squares,
    copy_row,
    inner,
    multiply,
    orthonormalize,
    remove,
    subtract,
)
from andrey_core.regression.shapes import link_splines

LINK_SPLINES = 7
"""Cubic B-splines of the fitted values: four pieces."""


class Conditions(NamedTuple):
    """What all the responses share; see `Basis`."""

    span: Any
    leverage: Any
    candidates: Candidates
    several: bool
    """Whether there is more than one. The splines of one hold any function of the fitted values."""


class Added(NamedTuple):
    """The orthonormal functions that are fitted to each response alone."""

    functions: Any
    """`[response, function, sample]`."""
    used: Ints
    """How many each response has so far."""
    most: Ints
    """How many steps and products each may have."""


# The whole batch meets the basis together, which is then read from memory once.
def regress(
    residuals: Any, responses: Any, log_slopes: Floats, conditions: Conditions, added: Added
) -> Floats:
    """Fill `residuals`, standardized, and return their squared lengths before that.

    `responses` has two rows for each, the values and the normal scores; the likelier is taken.
    """
    (span, leverage, candidates, several), (count, rows) = conditions, residuals.shape
    weights, chosen, lengths = inner(responses, span), np.empty(count, np.int64), np.empty(count)
    for i in range(count):
        chosen[i] = 2 * i + prefers_scores(weights[2 * i : 2 * i + 2], log_slopes[i], rows)
        copy_row(responses[chosen[i]], residuals[i])
        for j in range(len(span)):
            weights[i, j] = weights[chosen[i], j]
    subtract(residuals, weights[:count], span)
    # As a function of its own, this loop's body would add two seconds to compiling.
    for i in range(count):
        response, residual = responses[chosen[i]], residuals[i : i + 1]
        own, most = added.functions[i], added.most[i]
        used, left = refine(residual, signed(0), span, own, signed(0), most, candidates)
        freedom = rows - len(span) - used
        explains_much = rows - left >= 2 * left * (rows - freedom) / freedom  # F is at least 2.
        if several and most and explains_much and freedom >= SPARE_ROWS + 2 * LINK_SPLINES:
            # Splines of the fitted values repair a distortion of the whole response.
            link = own[used : used + LINK_SPLINES]
            link_splines(response, residual[0], 6 * (rows - left) / rows, link)
            new = link[:-1]  # All of them add up to a constant.
            remove(new, span)
            remove(new, own[:used])
            new = orthonormalize(new, UNIT_LENGTH)
            remove(residual, new)
            used, left = used + len(new), inner(residual, residual)[0, 0]
        own_leverage = leverage.copy()
        add_squares(own[:used], own_leverage)
        scale = math.sqrt(rows / left) if left > 1e-200 else 0.0
        multiply(residual, restoring_weights(own_leverage, scale), residual)
        added.used[i], lengths[i] = used, left
    return lengths


def prefers_scores(weights: Floats, log_slope: float, rows: int) -> bool:
    """Whether the scores fit with a higher likelihood than the values, given each one's weights."""
    raw = scored = float(rows)
    for i in range(weights.shape[1]):
        raw, scored = raw - weights[0, i] * weights[0, i], scored - weights[1, i] * weights[1, i]
    exact = raw < 1e-9 * rows or scored < 1e-9 * rows
    return scored * (1 if exact else math.exp(-2 * log_slope)) < raw


def restoring_weights(leverage: Any, scale: float) -> Any:
    """`scale / sqrt(1 - leverage)`, which restores the variance that fitting took from a residual.

    It is 0 for a row that is fitted exactly, whose residual is only rounding.
    """
    return scale * (leverage < 1 - 1e-5) / np.sqrt(np.maximum(1 - leverage, 1e-5))


def finish_features(features: Any, counts: Ints, conditions: Conditions, added: Added) -> None:
    """The rest of `Fits.features`, once the basis is removed. `counts` become the rows left."""
    span, candidates, used, most = conditions.span, conditions.candidates, added.used, added.most
    for i in range(len(counts)):
        if counts[i]:
            rows, own = features[i][: counts[i]], added.functions[i]
            remove(rows, own[: used[i]])
            if most[i] and len(rows) > 1:
                used[i] = refine(rows, signed(1), span, own, used[i], most[i], candidates)[0]
            counts[i] = len(orthonormalize(rows, float(rows.shape[1])))
