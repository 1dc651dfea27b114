"""The sums of products of features, their covariance, and the p-value that follows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special.cython_special import chdtrc

from andrey_core import kernel, summing_kernel
from andrey_core.data.arrays import Floats, Ints, is_host, namespace, on_host
from andrey_core.regression.rows import over_samples, padded

_TILE = 200


def product_moments(
    firsts: Sequence[Any], seconds: Sequence[Any], moderators: Any, weights: Any, terms: Ints
) -> list[tuple[Floats, Floats]]:
    """For a batch of pairs: the products' sums, and the Gram matrix of them times `weights`.

    A row of `terms` is a feature of the first of a pair, one of the second, a moderator or -1, and
    the first term of its group. Only the lower triangle within each group is filled.
    """
    if not is_host(weights):
        return [_on_device(a, b, moderators, weights, terms) for a, b in zip(firsts, seconds)]
    pairs = padded(firsts), padded(seconds), len(firsts)
    first, *rest = over_samples(_moments, len(weights), *pairs, moderators, weights, terms)
    return [(both[-1], both[:-1]) for both in sum(rest, first)]


def _on_device(a: Any, b: Any, moderators: Any, weights: Any, terms: Ints) -> tuple[Floats, Floats]:
    i, j, k, _ = namespace(a).asarray(terms).T
    products = a[i] * b[j]
    if moderated := int((terms[:, 2] >= 0).sum()):
        products[-moderated:] *= moderators[k[-moderated:]]
    sums = products.sum(axis=1)
    products *= weights
    return on_host(sums), on_host(products @ products.T)


# Products are formed a tile of samples at a time and never leave the first cache level. The last
# row of a result holds the sums. Spare rows of zeros let each product meet four at once.
@summing_kernel
def _moments(
    firsts: tuple[Floats, ...],
    seconds: tuple[Floats, ...],
    pairs: int,
    moderators: Floats,
    weights: Floats,
    terms: Ints,
    start: int,
    stop: int,
) -> Floats:
    count, tiles = len(terms), (stop - start + _TILE - 1) // _TILE
    results = np.zeros((pairs, count + 1, count))
    tile = np.zeros((count + 3, _TILE))
    for turn in range(pairs * tiles):
        a, b, out = firsts[turn // tiles], seconds[turn // tiles], results[turn // tiles]
        low = start + turn % tiles * _TILE
        high = min(low + _TILE, stop)
        w = weights[low:high]
        for t in range(count):
            x, y, row, total = a[terms[t, 0], low:high], b[terms[t, 1], low:high], tile[t], 0.0
            if terms[t, 2] < 0:
                for n in range(len(w)):
                    total += x[n] * y[n]
                    row[n] = x[n] * y[n] * w[n]
            else:
                z = moderators[terms[t, 2], low:high]
                for n in range(len(w)):
                    total += x[n] * y[n] * z[n]
                    row[n] = x[n] * y[n] * z[n] * w[n]
            out[count, t] += total
            for u in range(terms[t, 3], t + 1, 4):
                s0 = s1 = s2 = s3 = 0.0
                for n in range(len(w)):
                    s0 += row[n] * tile[u, n]
                    s1 += row[n] * tile[u + 1, n]
                    s2 += row[n] * tile[u + 2, n]
                    s3 += row[n] * tile[u + 3, n]
                sums = (s0, s1, s2, s3)
                for n in range(min(4, t + 1 - u)):
                    out[t, u + n] += sums[n]
    return results


def quadratic_tests(
    sums: Floats, gram: Floats, scales: Floats, starts: Ints
) -> tuple[float, list[float]]:
    """The squared length of the scaled `sums`, and a p-value for each group's part of it.

    Under the null a part is a weighted sum of chi-squared variables. Its p-value is that of a
    shifted and scaled chi-squared law with the same three cumulants (Hall 1983; Buckley and
    Eagleson 1988).
    """
    laws = np.empty((len(starts) - 1, 2))
    statistic = _matched(sums, gram, scales, starts, laws)
    return statistic, [chdtrc(freedom, shifted) for freedom, shifted in laws.tolist()]


# The cumulants are traces of powers of the covariance, so no eigenvalues are needed.
@kernel
def _matched(sums: Floats, lower: Floats, scales: Floats, starts: Ints, laws: Floats) -> float:
    """Write each group's degrees of freedom and its statistic on that law's scale."""
    c, total = np.empty((len(sums), len(sums))), 0.0
    for group in range(len(laws)):
        start, size = starts[group], starts[group + 1] - starts[group]
        statistic = first = second = third = 0.0
        for i in range(size):
            scale = scales[start + i]
            statistic += sums[start + i] * sums[start + i] * scale * scale
            for j in range(i + 1):
                c[i, j] = c[j, i] = lower[start + i, start + j] * scale * scales[start + j]
        for i in range(size):
            first += c[i, i]
            for j in range(i + 1):
                square, twice = 0.0, c[i, j] * (1 if i == j else 2)
                for k in range(size):
                    square += c[i, k] * c[j, k]
                second, third = second + c[i, j] * twice, third + square * twice
        freedom = second / third * second / third * second
        shifted = (statistic - first) * math.sqrt(freedom / second) + freedom
        laws[group, 0], laws[group, 1] = (freedom, shifted) if third > 0 < shifted else (1.0, 0.0)
        total += statistic
    return total
