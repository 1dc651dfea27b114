"""Branch and bound for the conditions that bring a partial correlation nearest to zero.

In a wide table each column has dozens of chance neighbours, which are nearly uncorrelated with
each other and move a partial correlation only a little each. Their subsets are too many to list,
but what the best of them could do can be bounded.

Let a and b hold the candidates' covariances with x and y, and C their correlations. A subset S
takes `a' inv(C) b`, within S, from the covariance of x and y. That is a quarter of the difference
between the quadratic forms of `t a + b / t` and `t a - b / t`, for any t. If the entries of row i
of C, off the diagonal and within S, add up to at most r[i] in size, then C lies between
`diag(1 - r)` and `diag(1 + r)`. So each member takes at most its own `_gain`.
"""

import math

import numpy as np
from scipy.special import ndtri

from andrey_core.data.arrays import Array, Bools, Floats, Ints
from andrey_core.jit import inline_kernel, summing_kernel
from andrey_core.threads import spans, thread_map

_FAINT = 1e-6
"""With less of a variance left than this, rounding matters, and the search is given up."""
_COUPLED = 0.9
"""The bound grows without limit as the coupling nears 1, so past this it rules nothing out."""
_X, _Y, _OWN, _COUPLING = range(4)


def seek(
    corr: Floats,
    rows: int,
    pairs: Ints,
    starts: Ints,
    pools: Ints,
    size: int,
    alpha: float,
    budget: int,
) -> tuple[Ints, Bools]:
    """`Speedups.seek`, for Fisher's z-test on these correlations."""
    out = np.empty((len(pairs), size), np.int32), np.empty(len(pairs), bool)
    critical = math.tanh(ndtri(alpha / 2) / math.sqrt(rows - size - 3)) ** 2
    task = corr, (pairs, starts, pools), critical, budget
    thread_map(lambda at: _nearest_to_zero(*task, at.start, at.stop, out), spans(len(pairs), 32))
    return out


@inline_kernel
def _gain(a: float, b: float, variance: float, coupling: float, balance: float) -> float:
    spread = 0.5 * coupling * (balance * a * a + b * b / balance)
    return (a * b + spread) / (variance * (1 - coupling * coupling))


@inline_kernel
def _couple(matrix: Floats, lines: Floats, first: int, count: int, inverse: Floats) -> float:
    """Sum each candidate's squared correlations with the others, and return t squared."""
    of_x = of_y = 1e-30
    for j in range(first, count):
        inverse[j] = 1 / lines[_OWN, j]
        of_x += lines[_X, j] ** 2 * inverse[j]
        of_y += lines[_Y, j] ** 2 * inverse[j]
    for j in range(first, count):
        row, scales, total = matrix[j, first:count], inverse[first:count], 0.0
        for k in range(len(row)):
            total += row[k] * row[k] * scales[k]
        lines[_COUPLING, j] = total * inverse[j] - 1
    return math.sqrt(of_y / of_x)


@inline_kernel
def _most_taken(
    lines: Floats, first: int, count: int, need: int, balance: float, best: Floats
) -> float:
    """A bound on what `need` of the candidates from `first` take from a positive covariance."""
    for i in range(need):
        best[i] = -np.inf
    for j in range(first, count):
        coupling = math.sqrt((need - 1) * max(lines[_COUPLING, j], 0.0))
        if coupling > _COUPLED:
            return np.inf
        gain, at = _gain(lines[_X, j], lines[_Y, j], lines[_OWN, j], coupling, balance), need
        while at and best[at - 1] < gain:
            best[at] = best[at - 1]
            at -= 1
        best[at] = gain
    total = 0.0
    for i in range(need):
        total += best[i]
    return total


@inline_kernel
def _load(corr: Floats, x: int, y: int, pool: Ints, matrix: Floats, lines: Floats) -> None:
    for j in range(len(pool)):
        row = corr[pool[j]]
        lines[_X, j], lines[_Y, j], lines[_OWN, j] = row[x], row[y] * np.sign(corr[x, y]), 1.0
        for k in range(j + 1):
            matrix[j, k] = matrix[k, j] = row[pool[k]]


# Level l of `matrices`, `lines` and `ends` holds covariances given the l conditions chosen so far.
# Its candidates are those from `nexts[l]` on. The sign of y is such that `ends[0, 2]` is positive.
@summing_kernel
def _nearest_to_zero(
    corr: Floats,
    searches: tuple[Ints, ...],
    critical: float,
    budget: int,
    start: int,
    stop: int,
    out: tuple[Array, ...],
) -> None:
    """For each search, a set that brings the squared partial correlation below `critical`.

    Failing that it gives the best set that it met. `settled` is false where it gave up.
    """
    pairs, starts, pools = searches
    sets, settled = out
    size, most = sets.shape[1], 0
    for search in range(start, stop):
        most = max(most, starts[search + 1] - starts[search])
    matrices, lines = np.empty((size, most, most)), np.empty((size, 4, most))
    ends, nexts, scratch = np.empty((size, 4)), np.empty(size, np.int64), np.empty(most + 1)
    order = np.empty(most, np.int32)
    for search in range(start, stop):
        x, y, given = pairs[search, 0], pairs[search, 1], pools[starts[search] : starts[search + 1]]
        count, top = len(given), lines[0]
        # The candidates that could take most come first, so that the rest are soon ruled out.
        _load(corr, x, y, given, matrices[0], top)
        balance = _couple(matrices[0], top, 0, count, scratch)
        for j in range(count):
            coupling = min(math.sqrt((size - 1) * max(top[_COUPLING, j], 0.0)), 0.999)
            key, at = np.float32(_gain(top[_X, j], top[_Y, j], 1.0, coupling, balance)), j
            while at and scratch[at - 1] < key:
                scratch[at], order[at] = scratch[at - 1], order[at - 1]
                at -= 1
            scratch[at], order[at] = key, given[j]
        _load(corr, x, y, order[:count], matrices[0], top)
        ends[0, 0], ends[0, 1], ends[0, 2] = 1.0, 1.0, abs(corr[x, y])
        ends[0, 3] = _couple(matrices[0], top, 0, count, scratch)
        for i in range(size):
            sets[search, i] = order[i]
        level, nexts[0], spent, least = 0, 0, 0, np.inf
        while level >= 0 and spent <= budget and least >= critical:
            first, need, here = nexts[level], size - level, lines[level]
            of_x, of_y, shared, balance = (
                ends[level, 0],
                ends[level, 1],
                ends[level, 2],
                ends[level, 3],
            )
            spent += count - first
            if need == 1:
                for j in range(first, count):
                    a, b, own = here[_X, j], here[_Y, j], here[_OWN, j]
                    left_x, left_y = of_x * own - a * a, of_y * own - b * b
                    if min(left_x, left_y) < _FAINT * own:
                        spent += budget
                    elif (shared * own - a * b) ** 2 < least * left_x * left_y:
                        least = (shared * own - a * b) ** 2 / (left_x * left_y)
                        for i in range(level):
                            sets[search, i] = order[nexts[i] - 1]
                        sets[search, level] = order[j]
                level -= 1
                continue
            # Conditioning only shrinks the variances, which moves a correlation away from zero.
            margin = shared - math.sqrt(critical * of_x * of_y)
            if (
                count - first < need
                or _most_taken(here, first, count, need, balance, scratch) < margin
            ):
                level -= 1
                continue
            nexts[level] = nexts[level + 1] = first + 1
            row, below = matrices[level, first], lines[level + 1]
            inverse = 1 / here[_OWN, first]
            a, b = here[_X, first] * inverse, here[_Y, first] * inverse
            shared -= a * here[_Y, first]
            sign, faintest = -1.0 if shared < 0 else 1.0, 1.0
            for j in range(first + 1, count):
                explained = row[j] * row[j] * inverse
                here[_COUPLING, j] -= explained / here[_OWN, j]
                below[_X, j] = here[_X, j] - a * row[j]
                below[_Y, j] = (here[_Y, j] - b * row[j]) * sign
                below[_OWN, j] = here[_OWN, j] - explained
                faintest = min(faintest, below[_OWN, j])
            level += 1
            ends[level, 0], ends[level, 1] = of_x - a * here[_X, first], of_y - b * here[_Y, first]
            ends[level, 2] = shared * sign
            if min(faintest, ends[level, 0], ends[level, 1]) < _FAINT:
                spent += budget
            elif need > 2:
                pivot = row[first + 1 : count]
                for j in range(first + 1, count):
                    old = matrices[level - 1, j, first + 1 : count]
                    new, weight = matrices[level, j, first + 1 : count], row[j] * inverse
                    for k in range(len(pivot)):
                        new[k] = old[k] - weight * pivot[k]
                ends[level, 3] = _couple(matrices[level], below, first + 1, count, scratch)
        settled[search] = spent <= budget
