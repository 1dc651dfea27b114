"""What the regression stage knows of one column, as a response or as a condition."""

from functools import cached_property
from typing import Any

import numpy as np

from andrey_core.arrays import Floats, aligned
from andrey_core.citest.regression import shapes
from andrey_core.citest.regression.rows import orthonormalize
from andrey_core.ranks import double_ranks, score_table, sorting_order
from andrey_core.table import Table

MOST_SPLINES = 22
TOP_DEGREE = 6
_EDGE = 4
"""This many rows at each end lie past the last knot and the last step."""
_ATOM = 0.05
"""A value with this share of the rows gets an indicator of its own."""
_DOMINANT = 0.1
_FEW_EVENTS = 20


class Column:
    """One column's ranks, scores and shape functions, on the device of `xp`."""

    def __init__(self, table: Table, position: int, xp: Any) -> None:
        self._xp = xp
        self._step_weights: dict[int, Any] = {}
        self._rows = rows = table.n_rows
        values = table.values[position]
        raw = table.summaries.standardized[position]
        order = sorting_order(values)
        ranks = double_ranks(values, order)
        self._sorted_ranks = ranks[order]
        firsts = np.flatnonzero(np.diff(self._sorted_ranks, prepend=-1))
        counts = np.diff(firsts, append=rows)
        scores = score_table(rows)[ranks]
        self.n_values = len(firsts)
        self.categorical = position in table.categories and self.n_values > 2
        self.dominated = self.categorical or counts.max() > max(_DOMINANT * rows, 2)
        """Whether it has few values or one common one."""
        self.rare = rows - counts.max() < _FEW_EVENTS
        """Whether so few rows differ from the rest that chosen functions would just fit them."""
        tied = 2 * self.n_values < rows and self.n_values > 1
        self.gap = float(np.median(np.diff(raw[order[firsts]]))) if tied else 0.0
        """The usual distance between the values of a rounded column, in standard deviations."""
        few = self.categorical or self.n_values <= MOST_SPLINES
        self._atoms = self._sorted_ranks[firsts if few else firsts[counts > max(_ATOM * rows, 2)]]
        self._common = self._sorted_ranks[firsts[counts > max(_ATOM * rows, 2)]]
        edge = min(_EDGE, rows // 4)
        # Knots are evenly spaced in this, and so closer where most of the rows are.
        knotted = scores / np.sqrt(1 + scores * scores / 14)
        self._range = float(knotted[order[edge]]), float(knotted[order[-1 - edge]])
        self._knotted = xp.asarray(knotted)
        responses = np.vstack((raw, (scores - scores.mean()) / (scores.std() or 1)))
        self.stretch = _log_stretch(responses, order)
        """The mean log slope of the scores against the values, to compare fits of the two."""
        self.order, self.ranks, self.scores = map(xp.asarray, (order, ranks, scores))
        self.responses = xp.asarray(responses)
        """The values and the normal scores, standardized."""
        self.nbytes = 8 * rows * (9 + (self.n_values if self.categorical else TOP_DEGREE))

    def indicators(self) -> Any:
        """A row for each category."""
        return (self.ranks == self._xp.asarray(self._atoms)[:, None]).astype(np.float64)

    def is_saturated(self, n_splines: int) -> bool:
        """Whether indicators, which fit any function of it, take the place of splines."""
        return self.categorical or self.n_values <= n_splines

    def width(self, n_splines: int) -> int:
        """How many rows `expand` fills."""
        if self.is_saturated(n_splines):
            return self.n_values
        smooth = n_splines > 3 and self._range[0] < self._range[1]
        return 3 + len(self._common) + n_splines * smooth

    def expand(self, n_splines: int, out: Any) -> None:
        """Fill `out` with the functions of this column alone."""
        if self.is_saturated(n_splines):
            out[:] = self.indicators()
            return
        out[:2] = self.responses
        self._xp.square(out[0], out=out[2])
        for row, rank in enumerate(self._common.tolist(), 3):
            out[row] = self.ranks == rank
        if len(smooth := out[3 + len(self._common) :]):
            shapes.splines(self._knotted, *self._range, smooth)

    @cached_property
    def factors(self) -> Any:
        """What interactions are made of: orthogonal polynomials of the score, or indicators."""
        xp = self._xp
        if self.categorical:
            rows = self.indicators()
            return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
        rows = xp.ones((min(TOP_DEGREE + 1, self.n_values), self._rows))
        # Softly bounded, so that high powers do not rest on the few most extreme rows.
        bounded = xp.tanh(self.scores / 3)
        for power in range(1, len(rows)):
            xp.multiply(rows[power - 1], bounded, out=rows[power])
        return orthonormalize(rows, 0.0)[1:] * self._rows**0.5

    @cached_property
    def moderators(self) -> Any:
        """Standardized functions of the column along which another effect may change."""
        if self.categorical:
            return self.factors
        bounded = self._xp.tanh(self.scores)
        return ((bounded - bounded.mean()) / bounded.std())[None]

    def step_weights(self, n_splines: int, own_basis: Any = None) -> Any:
        """For `shapes.best_step`. `own_basis` spans this column's functions, if it is at hand."""
        if n_splines not in self._step_weights:
            if own_basis is None:
                own_basis = aligned((1 + self.width(n_splines), self._rows), xp=self._xp)
                own_basis[0] = 1
                self.expand(n_splines, own_basis[1:])
                own_basis = orthonormalize(own_basis, 0.0)
            self._step_weights[n_splines] = self._weigh(shapes.step_weights(own_basis, self.order))
        return self._step_weights[n_splines]

    def _weigh(self, left: Any) -> Any:
        allowed = np.diff(self._sorted_ranks, append=0) > 0
        allowed[:_EDGE] = allowed[-1 - _EDGE :] = False
        return (self._xp.asarray(allowed) & (left > 1e-3)) / self._xp.maximum(left, 1e-3)

    def step(self, place: int) -> Any:
        """The indicator of the rows up to this place in `order`."""
        return (self.ranks <= int(self._sorted_ranks[place])).astype(np.float64)


def _log_stretch(responses: Floats, order: Any) -> float:
    quantiles = responses[:, order[np.linspace(0, len(order) - 1, 41).round().astype(np.intp)]]
    raw, scored = np.diff(quantiles)
    rising = raw > 1e-12
    return float(np.log(scored[rising] / raw[rising]).mean()) if rising.any() else 0.0
