"""One column regressed on one conditioning set."""

import math
from typing import Any

import numpy as np

from andrey_core.arrays import aligned, namespace
from andrey_core.citest.queries import Status
from andrey_core.citest.regression.basis import Basis, restoring_weights
from andrey_core.citest.regression.column import Column
from andrey_core.citest.regression.rows import (
    add_squares,
    briefly_fused,
    dot,
    fused,
    inner,
    orthonormalize,
    remove,
    subtract,
)
from andrey_core.citest.regression.shapes import best_step, splines
from andrey_core.linear import NEGLIGIBLE
from andrey_core.ranks import double_ranks, sorting_order

SPARE_ROWS = 8
_MOST_ADDED = 48
_LINK_SPLINES = 7
_FEWEST_WITNESSES = 5
_UNIT_LENGTH = 1e3
"""The squared length against which what is new in a function with values near 1 is judged."""


class Fit:
    """A column's regression: the shared basis, and functions chosen for this column alone."""

    def __init__(self, column: Column, basis: Basis) -> None:
        self.column, self.basis = column, basis
        self._xp = namespace(column.ranks)
        self._rows = rows = len(column.ranks)
        self._own: Any = column.sources[:0]
        self._room = self._own
        self.freedom = rows - len(basis.span)
        """The rows less the functions fitted."""
        self.status = Status.EXACT
        """`DETERMINED` or `TOO_FEW_ROWS` if nothing is left to test."""
        self.lumpy = column.dominated
        """Whether the column has too few values for its residual to be ranked."""
        self.ranks: Any = column.ranks
        """Twice each rank, from 0, of the residual; of the column itself if it is `lumpy`."""
        if not basis.columns:
            return
        if self.freedom < SPARE_ROWS:
            self.status = Status.TOO_FEW_ROWS
            return
        responses = self._best_contrast() if column.categorical else column.responses
        response, residual = _regress_the_likelier(responses, basis.span, column.stretch)
        left = self.refine(residual)
        # With one condition, its own splines hold any function of the fitted values.
        if len(basis.columns) > 1 and not column.rare and self._explains_much(left):
            functions = self._spare(_LINK_SPLINES)
            new, left = _link(response, residual, rows - left, basis.span, self._own, functions)
            self._keep(new)
        if left < NEGLIGIBLE * rows and (not column.categorical or self._all_determined()):
            self.status = Status.DETERMINED
        # Ranking the residual of a lumpy column would turn fitting noise into a function of S.
        spread = math.sqrt(left / rows)
        self.lumpy |= column.gap > 0.5 * spread
        if not self.lumpy:
            scaled = _restored(residual, basis.leverage, self._own)
            self.ranks = double_ranks(scaled, sorting_order(scaled), 1e-9 * spread)

    def remove(self, rows: Any) -> None:
        """Replace `rows[feature, sample]` by their residuals on all the functions fitted."""
        remove(rows, self.basis.span)
        if len(self._own):
            remove(rows, self._own)

    def refine(self, residuals: Any, watched: int = 0) -> float:
        """Add the steps and products that `residuals[watched]` calls for, and remove them.

        A smooth basis cannot fit a jump, nor hold every interaction of many columns. The bar of
        chance is lowered once one function has passed it, as more are then likely; where the basis
        is cramped; and where the residual is rough, since many jumps, each too small to stand out,
        raise the mean gain of a step. Returns the squared length that is left.
        """
        residual, basis, rows = residuals[watched : watched + 1], self.basis, self._rows
        stepping, orders, weights, places = basis.steps
        # On long tables a misfit can be real and yet too small to move a test, whose bias is about
        # the share of the variance that is missed times the square root of the rows.
        harmless = 0.1 * math.sqrt(rows)
        bar = max(1.2 * math.log(rows) + 5, harmless)
        low_bar = 1.2 * math.log(rows) - 2.2 - basis.cramped + 3 * max(math.log(rows / 1000), 0)
        low_bar = max(min(low_bar, 9), harmless)
        # By chance the mean gain varies like a chi-squared with some 3 degrees for each spline.
        chance = math.sqrt(2 / (3 * basis.n_splines * max(1, len(stepping))))
        rough = 1 + (0.45 * math.log(rows) - 1.1) * chance
        while True:
            left, step_gain, which, place, gains = _scan(residual, orders, weights)
            full = len(self._own) >= _MOST_ADDED or self.freedom <= max(SPARE_ROWS, rows // 3)
            if full or self.column.rare or left < NEGLIGIBLE * 1e-3:
                return left
            # A step is weighed outside its own column's functions alone, so only those count.
            per_step = (rows - basis.n_splines - 3 - len(self._own)) / left
            if not watched and (basis.cramped or gains * per_step > rough * places):
                bar = low_bar
            product_gain, factors = basis.best_product(residual)
            strength = max(step_gain * per_step, product_gain * self.freedom / left)
            if strength <= bar:
                return left
            step = step_gain * per_step == strength
            function = self._spare(1)
            function[0] = stepping[which].step(place) if step else factors[0] * factors[1]
            self.remove(function)
            new = orthonormalize(function, _UNIT_LENGTH)
            # A few outliers can give a large gain; a real effect rests on many rows.
            shares = (new * residual).ravel()
            if not len(new) or shares.sum() ** 2 < _FEWEST_WITNESSES * dot(shares, shares):
                return left
            remove(residuals, new)
            self._keep(new)
            if strength > 1.3 * bar:
                bar = low_bar

    def _best_contrast(self) -> Any:
        """The contrast of the categories that the conditions predict best, standardized."""
        contrasts = orthonormalize(self.column.moderators.copy(), 0.0)
        shared = inner(contrasts, self.basis.span)
        best = np.linalg.eigh(shared @ shared.T)[1][:, -1:].T * self._rows**0.5
        return self._xp.asarray(best) @ contrasts

    def _explains_much(self, left: float) -> bool:
        chance = left * (self._rows - self.freedom) / self.freedom
        return self._rows - left >= 2 * chance and self.freedom >= SPARE_ROWS + 2 * _LINK_SPLINES

    def _spare(self, count: int) -> Any:
        """Room for functions just after those chosen so far, so keeping them copies nothing."""
        used = len(self._own)
        if len(self._room) < used + count:
            self._room = aligned((2 * used + count + _LINK_SPLINES, self._rows), xp=self._xp)
            self._room[:used] = self._own
        return self._room[used : used + count]

    def _keep(self, new: Any) -> None:
        self._own = self._room[: len(self._own) + len(new)]
        self.freedom -= len(new)

    def _all_determined(self) -> bool:
        indicators = self.column.indicators()
        self.remove(indicators)
        return bool(inner(indicators, indicators).trace() < NEGLIGIBLE * self._rows)


@fused
def _regress_the_likelier(responses: Any, basis: Any, stretch: float) -> tuple[Any, Any]:
    """The first response or the last, whichever has the higher likelihood, and its residual."""
    weights, rows = inner(responses, basis), responses.shape[1]
    raw = scored = float(rows)
    for i in range(len(basis)):
        raw, scored = raw - weights[0, i] ** 2, scored - weights[-1, i] ** 2
    exact = min(raw, scored) < 1e-9 * rows
    pick = len(responses) - 1 if scored * (1 if exact else math.exp(-2 * stretch)) < raw else 0
    residual = responses[pick : pick + 1].copy()
    subtract(residual, weights[pick : pick + 1], basis)
    return responses[pick : pick + 1], residual


@briefly_fused
def _scan(residual: Any, orders: Any, weights: Any) -> tuple[float, float, int, int, float]:
    """The squared length; the gain, column and place of the best step; and all steps' gains."""
    best, which, place, total = 0.0, 0, 0, 0.0
    for i in range(len(orders)):
        gain, at, gains = best_step(residual[0], orders[i], weights[i])
        total += gains
        if gain > best:
            best, which, place = gain, i, at
    return inner(residual, residual)[0, 0], best, which, place, total


@fused
def _link(
    response: Any, residual: Any, explained: float, basis: Any, own: Any, functions: Any
) -> tuple[Any, float]:
    """Remove splines of the fitted values, which repair a distortion of the whole response."""
    fitted = response[0] - residual[0]
    squashed = fitted / np.sqrt(fitted * fitted + 6 * explained / len(fitted))
    splines(squashed, float(squashed.min()), float(squashed.max()), functions)
    new = functions[:-1]  # All of them add up to a constant.
    remove(new, basis)
    remove(new, own)
    new = orthonormalize(new, _UNIT_LENGTH)
    remove(residual, new)
    return new, inner(residual, residual)[0, 0]


@briefly_fused
def _restored(residual: Any, leverage: Any, own: Any) -> Any:
    leverage = leverage.copy()
    add_squares(own, leverage)
    return residual[0] * restoring_weights(leverage)
