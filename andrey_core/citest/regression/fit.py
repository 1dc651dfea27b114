"""One column regressed on one conditioning set."""

import math
from typing import Any

import numpy as np

from andrey_core.arrays import aligned, namespace
from andrey_core.citest.queries import Status
from andrey_core.citest.regression.basis import Basis, restoring_weights
from andrey_core.citest.regression.column import Column
from andrey_core.citest.regression.refining import MOST_ADDED, SPARE_ROWS, UNIT_LENGTH, refine
from andrey_core.citest.regression.rows import (
    add_squares,
    fused,
    inner,
    multiply,
    orthonormalize,
    remove,
    subtract,
)
from andrey_core.citest.regression.shapes import link_splines
from andrey_core.jit import signed
from andrey_core.linear import NEGLIGIBLE
from andrey_core.ranks import ranked

_LINK_SPLINES = 7


class Fit:
    """A column's regression: the shared basis, and functions chosen for this column alone."""

    def __init__(self, column: Column, basis: Basis) -> None:
        self.column, self.basis = column, basis
        self._xp = namespace(column.ranks)
        self._rows = rows = len(column.ranks)
        self._used, self._most = 0, 0 if column.rare else MOST_ADDED
        self._room: Any = column.sources[:0]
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
        # Memory is not taken until it is written, so this costs only what is used.
        self._room = aligned((self._most + _LINK_SPLINES, rows), xp=self._xp)
        # With one condition, its own splines hold any function of the fitted values.
        linked = len(basis.columns) > 1 and not column.rare
        shared = basis.span, basis.leverage, basis.candidates[:]
        residual, self._used, left = _regress(
            responses, column.stretch, shared, self._room, self._most, linked
        )
        if left < NEGLIGIBLE * rows and (not column.categorical or self._all_determined()):
            self.status = Status.DETERMINED
        # Ranking the residual of a lumpy column would turn fitting noise into a function of S.
        spread = math.sqrt(left / rows)
        self.lumpy |= column.gap > 0.5 * spread
        if not self.lumpy:
            self.ranks = ranked(residual, 1e-9 * spread)[1]

    @property
    def freedom(self) -> int:
        """The rows less the functions fitted."""
        return self._rows - len(self.basis.span) - self._used

    def remove(self, rows: Any) -> None:
        """Replace `rows[feature, sample]` by their residuals on all the functions fitted."""
        remove(rows, self.basis.span)
        if self._used:
            remove(rows, self._room[: self._used])

    def features(self, rows: Any) -> Any:
        """`remove`, then make the rows orthonormal. Returns those that are left.

        Any steps and products that the second row calls for are fitted too: if it is like the
        square of the first, they are jumps in the spread.
        """
        basis, most = self.basis, self._most if len(rows) > 1 and self.basis.columns else 0
        shared = basis.span, basis.candidates[:]
        count, self._used = _features(rows, shared, self._room, self._used, most)
        return rows[:count]

    def _best_contrast(self) -> Any:
        """The contrast of the categories that the conditions predict best, standardized."""
        contrasts = orthonormalize(self.column.moderators.copy(), 0.0)
        shared = inner(contrasts, self.basis.span)
        best = np.linalg.eigh(shared @ shared.T)[1][:, -1:].T * self._rows**0.5
        return self._xp.asarray(best) @ contrasts

    def _all_determined(self) -> bool:
        indicators = self.column.indicators()
        self.remove(indicators)
        return bool(inner(indicators, indicators).trace() < NEGLIGIBLE * self._rows)


@fused
def _regress(
    responses: Any, stretch: float, shared: Any, room: Any, most: int, linked: bool
) -> tuple[Any, int, float]:
    """Fit the first response or the last, whichever has the higher likelihood.

    Returns its residual with the variance restored, how many functions of `room` were added, and
    the squared length that is left.
    """
    span, leverage, candidates = shared
    weights, rows = inner(responses, span), responses.shape[1]
    raw = scored = float(rows)
    for i in range(len(span)):
        raw, scored = raw - weights[0, i] * weights[0, i], scored - weights[-1, i] * weights[-1, i]
    exact = raw < 1e-9 * rows or scored < 1e-9 * rows
    pick = len(responses) - 1 if scored * (1 if exact else math.exp(-2 * stretch)) < raw else 0
    residual = responses[pick : pick + 1].copy()
    subtract(residual, weights[pick : pick + 1], span)
    used, left = refine(residual, signed(0), span, room, signed(0), most, candidates)
    freedom = rows - len(span) - used
    explains_much = rows - left >= 2 * left * (rows - freedom) / freedom
    if linked and explains_much and freedom >= SPARE_ROWS + 2 * _LINK_SPLINES:
        # Splines of the fitted values repair a distortion of the whole response.
        link = room[used : used + _LINK_SPLINES]
        link_splines(responses[pick], residual[0], 6 * (rows - left) / rows, link)
        new = link[:-1]  # All of them add up to a constant.
        remove(new, span)
        remove(new, room[:used])
        new = orthonormalize(new, UNIT_LENGTH)
        remove(residual, new)
        used, left = used + len(new), inner(residual, residual)[0, 0]
    own_leverage = leverage.copy()
    add_squares(room[:used], own_leverage)
    multiply(residual, restoring_weights(own_leverage), residual)
    return residual[0], used, left


@fused
def _features(rows: Any, shared: Any, room: Any, used: int, most: int) -> tuple[int, int]:
    span, candidates = shared
    remove(rows, span)
    remove(rows, room[:used])
    if most:
        used = refine(rows, signed(1), span, room, used, most, candidates)[0]
    return len(orthonormalize(rows, float(rows.shape[1]))), used
