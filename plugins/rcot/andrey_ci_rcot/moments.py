"""The sums of products of features, their covariance, and the p-value that follows."""

import math
from typing import Any

import numpy as np
from scipy.special import chdtrc

from andrey_core import summing_kernel
from andrey_core.arrays import Floats, Ints, is_host, namespace, on_host
from andrey_core.citest.regression.rows import over_samples
from andrey_core.jit import brief_kernel

_TILE = 256


def product_moments(
    a: Any, b: Any, moderators: Any, weights: Any, terms: Ints
) -> tuple[Floats, Floats]:
    """Each product's sum over the samples, and the Gram matrix of the products times `weights`.

    A row of `terms` is a feature of `a`, one of `b`, a moderator or -1, and the first term of
    its group. Only the lower triangle within each group is filled.
    """
    if is_host(a):
        first, *rest = over_samples(_moments, a.shape[1], a, b, moderators, weights, terms)
        both = sum(rest, first)
        return both[-1], both[:-1]
    i, j, k, _ = namespace(a).asarray(terms).T
    products = a[i] * b[j]
    if moderated := int((terms[:, 2] >= 0).sum()):
        products[-moderated:] *= moderators[k[-moderated:]]
    sums = products.sum(axis=1)
    products *= weights
    return on_host(sums), on_host(products @ products.T)


# Products are formed a tile of samples at a time and never leave the first cache level. The last
# row of the result holds the sums. Spare rows of zeros let each product meet four at once.
@summing_kernel
def _moments(
    a: Floats, b: Floats, moderators: Floats, weights: Floats, terms: Ints, start: int, stop: int
) -> Floats:
    count = len(terms)
    out = np.zeros((count + 1, count))
    tile = np.zeros((count + 3, _TILE))
    for low in range(start, stop, _TILE):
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
    return out


def quadratic_test(sums: Floats, gram: Floats, scales: Floats, span: slice) -> tuple[float, float]:
    """The squared length of the scaled `sums` in `span`, and its p-value.

    Under the null it is a weighted sum of chi-squared variables. The p-value is that of a shifted
    and scaled chi-squared law with the same three cumulants (Hall 1983; Buckley and Eagleson 1988).
    """
    statistic, first, second, third = _traces(sums, gram, scales, span.start, span.stop)
    if not third > 0:
        return statistic, 1.0
    freedom = (second / third) ** 2 * second
    shifted = (statistic - first) * math.sqrt(freedom / second) + freedom
    return statistic, float(chdtrc(freedom, max(shifted, 0.0)))


# The cumulants are traces of powers of the covariance, so no eigenvalues are needed.
@brief_kernel
def _traces(
    sums: Floats, lower: Floats, scales: Floats, start: int, stop: int
) -> tuple[float, float, float, float]:
    size = stop - start
    c = np.empty((size, size))
    statistic = first = second = third = 0.0
    for i in range(size):
        statistic += (sums[start + i] * scales[start + i]) ** 2
        for j in range(i + 1):
            c[i, j] = c[j, i] = lower[start + i, start + j] * scales[start + i] * scales[start + j]
    for i in range(size):
        first += c[i, i]
        for j in range(i + 1):
            square = 0.0
            for k in range(size):
                square += c[i, k] * c[j, k]
            second += c[i, j] ** 2 * (1 if i == j else 2)
            third += c[i, j] * square * (1 if i == j else 2)
    return statistic, first, second, third
