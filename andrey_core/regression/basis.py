"""The functions of a conditioning set that every response is regressed on."""

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.regression.column import MOST_SPLINES, TOP_DEGREE, Column, main_effects
from andrey_core.regression.design import Design, Shape, evaluate, first_factors
from andrey_core.regression.refining import Candidates, Thresholds
from andrey_core.regression.residuals import Conditions, restoring_weights
from andrey_core.regression.rows import LONG, add_squares, inner, orthonormal_basis
from andrey_core.threads import thread_map

_SEARCHED_DEGREE = 4
"""Of the products that the basis lacks, those up to this degree may be added for one response."""


class _Part(NamedTuple):
    shape: Shape
    saturated: bool
    categorical: bool


_Layout = tuple[_Part, ...]


class Basis:
    """An orthonormal basis: a constant, splines of each column, and low-degree interactions."""

    def __init__(
        self, columns: Sequence[Column], rows: int, most_interactions: int, xp: Any
    ) -> None:
        self.columns, self._samples, self._xp = columns, rows, xp
        # Main effects take at most a third of the rows, and interactions a tenth.
        wanted = min(2.1 * rows**0.27 + 2, MOST_SPLINES, rows / (3 * max(1, len(columns))) - 3)
        self.n_splines = max(2, int(wanted))
        self._budget = int(min(most_interactions, rows / 10, 2 * rows**0.4))
        parts = self._map(lambda column: column.part(self.n_splines, len(columns) > 1), columns)
        self._layout = tuple(
            _Part(shape, column.is_saturated(self.n_splines), column.categorical)
            for column, (shape, _) in zip(columns, parts)
        )
        self._design = Design(
            xp.concatenate([xp.empty((0, rows)), *(column.sources for column in columns)]),
            np.array([shape for shape, _ in parts], np.intp).reshape(-1, 3),
            np.concatenate([np.empty((0, 3)), *(lines for _, own in parts for lines in own)]),
            _terms(self._layout, self._budget),
        )
        starved = self.n_splines <= 3 or not len(_interactions(self._layout, self._budget))
        self._truncated = len(columns) > 1 and rows < 1000 and starved
        """Whether a short table has too few rows for the splines, or for the products of pairs."""
        streamed = rows > LONG and xp is np
        if streamed:
            from andrey_core.regression.streamed import Streamed
        self.span: Any = Streamed(self._design) if streamed else self.rows
        """The basis for `inner`, `subtract` and `remove`; on a long table it is not stored."""
        # On a long table the few rows of high leverage cannot move a test, so all get the mean.
        self.leverage = xp.full(rows, len(self.span) / rows if rows > LONG else 0.0)
        if rows <= LONG:
            add_squares(self.rows, self.leverage)
        self.nbytes = rows * (16 + 44 * len(columns) + 8 * self._design.size * (not streamed))

    def _map(self, function: Any, columns: Sequence[Column]) -> list[Any]:
        shared = self._samples > LONG // 4 and self._xp is np
        return thread_map(function, columns) if shared else [*map(function, columns)]

    @cached_property
    def rows(self) -> Any:
        """The basis as an array, `[function, sample]`."""
        return orthonormal_basis(evaluate(self._design))

    @cached_property
    def weights(self) -> Any:
        return restoring_weights(self.leverage, 1.0)

    @cached_property
    def moderators(self) -> Any:
        """The conditions' `Column.moderators`."""
        none = self._xp.empty((0, self._samples))
        return self._xp.concatenate([none, *(column.moderators for column in self.columns)])

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.span, self.leverage, self.candidates, len(self.columns) > 1)

    @cached_property
    def candidates(self) -> Candidates:
        """The steps in the conditions, and the low-degree products that the basis lacks."""
        xp, rows, n_splines = self._xp, self._samples, self.n_splines
        columns = [column for column in self.columns if not column.is_saturated(n_splines)]
        orders, weights = xp.empty((len(columns), rows), np.int32), xp.empty((len(columns), rows))
        for i, own in enumerate(self._map(lambda column: column.step_weights(n_splines), columns)):
            orders[i], weights[i] = columns[i].order, own
        places = int(xp.count_nonzero(weights > 0))
        terms, wanted = _left_out(self._layout, self._budget)
        factors, scales = weights[:0], np.empty((0, 0))
        if len(terms):
            no_splines = self._design.shapes * (1, 1, 0)
            factors = evaluate(self._design._replace(shapes=no_splines, terms=terms))
            squares = factors * factors
            scales = wanted / np.maximum(inner(squares, squares), 1e-9)
        thresholds = Thresholds.of(rows, n_splines, len(columns), places, self._truncated)
        return Candidates(
            orders, weights, factors, scales, thresholds, columns if rows > LONG else None
        )


@lru_cache(maxsize=256)
def _terms(layout: _Layout, budget: int) -> Ints:
    """The constant, each column's own terms, products of raw values, and the interactions."""
    firsts, interactions = (
        first_factors([part.shape for part in layout]),
        _interactions(layout, budget),
    )
    terms = [(0, 0, 0)]
    for part, first in zip(layout, firsts):
        terms += main_effects(part.shape, first, part.saturated)
    if len(interactions) and len(layout) < 4:
        raws = [first for part, first in zip(layout, firsts) if not part.categorical]
        terms += [(a, b, 0) for a, b in itertools.combinations(raws, 2)]
    return np.vstack((np.array(terms, np.intp), interactions))


@lru_cache(maxsize=256)
def _left_out(layout: _Layout, budget: int) -> tuple[Ints, Bools]:
    """The factors in low-degree products that the basis lacks, as terms, and which pairs."""
    (owner, degree), terms = _describe(layout), _interactions(layout, budget)
    wanted = (owner[:, None] < owner) & (degree[:, None] + degree <= _SEARCHED_DEGREE)
    wanted[owner < 0] = False
    pairs = terms[terms[:, 2] == 0]
    wanted[pairs[:, 0], pairs[:, 1]] = False
    used = np.flatnonzero(wanted.any(axis=0) | wanted.any(axis=1))
    return np.outer(used, (1, 0, 0)), wanted[np.ix_(used, used)]


def _describe(layout: _Layout) -> tuple[Ints, Ints]:
    """The column and the degree of each factor. One that does not interact has the column -1."""
    factors = [(-1, 0)]
    for column, (shape, _, categorical) in enumerate(layout):
        factors += [(-1, 0)] * 2 + [(column if categorical else -1, 1)] * shape.atoms
        factors += [(column, power + 1) for power in range(shape.polynomials)]
    owner, degree = np.array(factors).T
    return owner, degree


@lru_cache(maxsize=256)
def _interactions(layout: _Layout, budget: int) -> Ints:
    """Products of two or three columns' factors, a whole degree at a time, within `budget`."""
    owner, degree = _describe(layout)
    degrees = degree.tolist()
    own = [np.flatnonzero(owner == column).tolist() for column in range(len(layout))]
    terms: list[tuple[int, ...]] = []
    for total in range(2, TOP_DEGREE + 1 + (len(layout) == 2)):
        found = (
            (*term, 0)[:3]
            for count in range(2, min(3, total) + 1)
            for columns in itertools.combinations(own, count)
            for term in itertools.product(*columns)
            if sum(map(degrees.__getitem__, term)) == total
        )
        level = list(itertools.islice(found, budget - len(terms) + 1))
        if len(terms) + len(level) > budget:
            break
        terms += level
    return np.array(terms, np.intp).reshape(-1, 3)
