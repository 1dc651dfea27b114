"""Columns regressed on one conditioning set."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.citest.queries import Status
from andrey_core.data.arrays import Floats, Ints, aligned, namespace
from andrey_core.data.linear import NEGLIGIBLE
from andrey_core.data.ranks import ranked
from andrey_core.jit import signed
from andrey_core.regression.basis import Basis, restoring_weights
from andrey_core.regression.column import Column
from andrey_core.regression.refining import MOST_ADDED, SPARE_ROWS, UNIT_LENGTH, refine
from andrey_core.regression.rows import (
    add_squares,
    copy_row,
    fused,
    inner,
    multiply,
    orthonormalize,
    remove,
    subtract,
)
from andrey_core.regression.shapes import link_splines

_LINK_SPLINES = 7


class Fit:
    """A column's regression: the shared basis, and functions chosen for this column alone.

    `Fits` makes it.
    """

    def __init__(self, column: Column, basis: Basis, room: Any) -> None:
        self.column, self.basis = column, basis
        self._rows, self._room, self._used = len(column.ranks), room, 0
        self.status = Status.EXACT
        """`DETERMINED` or `TOO_FEW_ROWS` if nothing is left to test."""
        self.lumpy = column.dominated
        """Whether the column has too few values for its residual to be ranked."""
        self.ranks: Any = column.ranks
        """Twice each rank, from 0, of the residual; of the column itself if it is `lumpy`."""

    @property
    def freedom(self) -> int:
        """The rows less the functions fitted."""
        return self._rows - len(self.basis.span) - self._used

    def remove(self, rows: Any) -> None:
        """Replace `rows[feature, sample]` by their residuals on all the functions fitted."""
        remove(rows, self.basis.span)
        remove(rows, self._room[: self._used])

    def _responses(self) -> Any:
        column = self.column
        return self._best_contrast().repeat(2, axis=0) if column.categorical else column.responses

    def _conclude(self, used: int, left: float, ranks: Any) -> None:
        self._used, column = used, self.column
        if left < NEGLIGIBLE * self._rows and (not column.categorical or self._all_determined()):
            self.status = Status.DETERMINED
        # Ranking the residual of a lumpy column would turn fitting noise into a function of S.
        self.lumpy |= column.gap > 0.5 * math.sqrt(left / self._rows)
        if not self.lumpy:
            self.ranks = ranks

    def _best_contrast(self) -> Any:
        """The contrast of the categories that the conditions predict best, standardized."""
        contrasts = orthonormalize(self.column.moderators.copy(), 0.0)
        shared = inner(contrasts, self.basis.span)
        best = np.linalg.eigh(shared @ shared.T)[1][:, -1:].T * self._rows**0.5
        return namespace(contrasts).asarray(best) @ contrasts

    def _all_determined(self) -> bool:
        indicators = self.column.indicators()
        self.remove(indicators)
        return bool(inner(indicators, indicators).trace() < NEGLIGIBLE * self._rows)


class Fits(list[Fit]):
    """A batch of columns regressed on one basis. No column's fit depends on the others."""

    def __init__(self, columns: Sequence[Column], basis: Basis) -> None:
        xp, count, rows = namespace(columns[0].ranks), len(columns), len(columns[0].ranks)
        # Memory is not taken until it is written, so this costs only what is used.
        height = MOST_ADDED + _LINK_SPLINES if basis.columns else 0
        self._rooms, self._basis = aligned((count, height, rows), xp=xp), basis
        super().__init__(Fit(column, basis, room) for column, room in zip(columns, self._rooms))
        free = [len(basis.columns) > 0 and not column.rare for column in columns]
        self._most, self._used = MOST_ADDED * np.array(free), np.zeros(count, np.int64)
        if not basis.columns:
            return
        if self[0].freedom < SPARE_ROWS:
            for fit in self:
                fit.status = Status.TOO_FEW_ROWS
            return
        residuals, left = xp.empty((count, rows)), np.empty(count)
        responses = xp.concatenate([fit._responses() for fit in self])
        own = responses, np.array([column.stretch for column in columns]), self._rooms, self._most
        # With one condition, its own splines hold any function of the fitted values.
        shared = basis.span, basis.leverage, basis.candidates[:], len(basis.columns) > 1
        _regress_each(residuals, own, shared, self._used, left)
        ranks = ranked(residuals, 1e-9)[1]
        for fit, used, length, own_ranks in zip(self, self._used.tolist(), left.tolist(), ranks):
            fit._conclude(used, length, own_ranks)

    def features(self, rows: Any, counts: Sequence[int]) -> list[Any]:
        """For each fit, an orthonormal basis of what it leaves of `rows[fit, :count]`, in place.

        Any steps and products that the second row calls for are fitted too: if it is like the
        square of the first, they are jumps in the spread.
        """
        blocks = [rows.reshape(-1, rows.shape[2])]
        if min(counts) < rows.shape[1]:
            blocks = [own[:count] for own, count in zip(rows, counts) if count]
        for block in blocks:
            remove(block, self._basis.span)
        kept, shared = np.array(counts), (self._basis.span, self._basis.candidates[:])
        _features_each(rows, kept, (self._rooms, self._most), shared, self._used)
        for fit, used in zip(self, self._used.tolist()):
            fit._used = used
        return [own[:count] for own, count in zip(rows, kept.tolist())]


# The whole batch meets the basis together, which is then read from memory once.
@fused
def _regress_each(residuals: Any, own: Any, shared: Any, used: Ints, left: Floats) -> None:
    """`own` starts with two responses for each column: its values and its normal scores."""
    (responses, stretches, rooms, most), span = own, shared[0]
    weights, rows = inner(responses, span), residuals.shape[1]
    for i in range(len(residuals)):  # Until the end, `used` holds the chosen response.
        used[i] = 2 * i + _prefers_scores(weights[2 * i : 2 * i + 2], stretches[i], rows)
        copy_row(responses[used[i]], residuals[i])
        for j in range(len(span)):
            weights[i, j] = weights[used[i], j]
    subtract(residuals, weights[: len(residuals)], span)
    for i in range(len(residuals)):
        response, residual = responses[used[i]], residuals[i : i + 1]
        used[i], left[i] = _finish(response, residual, shared, rooms[i], most[i])


def _prefers_scores(weights: Floats, stretch: float, rows: int) -> bool:
    """Whether the scores fit with a higher likelihood than the values, given each one's weights."""
    raw = scored = float(rows)
    for i in range(weights.shape[1]):
        raw, scored = raw - weights[0, i] * weights[0, i], scored - weights[1, i] * weights[1, i]
    exact = raw < 1e-9 * rows or scored < 1e-9 * rows
    return scored * (1 if exact else math.exp(-2 * stretch)) < raw


def _finish(response: Any, residual: Any, shared: Any, room: Any, most: int) -> tuple[int, float]:
    """Fit the response's own functions to what the basis left of it, and standardize that.

    Returns how many functions of `room` were added, and the squared length that is left.
    """
    span, leverage, candidates, linked = shared
    rows = len(response)
    used, left = refine(residual, signed(0), span, room, signed(0), most, candidates)
    freedom = rows - len(span) - used
    explains_much = rows - left >= 2 * left * (rows - freedom) / freedom
    if linked and most and explains_much and freedom >= SPARE_ROWS + 2 * _LINK_SPLINES:
        # Splines of the fitted values repair a distortion of the whole response.
        link = room[used : used + _LINK_SPLINES]
        link_splines(response, residual[0], 6 * (rows - left) / rows, link)
        new = link[:-1]  # All of them add up to a constant.
        remove(new, span)
        remove(new, room[:used])
        new = orthonormalize(new, UNIT_LENGTH)
        remove(residual, new)
        used, left = used + len(new), inner(residual, residual)[0, 0]
    own_leverage = leverage.copy()
    add_squares(room[:used], own_leverage)
    scale = math.sqrt(rows / left) if left > 1e-200 else 0.0
    multiply(residual, restoring_weights(own_leverage, scale), residual)
    return used, left


@fused
def _features_each(features: Any, counts: Ints, own: Any, shared: Any, used: Ints) -> None:
    (rooms, most), (span, candidates) = own, shared
    for i in range(len(counts)):
        if counts[i]:
            rows, room = features[i][: counts[i]], rooms[i]
            remove(rows, room[: used[i]])
            if most[i] and len(rows) > 1:
                used[i] = refine(rows, signed(1), span, room, used[i], most[i], candidates)[0]
            counts[i] = len(orthonormalize(rows, float(rows.shape[1])))
