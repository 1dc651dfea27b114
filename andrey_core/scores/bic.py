"""The scores of the core, registered through the same entry points as any plugin."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtr, xlogy

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.linear import NEGLIGIBLE, correlation_of, factor_conditions, project
from andrey_core.data.summaries import summarize
from andrey_core.data.table import Table
from andrey_core.errors import InputError
from andrey_core.hookspecs import Registration, hookimpl
from andrey_core.jit import kernel
from andrey_core.scores.contract import Score
from andrey_core.scores.deletion import fewest_rows


class _GaussianBIC(Score):
    """BIC for jointly Gaussian blocks of features, one block to a column.

    A gain is the same with child and candidate swapped, as the search requires. Its two
    scores use the rows where the child, the parents and the candidate are all observed.
    """

    takes_gaps = True

    def __init__(self, data: Any, penalty: float) -> None:
        super().__init__(data)
        if not (isinstance(penalty, int | float | np.number) and 0 <= penalty < np.inf):
            raise InputError(f"penalty must be a number of at least 0; got {penalty!r}.")
        features, widths = self._expand()
        self._features, self._penalty = features, float(penalty)
        self._starts = np.concatenate(([0], np.cumsum(widths))).astype(np.int32)
        self._blocks = [list(range(a, b)) for a, b in zip(self._starts, self._starts[1:])]
        self._gappy = features.has_gaps[self._starts[:-1]]
        self._any_gaps = bool(self._gappy.any())
        self._corr = features.correlation

    def _expand(self) -> tuple[Table, list[int]]:
        """The features, and how many of them each column has."""
        raise NotImplementedError

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        given = [feature for parent in parents for feature in self._blocks[parent]]
        family = np.array(given + self._blocks[child], np.int32)
        rows, out = self._features.n_rows, np.empty(len(candidates))
        _gains(self._corr, rows, self._penalty, family, len(given), self._starts, candidates, out)
        if self._any_gaps:
            gappy = self._gappy[candidates] | self._gappy[[child, *parents]].any()
            for i in np.flatnonzero(gappy):
                out[i] = self._gain_with_gaps(family, len(given), self._blocks[candidates[i]])
        return out

    def _gain_with_gaps(self, family: Ints, n_given: int, block: list[int]) -> float:
        values = self._features.values[[*family, *block]]
        values = values.compress(~np.isnan(values).any(axis=0), axis=1)
        width, rows = values.shape
        out = np.array([-np.inf])
        if rows >= fewest_rows(width):
            corr = correlation_of(summarize(values))
            local = np.arange(len(family), dtype=np.int32)
            starts = np.array([len(family), width], np.int32)
            _gains(corr, rows, self._penalty, local, n_given, starts, np.zeros(1, np.intp), out)
        return float(out[0])


class LinearBIC(_GaussianBIC):
    """BIC for linear effects with Gaussian noise. `penalty` multiplies the usual one."""

    name = "linear"
    takes_covariance = True

    def __init__(self, table: Any, penalty: float = 1.0) -> None:
        super().__init__(table, penalty)

    def transform(self, table: Table) -> Table:
        """The columns in which effects are linear. A subclass may change their values."""
        return table

    def _expand(self) -> tuple[Table, list[int]]:
        return self.transform(self.table), [1] * self.table.n_columns


class BasisBIC(_GaussianBIC):
    """BIC over basis expansions, which sees effects that are not monotone.

    A numeric column becomes its normal score and two Legendre polynomials of its rank, and a
    categorical one its indicators. A family of categories alone gets the multinomial BIC.
    """

    name = "basis"
    kinds = ("numeric", "categorical")
    rank_based = True

    # An effect seldom uses all nine pairs of features, so the whole penalty would drop weak edges.
    def __init__(self, table: Any, penalty: float = 0.5) -> None:
        super().__init__(table, penalty)

    def _expand(self) -> tuple[Table, list[int]]:
        table, blocks = self.table, []
        for column, scores in enumerate(table.scored.values):
            if column in table.categories:
                codes = np.arange(len(table.categories[column]))[:, None]
                blocks.append((table.values[column] == codes) + 0 * scores)
            else:
                blocks.append(np.vstack((scores, legvander(2 * ndtr(scores) - 1, 3).T[2:])))
        features = np.vstack(blocks)
        return Table(tuple(range(len(features))), features), [len(block) for block in blocks]

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        out = super().gains(child, parents, candidates)
        if self.table.categories.keys() >= {child, *parents}:
            for i, candidate in enumerate(candidates.tolist()):
                if candidate in self.table.categories:
                    out[i] = self._multinomial_gain(child, parents, candidate)
        return out

    def _multinomial_gain(self, child: int, parents: Sequence[int], candidate: int) -> float:
        values = self.table.values[[child, candidate, *parents]]
        y, x, *given = values[:, ~np.isnan(values).any(axis=0)].astype(np.int64)
        if len(y) < 2:
            return -np.inf
        stratum = np.zeros_like(y)
        for codes in given:
            stratum = np.unique(stratum * (codes.max() + 1) + codes, return_inverse=True)[1]
        with_x, with_y = stratum * (x.max() + 1) + x, stratum * (y.max() + 1) + y
        cells = (with_x * (y.max() + 1) + y, stratum, with_x, with_y)
        both, neither, only_x, only_y = (np.unique(c, return_counts=True)[1] for c in cells)
        fit = sum(xlogy(n, n).sum() for n in (both, neither))
        fit -= sum(xlogy(n, n).sum() for n in (only_x, only_y))
        free = len(neither) * (len(np.unique(x)) - 1) * (len(np.unique(y)) - 1)
        return float(2 * fit - self._penalty * max(free, 1) * math.log(len(y)))


@hookimpl
def andrey_ci_scores() -> list[Registration]:
    return [
        Registration("linear", LinearBIC, "linear effects with Gaussian noise; the fastest"),
        Registration("basis", BasisBIC, "smooth effects that add up, and categories"),
    ]


# The gain is rows * log(det(x | parents) / det(x | parents, child)) less the penalty. Two
# Cholesky factors, without and with the child, are extended by one feature of x at a time.
@kernel
def _gains(
    corr: Floats,
    rows: int,
    penalty: float,
    family: Ints,
    n_given: int,
    starts: Ints,
    candidates: Ints,
    out: Floats,
) -> None:
    size = 0
    for x in candidates:
        size = max(size, len(family) + starts[x + 1] - starts[x])
    without, within = np.empty((size, size)), np.empty((size, size))
    basis_without, basis_within = np.empty(size, np.int32), np.empty(size, np.int32)
    if not size:
        return
    parents_rank = factor_conditions(corr, family[:n_given], without, basis_without)
    family_rank = factor_conditions(corr, family, within, basis_within)
    for i, x in enumerate(candidates):
        a, b, fit = parents_rank, family_rank, 0.0
        for feature in range(starts[x], starts[x + 1]):
            before = project(corr, without, basis_without, a, feature, without[a])
            if before < NEGLIGIBLE:
                continue
            after = project(corr, within, basis_within, b, feature, within[b])
            fit += math.log(before / max(after, NEGLIGIBLE))
            without[a, a], basis_without[a] = 1 / math.sqrt(before), feature
            a += 1
            if after >= NEGLIGIBLE:
                within[b, b], basis_within[b] = 1 / math.sqrt(after), feature
                b += 1
        free = max(1, (a - parents_rank) * (family_rank - parents_rank))
        out[i] = rows * fit - penalty * free * math.log(rows)
