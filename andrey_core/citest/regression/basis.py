"""The functions of a conditioning set that every response is regressed on."""

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from andrey_core.arrays import Bools, Floats, Ints, aligned
from andrey_core.citest.regression import shapes
from andrey_core.citest.regression.column import MOST_SPLINES, TOP_DEGREE, Column
from andrey_core.citest.regression.rows import add_squares, fused, inner, orthonormalize

_SEARCHED_DEGREE = 4


class Basis:
    """An orthonormal basis: a constant, splines of each column, and low-degree interactions."""

    def __init__(
        self, columns: Sequence[Column], rows: int, most_interactions: int, xp: Any
    ) -> None:
        self.columns, self._xp = columns, xp
        # Main effects take at most a third of the rows, and interactions a tenth.
        wanted = min(2.1 * rows**0.27 + 2, MOST_SPLINES, rows / (3 * max(1, len(columns))) - 3)
        self.n_splines = max(2, int(wanted))
        widths = [column.width(self.n_splines) for column in columns]
        layout: tuple[tuple[int, bool], ...] = ()
        if len(columns) > 1:
            layout = tuple((len(column.factors), column.categorical) for column in columns)
        self._layout, self._budget = layout, int(min(most_interactions, rows / 10, 2 * rows**0.4))
        terms = _interactions(layout, self._budget)
        self.cramped = bool(layout) and rows < 1000 and (self.n_splines <= 3 or not len(terms))
        """Whether a short table left no room for the splines, or for the products of pairs."""
        raw_pairs = (
            list(itertools.combinations(columns, 2)) if len(terms) > 0 and len(columns) < 4 else []
        )
        raw_pairs = [(a, b) for a, b in raw_pairs if not (a.categorical or b.categorical)]
        functions = aligned((1 + sum(widths) + len(raw_pairs) + len(terms), rows), xp=xp)
        functions[0] = 1
        at = 1
        for column, width in zip(columns, widths):
            column.expand(self.n_splines, functions[at : at + width])
            at += width
        for a, b in raw_pairs:
            xp.multiply(a.responses[0], b.responses[0], out=functions[at])
            at += 1
        if len(terms):
            shapes.products(self._stacked(), terms, functions[at:])
        self.rows = orthonormalize(functions, 0.0)
        self.leverage = xp.zeros(rows)
        add_squares(self.rows, self.leverage)
        self.nbytes = int(functions.nbytes)

    def _stacked(self) -> Any:
        ones = self._xp.ones_like(self.columns[0].factors[:1])
        return self._xp.concatenate([ones, *(column.factors for column in self.columns)])

    @cached_property
    def weights(self) -> Any:
        return restoring_weights(self.leverage)

    @cached_property
    def moderators(self) -> Any:
        """The conditions' `Column.moderators`."""
        none = self._xp.empty((0, self.rows.shape[1]))
        return self._xp.concatenate([none, *(column.moderators for column in self.columns)])

    @cached_property
    def steps(self) -> tuple[list[Column], Any, Any, int]:
        """The conditions that can step, their orders and `step_weights`, and how many steps."""
        columns = [column for column in self.columns if not column.is_saturated(self.n_splines)]
        own, shape = (
            self.rows if len(self.columns) == 1 else None,
            (len(columns), len(self.leverage)),
        )
        orders, weights = self._xp.empty(shape, np.int64), self._xp.empty(shape)
        for i, column in enumerate(columns):
            orders[i], weights[i] = column.order, column.step_weights(self.n_splines, own)
        return columns, orders, weights, int(self._xp.count_nonzero(weights))

    def best_product(self, residual: Any) -> tuple[float, tuple[Any, ...]]:
        """The two conditions' factors whose product, not in the basis, best fits `residual`.

        They follow a lower bound on the fall in squared length that it gives.
        """
        if self._candidates is None:
            return 0.0, ()
        factors, weights = self._candidates
        gains = inner(factors * residual, factors) ** 2 * weights
        a, b = divmod(int(gains.argmax()), len(gains))
        return float(gains[a, b]), (factors[a], factors[b])

    @cached_property
    def _candidates(self) -> tuple[Any, Floats] | None:
        used, wanted = _left_out(self._layout, self._budget)
        if not len(used):
            return None
        factors = self._stacked()[self._xp.asarray(used)]
        squares = factors * factors
        return factors, wanted / np.maximum(inner(squares, squares), 1e-9)


@fused
def restoring_weights(leverage: Any) -> Any:
    """`1 / sqrt(1 - leverage)`, which restores the variance that fitting took from a residual.

    It is 0 for a row that is fitted exactly, whose residual is only rounding.
    """
    return (leverage < 1 - 1e-5) / np.sqrt(np.maximum(1 - leverage, 1e-5))


@lru_cache(maxsize=256)
def _left_out(layout: tuple[tuple[int, bool], ...], budget: int) -> tuple[Ints, Bools]:
    """The factors in low-degree products that the basis lacks, and which pairs of them."""
    (owner, degree), terms = _describe(layout), _interactions(layout, budget)
    wanted = (owner[:, None] < owner) & (degree[:, None] + degree <= _SEARCHED_DEGREE)
    wanted[0] = False
    pairs = terms[terms[:, 2] == 0]
    wanted[pairs[:, 0], pairs[:, 1]] = False
    used = np.flatnonzero(wanted.any(axis=0) | wanted.any(axis=1))
    return used, wanted[np.ix_(used, used)]


def _describe(layout: tuple[tuple[int, bool], ...]) -> tuple[Ints, Ints]:
    """The column and the degree of each stacked factor; the first is the constant."""
    factors = [
        (column, 1 if categorical else power + 1)
        for column, (count, categorical) in enumerate(layout)
        for power in range(count)
    ]
    owner, degree = np.array([(-1, 0), *factors]).T
    return owner, degree


@lru_cache(maxsize=256)
def _interactions(layout: tuple[tuple[int, bool], ...], budget: int) -> Ints:
    """Products of two or three columns' factors, a whole degree at a time, within `budget`."""
    owner, degree = _describe(layout)
    own = [np.flatnonzero(owner == column).tolist() for column in range(len(layout))]
    terms: list[tuple[int, ...]] = []
    for total in range(2, TOP_DEGREE + 1 + (len(layout) == 2)):
        found = (
            (*term, 0)[:3]
            for count in range(2, min(3, total) + 1)
            for columns in itertools.combinations(own, count)
            for term in itertools.product(*columns)
            if degree[list(term)].sum() == total
        )
        level = list(itertools.islice(found, budget - len(terms) + 1))
        if len(terms) + len(level) > budget:
            break
        terms += level
    return np.array(terms, np.intp).reshape(-1, 3)
