"""Which observed columns a cell's absence depends on, and how far that can bias a query."""

import numpy as np
from scipy.special import ndtri

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.table import Table

_MOST_TERMS = 4
"""Of the regression of one column's absence. Donors are matched on its columns, so few is best."""
_MOST_LEVELS = 8
"""The commonest categories of a column, which stand for it."""
_MINOR = 0.1
"""A later term with less than this of the first one's gain mostly mends that one's shape."""
_CHANCE = 0.01
"""How often a column whose cells are absent at random is given a cause."""


class Absence:
    """For each column with gaps, the columns that predict them, by forward regression."""

    def __init__(self, table: Table) -> None:
        self._table, rows = table, table.n_rows
        blocks = [features(table, column, squares=True) for column in range(table.n_columns)]
        self._starts = np.cumsum([0, *map(len, blocks)])
        self._features = np.vstack(blocks) / np.sqrt(rows)
        owner = np.repeat(np.arange(table.n_columns), np.diff(self._starts))
        least = ndtri(_CHANCE / 2 / len(owner)) ** 2 / rows
        gappy = np.flatnonzero(table.has_gaps & ~table.constant)
        absent = 1.0 * np.isnan(table.values[gappy])
        absent -= absent.mean(axis=1, keepdims=True)
        absent /= np.linalg.norm(absent, axis=1, keepdims=True)
        self.causes = np.full((table.n_columns, _MOST_TERMS), -1)
        """`[column, term]`: the position of a column that its absence depends on, or -1."""
        self._shares = np.zeros(self.causes.shape)
        for column, target, shared in zip(gappy, absent, absent @ self._features.T):
            left, basis = np.where(owner == column, np.inf, 1.0), np.empty((0, rows))
            for term in range(_MOST_TERMS):
                # Rounded, so that the order of the rows cannot choose between equal gains.
                gains = (shared**2 / np.maximum(left, 0.01)).round(9)
                if gains[best := gains.argmax()] < max(least, _MINOR * self._shares[column, 0]):
                    break
                self.causes[column, term], self._shares[column, term] = owner[best], gains[best]
                new = self._features[best] - (basis @ self._features[best]) @ basis
                basis = np.vstack((basis, new := new / np.linalg.norm(new)))
                overlap = self._features @ new
                left, shared = left - overlap**2, shared - overlap * (target @ new)
        self._links = np.zeros((table.n_columns + 1, table.n_columns), np.float32)
        for cause in np.unique(self.causes[self.causes >= 0]):
            own = self._features[self._starts[cause] : self._starts[cause + 1]]
            strongest = np.abs(own @ self._features.T).max(axis=0)
            self._links[cause] = np.maximum.reduceat(strongest, self._starts[:-1])

    def bias(self, columns: Ints) -> Floats:
        """For each query, roughly the correlation that keeping its complete rows can make.

        Absence is an effect of its causes, so keeping those rows conditions on it. That joins x and
        y as far as both are linked to such causes, unless the conditions or one end holds them all.
        """
        causes = self.causes[columns].reshape(len(columns), -1)
        shares = self._shares[columns].reshape(len(columns), -1)
        free: Bools = (causes >= 0) & (causes[:, :, None] != columns[:, None, 2:]).all(axis=2)
        x, y = columns[:, :1], columns[:, 1:2]
        reach = [(free * np.sqrt(shares) * self._links[causes, end]).max(axis=1) for end in (x, y)]
        harmless = [(~free | (causes == end)).all(axis=1) for end in (x, y)]
        return reach[0] * reach[1] * ~(harmless[0] | harmless[1])


def features(table: Table, column: int, *, squares: bool) -> Floats:
    """`[feature, row]`, standardized: indicators, or normal scores. A gap counts as the mean."""
    values, scores = table.values[column], table.scored.values[column]
    if column in table.nominal:
        levels = np.arange(min(len(table.categories[column]), _MOST_LEVELS))
        block = (values == levels[:, None]) + 0 * scores
    else:
        block = np.array([scores, scores**2] if squares else [scores])
    block = np.nan_to_num(block - np.nansum(block, 1)[:, None] / max(1, np.sum(values == values)))
    return block / np.maximum(block.std(axis=1, keepdims=True), 1e-9)
