"""What the regression stage knows of one column, as a response or as a condition."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints, on_host
from andrey_core.data.ranks import normal_score_table, order_and_ranks
from andrey_core.data.table import Table
from andrey_core.regression import shapes
from andrey_core.regression.design import KNOTTED, RAW, SCORE, Design, Shape, evaluate
from andrey_core.regression.kinks import Kinks
from andrey_core.regression.rows import LONG, dot, factor_gram, inner, solve
from andrey_core.threads import spans

MOST_SPLINES = 22
"""For one condition. `Basis` reaches this at about 4,200 rows."""
TOP_DEGREE = 6
"""Of a column's polynomials in interactions."""
_EDGE = 4
"""This many rows at each end lie past the last knot and the last step."""
_ATOM = 0.05
"""A value with this share of the rows gets an indicator of its own."""
_DOMINANT = 0.1
"""A value with this share of the rows makes a column `discrete`: ranking its residual would sort
those rows by the error of the fit, which is a function of the conditions."""
_FEW_EVENTS = 20
"""With fewer rows apart from the commonest value, a column is `rare`."""
_QUANTILES = 4096
"""The sample that weighs kinks: about eight rows for each of their knots."""


class Column:
    """One column's ranks, scores and shape functions, on the device of `xp`."""

    def __init__(self, table: Table, position: int, xp: Any) -> None:
        self._xp = xp
        self._step_weights: dict[int, Any] = {}
        self._rows = rows = table.n_rows
        values = table.values[position]
        raw = table.summaries.column(position)
        order, ranks = order_and_ranks(values)
        sorted_ranks = ranks[order]
        self._rises = np.append(sorted_ranks[1:] != sorted_ranks[:-1], True)
        ends = np.flatnonzero(self._rises) + 1
        firsts = np.concatenate(([0], ends[:-1]))
        counts = ends - firsts
        self.n_values, most = len(firsts), int(counts.max())
        # Splines could not fit each of many levels, whatever their order.
        coded = table.categories if self.n_values > MOST_SPLINES else table.unordered
        self.categorical = position in coded and self.n_values > 2
        self.discrete = self.categorical or most > max(_DOMINANT * rows, 2)
        """Whether it has few values or one common one."""
        self.rare = rows - most < _FEW_EVENTS
        """Whether so few rows differ from the rest that chosen functions would just fit them."""
        tied = 2 * self.n_values < rows and self.n_values > 1
        self.spacing = float(np.median(np.diff(raw[order[firsts]]))) if tied else 0.0
        """The usual distance between the values of a rounded column, in standard deviations."""
        sources = _sources(raw, ranks)
        common = counts > max(_ATOM * rows, 2)
        few = self.categorical or self.n_values <= MOST_SPLINES
        self._common, self._atoms = (
            _indicator_lines(sources[KNOTTED, order[firsts[which]]], counts[which] / rows)
            for which in (common, common | few)
        )
        edge = min(_EDGE, rows // 4)
        self._range = np.array([[*sources[KNOTTED, order[[edge, -1 - edge]]], 0.0]])
        self.log_slope = _log_slope(sources[:KNOTTED], order)
        """The mean log slope of the scores against the values, to compare fits of the two."""
        self.order, self.ranks = xp.asarray(order.astype(np.int32)), xp.asarray(ranks)
        self.sources = xp.asarray(sources)
        self.responses = self.sources[:KNOTTED]
        """The values and the normal scores, standardized."""
        self.nbytes = rows * (41 + 8 * (self.n_values if self.categorical else 1))

    def indicators(self) -> Any:
        """A row for each category."""
        return (self.sources[KNOTTED] == self._xp.asarray(self._atoms[:, :1])).astype(np.float64)

    def is_saturated(self, n_splines: int) -> bool:
        """Whether indicators, which fit any function of it, take the place of splines."""
        return self.categorical or self.n_values <= n_splines

    def part(self, n_splines: int, interacting: bool) -> tuple[Shape, list[Floats]]:
        """Its shape and its numbers in a `Design`."""
        saturated = self.is_saturated(n_splines)
        atoms = self._atoms if saturated else self._common
        recurrence = self._recurrence if interacting and not self.categorical else atoms[:0]
        smooth = not saturated and n_splines > 3 and self._range[0, 0] < self._range[0, 1]
        shape = Shape(len(atoms), len(recurrence), n_splines if smooth else 0)
        return shape, [atoms, recurrence, self._range]

    @cached_property
    def _recurrence(self) -> Floats:
        """The recurrence of the polynomials that are orthogonal on these rows (Stieltjes 1884)."""
        knotted, lines = self.sources[KNOTTED], []
        last, before, length = self._xp.ones(self._rows), self._xp.zeros(self._rows), 0.0
        for _ in range(min(TOP_DEGREE, self.n_values - 1)):
            new = knotted * last
            centre, carry = dot(new, last) / self._rows, length
            before *= carry
            before += centre * last
            new -= before
            if (length := math.sqrt(dot(new, new) / self._rows)) < 1e-4:
                break
            new *= 1 / length
            last, before = new, last
            lines.append((centre, 1 / length, carry / length))
        return np.array(lines).reshape(-1, 3)

    @cached_property
    def moderators(self) -> Any:
        """Standardized functions of the column along which another effect may change."""
        if self.categorical:
            scales, shifts = self._xp.asarray(self._atoms[:, 1:].T[:, :, None])
            return self.indicators() * scales + shifts
        bounded = self._xp.tanh(self.sources[SCORE])
        bounded -= bounded.mean()
        bounded *= math.sqrt(self._rows / dot(bounded, bounded))
        return bounded[None]

    def step_weights(self, n_splines: int) -> Any:
        """For `shapes.best_step`: the reciprocal of what is new in the step after each place."""
        if n_splines not in self._step_weights:
            left, allowed = self._step_lengths(n_splines), self._rises.copy()
            allowed[:_EDGE] = allowed[-1 - _EDGE :] = False
            usable = self._xp.asarray(allowed) & (left > 1e-3)
            self._step_weights[n_splines] = usable / self._xp.maximum(left, 1e-3)
        return self._step_weights[n_splines]

    @cached_property
    def kinks(self) -> Kinks:
        """For a long table, on which a column has the most splines."""
        places = (2 * np.arange(_QUANTILES) + 1) * self._rows // (2 * _QUANTILES)
        sample = on_host(self.sources.take(self.order[self._xp.asarray(places)], axis=1))
        functions = evaluate(Design(sample, *self._own_functions(MOST_SPLINES)))
        return Kinks(self.sources[KNOTTED], sample[KNOTTED], functions)

    def _own_functions(self, n_splines: int) -> tuple[Ints, Floats, Ints]:
        """The fields of their `Design`, after the sources."""
        shape, numbers = self.part(n_splines, interacting=False)
        terms = np.array([(0, 0, 0), *main_effects(shape, 1, saturated=False)], np.intp)
        return np.array([shape], np.intp), np.concatenate(numbers), terms

    def _step_lengths(self, n_splines: int) -> Any:
        """The squared length of each step outside the column's own functions."""
        layout = self._own_functions(n_splines)
        parts = spans(self._rows, LONG // 8 if self._rows > LONG and self._xp is np else self._rows)
        ordered = [self.sources.take(self.order[part], axis=1) for part in parts]
        gram: Any = 0
        for sources in ordered:
            functions = evaluate(Design(sources, *layout))
            gram += inner(functions, functions)
        factor, kept, _ = factor_gram(gram, 0.0)
        left, totals = self._xp.arange(1.0, self._rows + 1), self._xp.zeros(len(kept))
        for sources, part in zip(ordered, parts):
            if len(parts) > 1:
                functions = evaluate(Design(sources, *layout))
            solve(functions, factor, kept)
            shapes.subtract_running_squares(functions[: len(kept)], totals, left[part])
        return left


def main_effects(shape: Shape, first: int, saturated: bool) -> list[tuple[int, int, int]]:
    """The terms in one column alone, whose factors start at `first`."""
    raw, score = first + RAW, first + SCORE
    atoms = [(first + 2 + i, 0, 0) for i in range(shape.atoms)]
    return atoms if saturated else [(raw, 0, 0), (score, 0, 0), (raw, raw, 0), *atoms]


def _sources(raw: Floats, ranks: Ints) -> Floats:
    sources = np.empty((3, len(raw)))
    sources[RAW], scores, knotted = raw, sources[SCORE], sources[KNOTTED]
    normal_score_table(len(raw)).take(ranks, out=scores, mode="wrap")
    # Knots are evenly spaced in this, and so closer where most of the rows are. Polynomials of it
    # do not rest on the few most extreme rows.
    np.square(scores, out=knotted)
    knotted *= 1 / 14
    knotted += 1
    np.divide(scores, np.sqrt(knotted, out=knotted), out=knotted)
    scores -= scores.mean()
    scores *= math.sqrt(len(raw) / (dot(scores, scores) or 1))
    return sources


def _indicator_lines(values: Floats, shares: Floats) -> Floats:
    """For each value: itself, and the scale and shift that standardize its indicator."""
    lines = np.empty((len(values), 3))
    if len(values):
        scales = np.maximum(shares * (1 - shares), 1e-12) ** -0.5
        lines.T[:] = values, scales, -shares * scales
    return lines


def _log_slope(responses: Floats, order: Any) -> float:
    quantiles = responses[:, order[(np.arange(41) * (len(order) - 1) + 20) // 40]]
    raw, scored = quantiles[:, 1:] - quantiles[:, :-1]
    rising = raw > 1e-12
    slopes = np.log(scored[rising] / raw[rising])
    return float(slopes.sum()) / max(1, len(slopes))
