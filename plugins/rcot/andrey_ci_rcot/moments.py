"""The sums of products of features, their covariance, and the p-value that follows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_ci_rcot.features import padded
from andrey_core import kernel, summing_kernel
from andrey_core.data import Floats, Ints, namespace, on_host
from andrey_core.regression import over_samples, three_cumulant_tail

_TILE = 200
"""Samples. Thirty products then take 48 kB, about a first cache level."""


def product_moments(
    firsts: Sequence[Any], seconds: Sequence[Any], moderators: Any, weights: Any, terms: Ints
) -> Floats:
    """For each pair of a batch: the Gram matrix of its weighted products, then a row of their sums.

    A row of `terms` is a feature of the first of a pair, one of the second, a moderator or -1, and
    the first term of its group. Only the lower triangle within each group is filled.
    """
    if namespace(weights) is not np:
        return np.array(
            [_on_device(*pair, moderators, weights, terms) for pair in zip(firsts, seconds)]
        )
    pairs = padded(firsts), padded(seconds), len(firsts)
    first, *rest = over_samples(_moments, len(weights), *pairs, moderators, weights, terms)
    return sum(rest, first)


def _on_device(a: Any, b: Any, moderators: Any, weights: Any, terms: Ints) -> Floats:
    i, j, k, _ = namespace(a).asarray(terms).T
    products = a[i] * b[j]
    if moderated := int((terms[:, 2] >= 0).sum()):
        products[-moderated:] *= moderators[k[-moderated:]]
    sums = products.sum(axis=1)
    products *= weights
    return np.vstack((on_host(products @ products.T), on_host(sums)))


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
    moments: Floats, scales: Floats, starts: Ints
) -> list[tuple[float, list[float]]]:
    """For each pair: the squared length of its scaled sums, and a p-value for each group's part."""
    return [
        (sum([group[0] for group in groups]), [three_cumulant_tail(*group) for group in groups])
        for groups in _traces(moments, scales, starts).tolist()
    ]


@kernel
def _traces(moments: Floats, scales: Floats, starts: Ints) -> Floats:
    """`[pair, group]`: the statistic, and the traces of three powers of the sums' covariance."""
    c, groups = np.empty((len(scales), len(scales))), len(starts) - 1
    results = np.empty((len(moments), groups, 4))
    for turn in range(len(moments) * groups):
        own, group = moments[turn // groups], turn % groups
        start, size = starts[group], starts[group + 1] - starts[group]
        statistic = first = second = third = 0.0
        for i in range(size):
            scale, total = scales[start + i], own[-1, start + i]
            statistic += total * total * scale * scale
            for j in range(i + 1):
                c[i, j] = c[j, i] = own[start + i, start + j] * scale * scales[start + j]
        for i in range(size):
            first += c[i, i]
            for j in range(i + 1):
                square, twice = 0.0, c[i, j] * (1 if i == j else 2)
                for k in range(size):
                    square += c[i, k] * c[j, k]
                second, third = second + c[i, j] * twice, third + square * twice
        out = results[turn // groups, group]
        out[0], out[1], out[2], out[3] = statistic, first, second, third
    return results
