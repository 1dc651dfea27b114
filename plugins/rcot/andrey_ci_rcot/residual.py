"""The default method: polynomial features of the regression stage's residuals."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from andrey_ci_rcot.moments import product_moments, quadratic_tests
from andrey_core import ByteCache, Comparer, Given, RegressionStage, Status
from andrey_core.arrays import Floats, Ints, aligned, namespace
from andrey_core.citest.regression import Fit, inner
from andrey_core.citest.regression.rows import over_samples
from andrey_core.jit import plain_kernel
from andrey_core.ranks import score_table

_DECAY = 0.7
"""The weight of each polynomial against the one before."""
_SHARES = (0.6, 0.3, 0.1)
"""How alpha is shared by the leading products, the higher ones and the moderated ones."""
_MOST_POLYNOMIALS = 10
_FEW_MODERATED, _MOST_MODERATED = 15, 64


class _Features(NamedTuple):
    rows: Any
    """`[feature, sample]`, with all that the conditions explain removed."""
    polynomial: bool
    """If so the rows are orthonormal and of rising degree; if not, they are indicators."""
    variances: Any
    """For a lumpy column, each row's fitted variance at each sample; else None."""
    weights: Any
    moderators: Any

    @property
    def nbytes(self) -> int:
        return int(self.rows.nbytes * (1 + (self.variances is not None)) + self.weights.nbytes)


class ResidualMethod:
    """Three tests of the products of x's and y's features, which share alpha.

    The product of the leading features finds monotone dependence with nearly full power, those
    of higher degree find the rest, and the first few times a function of each condition find an
    effect whose sign changes with it.
    """

    def __init__(self, stage: RegressionStage, n_features: int) -> None:
        self._stage, self._count = stage, min(n_features, _MOST_POLYNOMIALS)
        # Room for the columns of one set and little more: a fit is seldom wanted again, and on a
        # short table fresh memory costs a quarter as much as making it.
        one_set = min(50 * stage.table.values.size, 256 << 20)
        room = max(24 << 20, one_set, 700 * stage.table.n_rows)
        self._kept: ByteCache[_Features] = ByteCache(room)

    def comparer(self, given: Given) -> Comparer:
        """A function from a pair to its statistic and p-value, given this set."""
        basis = None

        def features(column: int) -> _Features | Status:
            nonlocal basis
            if (found := self._kept.find((column, given))) is None:
                basis = basis or self._stage.basis(given)
                fit = self._stage.fit(column, given, basis)
                if fit.status != Status.EXACT:
                    return fit.status
                if not len((found := _features(fit, self._count)).rows):
                    return Status.DETERMINED
                self._kept.keep((column, given), found)
            return found

        def compare(x: int, y: int) -> tuple[float, float] | Status:
            if isinstance(a := features(x), Status):
                return a
            return b if isinstance(b := features(y), Status) else self._test(a, b)

        return compare

    def _test(self, a: _Features, b: _Features) -> tuple[float, float]:
        shapes = (len(a.rows), a.polynomial), (len(b.rows), b.polynomial)
        terms, scales, starts, shares = _terms(*shapes, len(a.moderators), self._count)
        sums, gram = product_moments(a.rows, b.rows, a.moderators, a.weights, terms)
        if a.variances is not None and b.variances is not None:
            # Two rare values that never meet leave no trace in their product's own variance.
            expected = inner(a.variances, b.variances)[terms[:, 0], terms[:, 1]]
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), expected))
        statistic, parts = quadratic_tests(sums, gram, scales, starts)
        least = 1.0
        for p, share in zip(parts, shares):
            # Sidak's correction, with weights; exact for independent parts.
            least = min(least, -math.expm1(math.log1p(-p) / share) if p < 1 else 1.0)
        return statistic * a.rows.shape[1], least


def _features(fit: Fit, count: int) -> _Features:
    basis, xp, samples = fit.basis, namespace(fit.ranks), len(fit.ranks)
    if fit.column.categorical:
        # Halfway to equal variances, so that a rare category neither rules nor vanishes.
        rows = fit.column.indicators()
        rows *= (samples * rows.sum(axis=1, keepdims=True)) ** -0.25
        fit.remove(rows)
    else:
        rows = _polynomials(fit.ranks, min(count, fit.column.n_values - 1) if fit.lumpy else count)
        rows = fit.features(rows)
    variances = None
    if fit.lumpy:
        squares = rows * rows * basis.weights**2
        noise = squares.copy()
        fit.remove(noise)
        variances = xp.maximum(squares - noise, 0) * xp.sqrt(xp.maximum(1 - basis.leverage, 0))
    return _Features(rows, not fit.column.categorical, variances, basis.weights, basis.moderators)


def _polynomials(double_ranks: Any, count: int) -> Any:
    """The normal score, then powers from 2 up of the rank scaled to [-1, 1]."""
    xp, samples = namespace(double_ranks), len(double_ranks)
    rows = aligned((count, samples), xp=xp)
    if xp is np:
        over_samples(_powers, samples, double_ranks, score_table(samples), rows)
    else:
        rows[0] = xp.asarray(score_table(samples))[double_ranks]
        rows[1:] = (double_ranks / (samples - 1) - 1) ** xp.arange(2, count + 1)[:, None]
    return rows


@plain_kernel
def _powers(double_ranks: Ints, scores: Floats, rows: Floats, start: int, stop: int) -> None:
    ranks, scale = double_ranks[start:stop], 1 / (len(double_ranks) - 1)
    first = rows[0, start:stop]
    for n in range(len(ranks)):
        first[n] = ranks[n] * scale - 1
    for power in range(1, len(rows)):
        before, row = rows[power - 1, start:stop], rows[power, start:stop]
        for n in range(len(ranks)):
            row[n] = before[n] * first[n]
    for n in range(len(ranks)):
        first[n] = scores[np.uintp(ranks[n])]


@lru_cache(maxsize=1024)
def _terms(
    a: tuple[int, bool], b: tuple[int, bool], n_moderators: int, count: int
) -> tuple[Ints, Floats, Ints, list[float]]:
    """The products to form, their scales, and the groups' starts and shares of alpha."""
    # Products of a higher total degree would weigh too little to matter.
    pairs = [(i, j, i * a[1] + j * b[1]) for i in range(a[0]) for j in range(b[0])]
    leading = [(i, j, -1, 0) for i, j, degree in pairs if not degree]
    higher = [(i, j, -1, degree) for i, j, degree in pairs if 0 < degree < count]
    moderated: list[tuple[int, int, int, int]] = []
    for top in range(3):
        # One side stays linear: its slope on a condition may vary with the other, as over time.
        level = [(i, j) for i, j, degree in pairs if degree == top and not (i * a[1] and j * b[1])]
        if len(moderated) + len(level) * n_moderators > (
            _FEW_MODERATED if top else _MOST_MODERATED
        ):
            break
        moderated += [(i, j, k, top) for i, j in level for k in range(n_moderators)]
    parts = (leading, higher, moderated)
    total = sum(share for part, share in zip(parts, _SHARES) if part)
    terms: list[tuple[int, int, int, int]] = []
    starts, shares = [0], []
    for part, share in zip(parts, _SHARES):
        if part:
            terms += [(i, j, k, starts[-1]) for i, j, k, _ in part]
            starts.append(len(terms))
            shares.append(share / total)
    scales = np.array([_DECAY**degree for part in parts for *_, degree in part])
    return np.array(terms, np.intp), scales, np.array(starts), shares
