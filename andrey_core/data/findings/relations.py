"""The exact linear relations among a table's columns: totals, shares, full sets of indicators.

Relations are sought in windows, which are sets of columns with enough complete rows to show one,
and each is then confirmed on all of its own rows. A table without gaps is one window, unless it is
wide, and one Cholesky factorization clears it.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.canonical import tie_ranks
from andrey_core.data.covariance import Covariance
from andrey_core.data.findings.circuits import circuits, is_definite, weights
from andrey_core.data.findings.rounding import printing_error, rounding_variance
from andrey_core.data.table import Table
from andrey_core.seeding import random_stream
from andrey_core.threads import spans, stop_if_interrupted

_EXACT = 1e-10
"""The share of variance that arithmetic, even in single precision, may leave of an exact sum."""
_COARSEST = 0.005
"""Steps of a quarter of a deviation add this share. Coarser ones are counts or codes, and exact."""
_SLACK = 2
"""How many times the expected variance of rounding a relation may leave unexplained."""
_SPARE_ROWS = 5
"""With no more rows than columns, every window would be singular."""
_GLANCE = 48
"""Rows enough to see that a column has all its digits."""
_NEIGHBOURS, _NEIGHBOURS_WITH_GAPS = 12, 30
"""Where all columns cannot be judged at once, each is judged with this many of the nearest."""
_FEW_VALUES = 10
"""A column with no more distinct values is taken for flags, counts or codes."""
_FEW_EVENTS = 15
"""Related rare flags with fewer events than this add up by chance."""
_CHANCE = 1e-3
"""How often a table of unrelated columns may show a relation."""


def linear_relations(table: Table, columns: list[int]) -> list[list[int]]:
    """The positions in each minimal relation among `columns`, shortest first.

    None follows from the others. Categories take part only if they are two or have an order.
    """
    if table.nominal:
        columns = [c for c in columns if c not in table.nominal or len(table.categories[c]) == 2]
    if len(columns) < 2:
        return []
    finder = _Finder(table, np.array(columns))
    found = {own for window in finder.windows() for own in finder.within(window)}
    kept, span = [], np.empty((0, table.n_columns))
    for own in sorted(found, key=lambda own: (len(own), sorted(finder.ranks[list(own)]))):
        if (terms := finder.confirmed(np.array(own))) is None:
            continue
        new = terms - span.T @ (span @ terms)
        # Rounding leaves far less than this of a relation that follows from the others.
        if (length := np.linalg.norm(new)) > 0.03:
            kept.append(list(own))
            span = np.vstack((span, new / length))
    return kept


class _Finder:
    def __init__(self, table: Table, columns: Ints) -> None:
        self.table, self.columns = table, columns
        self._noise = np.full(table.n_columns, np.nan)

    @cached_property
    def ranks(self) -> Ints:
        return tie_ranks(self.table)

    @cached_property
    def _seen(self) -> Bools:
        return ~np.isnan(self.table.values)

    def noise(self, columns: Ints) -> Floats:
        """The share of each column's variance that a relation may leave."""
        table = self.table
        if isinstance(table, Covariance):
            return _EXACT + _SLACK * np.minimum(printing_error(table.matrix)[columns], _COARSEST)
        for column in columns[np.isnan(self._noise[columns])]:
            own = rounding_variance(
                table.values[column, None], table.summaries.column(column)[None]
            )
            self._noise[column] = _EXACT + (_SLACK * own[0] if own[0] <= _COARSEST else 0)
        return self._noise[columns]

    @cached_property
    def _most_noise(self) -> Floats:
        """An upper bound on `noise` for every column, from a few rows."""
        table = self.table
        if not table.has_rows:
            return self.noise(np.arange(table.n_columns))
        rows = slice(None, None, max(1, table.n_rows // _GLANCE))
        own = rounding_variance(table.values[:, rows], table.summaries.block(slice(None), rows))
        return _EXACT + 2 * _SLACK * np.minimum(own, _COARSEST)

    def windows(self) -> Iterator[Ints]:
        table, columns = self.table, self.columns
        if table.complete:
            if len(columns) + _SPARE_ROWS <= table.n_rows:
                yield columns
            if 2 * len(columns) <= table.n_rows:
                return
            yield from self._singular_neighbourhoods()
        else:
            gaps = table.n_rows - self._seen[columns].sum(axis=1)
            yield (fullest := self._affordable(columns[np.lexsort((self.ranks[columns], gaps))]))
            if len(fullest) == len(columns):
                return
            alike: dict[bytes, list[int]] = {}
            for column in columns.tolist():
                alike.setdefault(np.packbits(self._seen[column]).tobytes(), []).append(column)
            yield from (np.array(group) for group in alike.values() if len(group) > 2)
            yield from map(self._affordable, self._neighbourhoods(_NEIGHBOURS_WITH_GAPS))
        # Indicators of many levels hardly correlate. Only two values give this kurtosis.
        skew, tails = np.array([table.summaries.skewness, table.summaries.kurtosis])[:, columns]
        yield columns[np.isclose(tails, skew**2 + 1)]

    def _affordable(self, columns: Ints) -> Ints:
        """The columns, in turn, that leave twice as many complete rows as there are columns."""
        kept: list[int] = []
        rows = np.ones(self.table.n_rows, bool)
        for column in columns.tolist():
            if np.count_nonzero(left := rows & self._seen[column]) >= 2 * len(kept) + _SPARE_ROWS:
                kept.append(column)
                rows = left
        return np.array(kept, int)

    def _neighbourhoods(self, size: int) -> Ints:
        """`[column]`: itself and then the columns that correlate with it most."""
        size = min(size + 1, len(self.columns), max(2, self.table.n_rows // 2))
        nearest = []
        for part in spans(len(self.columns), 256):
            distance = np.abs(self.table.correlation[self.columns[part]])
            if len(self.columns) < self.table.n_columns:
                distance = distance[:, self.columns]
            np.negative(distance, out=distance)
            near = np.argpartition(distance, size - 1)[:, :size]
            order = np.take_along_axis(distance, near, 1).argsort()
            nearest.append(np.take_along_axis(near, order, 1))
        return self.columns[np.vstack(nearest)]

    def _singular_neighbourhoods(self) -> Ints:
        near = self._neighbourhoods(_NEIGHBOURS)
        matrices = self.table.correlation[near[:, :, None], near[:, None]]
        matrices -= self._most_noise[near][:, None] * np.eye(near.shape[1])
        return np.unique(np.sort(near[[not is_definite(own) for own in matrices]]), axis=0)

    def within(self, window: Ints) -> list[tuple[int, ...]]:
        """The circuits of a window."""
        stop_if_interrupted()
        if len(window) < 2:
            return []
        corr, rows = self._covariance(window, glance=True)
        if len(window) + _SPARE_ROWS > rows:
            return []
        # With few rows to a column, unrelated ones come within rounding of a relation.
        rounded = 2 * len(window) <= rows
        corr.flat[:: len(corr) + 1] -= self._most_noise[window] if rounded else _EXACT
        if is_definite(corr):
            return []
        window = window[np.argsort(self.ranks[window])]
        corr = self._covariance(window)[0]
        corr.flat[:: len(corr) + 1] -= self.noise(window) if rounded else _EXACT
        varies = corr.diagonal() > 0
        found = circuits(corr[np.ix_(varies, varies)])
        return [tuple(sorted(window[varies][own].tolist())) for own in found]

    def _covariance(self, window: Ints, *, glance: bool = False) -> tuple[Floats, int]:
        """Of the standardized columns, on their complete rows; and how many those are."""
        table = self.table
        if not table.complete:
            cells = self._cells(window)
            return cells @ cells.T / max(1, cells.shape[1]), cells.shape[1]
        # A relation holds in every row, so a sample of a long table can clear it.
        if glance and table.has_rows and (step := table.n_rows // (500 + 4 * table.n_columns)) > 3:
            cells = table.summaries.block(slice(None), slice(None, None, step))[window]
            return cells @ cells.T / cells.shape[1], table.n_rows
        if glance and len(window) == table.n_columns:
            return table.correlation.copy(), table.n_rows
        return table.correlation[np.ix_(window, window)], table.n_rows

    def _cells(self, window: Ints) -> Floats:
        cells = np.array([self.table.summaries.column(column) for column in window])
        if not self.table.complete:
            cells = cells.compress(self._seen[window].all(axis=0), axis=1)
            cells -= cells.sum(axis=1, keepdims=True) / max(1, cells.shape[1])
        return cells

    def confirmed(self, own: Ints) -> Floats | None:
        """The weight of every column, if the relation holds in all rows and is beyond chance."""
        own = own[np.argsort(self.ranks[own])]
        corr, rows = self._covariance(own)
        if is_definite(corr := corr - np.diag(noise := self.noise(own))):
            return None
        terms = np.zeros(self.table.n_columns)
        terms[own] = weights(corr, np.arange(len(own)))
        spread = math.sqrt(noise @ terms[own] ** 2)
        # A row fits by chance as often as it does once each column is shuffled on its own.
        fits = spread
        if self.table.has_rows:
            cells = self._cells(own)
            events = np.count_nonzero((cells != np.median(cells, axis=1)[:, None]).any(axis=0))
            if events < min(rows / 2, len(own) + _FEW_EVENTS):
                return None
            # Flags and counts repeat by nature, but a repeated measurement is no fresh evidence.
            if len(np.unique(cells[0])) > _FEW_VALUES:
                rows = len(np.unique((np.sin(np.arange(len(own)) + 1) @ cells).round(9)))
            cells = np.sort(cells)[:, :: 1 + cells.shape[1] // 20_000]
            sums = terms[own] @ random_stream(0, "relation").permuted(cells, axis=1)
            fits = (np.count_nonzero(np.abs(sums) < 3 * spread) + 1) / (len(sums) + 1)
        choices = math.log(math.comb(len(self.columns), len(own)))
        return terms if (rows - len(own)) * math.log(fits) + choices < math.log(_CHANCE) else None
