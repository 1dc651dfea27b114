"""The default method: tests on the products of two residuals' features."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from andrey_ci_rcot.features import Features, features_of
from andrey_ci_rcot.moments import product_moments, quadratic_tests
from andrey_core import ByteCache, Given, RegressionStage, Status
from andrey_core.data import Floats, Ints
from andrey_core.regression import inner
from andrey_core.threads import spans

_DECAY = 0.7
"""The weight of each polynomial against the one before."""
_SHARES = (0.6, 0.3, 0.1)
"""How alpha is shared by the leading products, the higher ones and the moderated ones."""
_MOST_POLYNOMIALS = 10
"""The next would weigh under 3% of the first."""
_FEW_MODERATED, _MOST_MODERATED = 15, 64
"""Caps on the moderated products, with higher degrees and without. Their cost is quadratic."""


class _Shape(NamedTuple):
    size: int
    polynomial: bool


_Shapes = tuple[_Shape, _Shape]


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
        limit = max(24 << 20, one_set, 700 * stage.table.n_rows)
        self._kept: ByteCache[Features] = ByteCache(limit)

    def compare_all(
        self, pairs: list[list[int]], given: Given
    ) -> Iterator[tuple[float, float] | Status]:
        """Each pair's statistic and p-value, given this set."""
        stage, basis = self._stage, None
        # Several batches of pairs at a time, so that their new columns fill batches too.
        for part in spans(len(pairs), stage.batch**2):
            columns = set(chain.from_iterable(pairs[part]))
            found: dict[int, Any] = {c: self._kept.find((c, given)) for c in columns}
            new = [column for column in found if found[column] is None]
            for batch in spans(len(new), stage.batch) if new else ():
                basis = basis or stage.basis(given)
                made = features_of(stage.fits(new[batch], basis), self._count)
                for column, features in zip(new[batch], made):
                    found[column] = features
                    if not isinstance(features, Status):
                        self._kept.keep((column, given), features)
            for shapes, alike in groupby([(found[x], found[y]) for x, y in pairs[part]], _shapes):
                while some := list(islice(alike, stage.batch)):
                    if isinstance(shapes, Status):
                        yield from [shapes] * len(some)
                    else:
                        yield from self._test(some, shapes)

    def _test(
        self, pairs: list[tuple[Features, Features]], shapes: _Shapes
    ) -> Iterator[tuple[float, float] | Status]:
        firsts, seconds = [a.rows for a, _ in pairs], [b.rows for _, b in pairs]
        weights, moderators = pairs[0][0].weights, pairs[0][0].moderators
        terms, scales, starts, shares = _terms(*shapes, len(moderators), self._count)
        moments = product_moments(firsts, seconds, moderators, weights, terms)
        for (a, b), gram in zip(pairs, moments[:, :-1]):
            if a.variances is not None and b.variances is not None:
                # Two rare values that never meet leave no trace in their product's own variance.
                expected = inner(a.variances, b.variances)[terms[:, 0], terms[:, 1]]
                np.fill_diagonal(gram, np.maximum(gram.diagonal(), expected))
        for statistic, parts in quadratic_tests(moments, scales, starts):
            least = 1.0
            for p, share in zip(parts, shares):
                # Sidak's correction, with weights; exact for independent parts.
                least = min(least, -math.expm1(math.log1p(-p) / share) if p < 1 else 1.0)
            yield statistic * len(weights), least


def _shapes(pair: tuple[Features | Status, Features | Status]) -> _Shapes | Status:
    """What decides the products of a pair, or why it has none."""
    a, b = pair
    if isinstance(a, Status):
        return a
    if isinstance(b, Status):
        return b
    return _Shape(len(a.rows), a.polynomial), _Shape(len(b.rows), b.polynomial)


@lru_cache(maxsize=1024)
def _terms(
    a: _Shape, b: _Shape, n_moderators: int, count: int
) -> tuple[Ints, Floats, Ints, list[float]]:
    """The products to form, their scales, and the groups' starts and shares of alpha."""
    # Products of a higher total degree would weigh too little to matter.
    pairs = [
        (i, j, i * a.polynomial + j * b.polynomial) for i in range(a.size) for j in range(b.size)
    ]
    leading = [(i, j, -1, 0) for i, j, degree in pairs if not degree]
    higher = [(i, j, -1, degree) for i, j, degree in pairs if 0 < degree < count]
    moderated: list[tuple[int, int, int, int]] = []
    for top in range(3):
        # One side stays linear: its slope on a condition may vary with the other, as over time.
        level = [
            (i, j)
            for i, j, degree in pairs
            if degree == top and not (i * a.polynomial and j * b.polynomial)
        ]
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
