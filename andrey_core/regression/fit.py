"""Columns regressed on one conditioning set."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.citest.queries import Status
from andrey_core.data.arrays import aligned, namespace
from andrey_core.data.linear import NEGLIGIBLE
from andrey_core.data.ranks import order_and_ranks
from andrey_core.regression import residuals
from andrey_core.regression.basis import Basis
from andrey_core.regression.column import Column
from andrey_core.regression.refining import MOST_ADDED, SPARE_ROWS
from andrey_core.regression.residuals import LINK_SPLINES, Added
from andrey_core.regression.rows import LONG, inner, is_contiguous, orthonormalize, remove

_TIED = 1e-9
"""Equal rows can leave a regression with residuals that differ by rounding."""


class Fit:
    """A column's regression: the shared basis, and functions chosen for this column alone.

    `Fits` makes it.
    """

    def __init__(self, column: Column, basis: Basis, added: Any) -> None:
        self.column, self.basis = column, basis
        self._rows, self._added, self._used = len(column.ranks), added, 0
        self.status = Status.EXACT
        """`DETERMINED` or `TOO_FEW_ROWS` if nothing is left to test."""
        self.discrete = column.discrete
        """Whether the column has too few values for its residual to be ranked."""
        self.ranks: Any = column.ranks
        """Twice each rank, from 0, of the residual; of the column itself if it is `discrete`."""

    @property
    def freedom(self) -> int:
        """The rows less the functions fitted."""
        return self._rows - len(self.basis.span) - self._used

    def remove(self, rows: Any) -> None:
        """Replace `rows[feature, sample]` by their residuals on all the functions fitted."""
        remove(rows, self.basis.span)
        remove(rows, self._added[: self._used])

    def _responses(self) -> Any:
        column = self.column
        return self._best_contrast().repeat(2, axis=0) if column.categorical else column.responses

    def _conclude(self, used: int, left: float, ranks: Any) -> None:
        self._used, column = used, self.column
        if left < NEGLIGIBLE * self._rows and (not column.categorical or self._all_determined()):
            self.status = Status.DETERMINED
        # Ranking the residual of a discrete column would turn fitting noise into a function of S.
        self.discrete |= column.spacing > 0.5 * math.sqrt(left / self._rows)
        if not self.discrete:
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
        height = MOST_ADDED + LINK_SPLINES if basis.columns else 0
        functions, self._basis = aligned((count, height, rows), xp=xp), basis
        super().__init__(Fit(column, basis, own) for column, own in zip(columns, functions))
        free = [len(basis.columns) > 0 and not column.rare for column in columns]
        self._added = Added(functions, np.zeros(count, np.int64), MOST_ADDED * np.array(free))
        if not basis.columns:
            return
        if self[0].freedom < SPARE_ROWS:
            for fit in self:
                fit.status = Status.TOO_FEW_ROWS
            return
        out, responses = xp.empty((count, rows)), xp.concatenate([fit._responses() for fit in self])
        log_slopes = np.array([column.log_slope for column in columns])
        left = _code_for(out).regress(out, responses, log_slopes, basis.conditions, self._added)
        ranks = order_and_ranks(out, _TIED)[1]
        for fit, used, length, own_ranks in zip(
            self, self._added.used.tolist(), left.tolist(), ranks
        ):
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
        kept = np.array(counts)
        _code_for(rows).finish_features(rows, kept, self._basis.conditions, self._added)
        for fit, used in zip(self, self._added.used.tolist()):
            fit._used = used
        return [own[:count] for own, count in zip(rows, kept.tolist())]


def _code_for(rows: Any) -> Any:
    """`residuals` or, for short rows on the CPU, its kernels."""
    if rows.shape[-1] > LONG or not is_contiguous(rows):
        return residuals
    from andrey_core.regression import compiled

    return compiled
