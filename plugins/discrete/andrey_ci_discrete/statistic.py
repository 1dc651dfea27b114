"""The statistic of one stratum's table of counts."""

import math

from andrey_core.data import Floats, Ints
from andrey_core.jit import inline_kernel, unsigned

_AMPLE = 30.0
"""From this variance of a count, a series gives its mean deviance."""


@inline_kernel
def stratum_statistic(
    counts: Ints,
    height: int,
    width: int,
    margins: Ints,
    likelihood_ratio: bool,
    thin: float,
    log_factorials: Floats,
) -> tuple[float, int]:
    """The statistic and degrees of freedom of `counts[:height, :width]`; `margins` is scratch.

    Empty rows and columns count for nothing. If an expected count is below `thin`, the statistic
    is scaled so that its mean, over all tables with these margins, is the degrees of freedom.
    """
    for j in range(width):
        margins[1, j] = 0
    total = rows = columns = 0
    least_row = least_column = len(log_factorials)
    for i in range(height):
        margins[0, i] = 0
        for j in range(width):
            margins[0, i] += counts[i, j]
            margins[1, j] += counts[i, j]
        if margins[0, i]:
            total += margins[0, i]
            rows += 1
            least_row = min(least_row, margins[0, i])
    for j in range(width):
        if margins[1, j]:
            columns += 1
            least_column = min(least_column, margins[1, j])
    if rows < 2 or columns < 2:
        return 0.0, 0
    freedom = (rows - 1) * (columns - 1)
    scaled = least_row * least_column < thin * total
    statistic = mean = 0.0
    for i in range(height):
        for j in range(width):
            a, b = margins[0, i], margins[1, j]
            if not (a and b):
                continue
            seen, expected = counts[i, j], a * b / total
            if not likelihood_ratio:
                statistic += (seen - expected) ** 2 / expected
                continue
            statistic += _deviance(seen, expected)
            if scaled:
                mean += mean_deviance(a, b, total, log_factorials)
    if scaled:
        statistic *= freedom / mean if likelihood_ratio else (total - 1) / total
    return statistic, freedom


@inline_kernel
def _deviance(seen: int, expected: float) -> float:
    # The linear terms sum to zero over a table, and keep each cell's share from being negative.
    if not seen:
        return 2 * expected
    excess = seen - expected
    return max(2 * (seen * math.log1p(excess / expected) - excess), 0.0)


@inline_kernel
def mean_deviance(a: int, b: int, total: int, log_factorials: Floats) -> float:
    """A cell's mean deviance under the hypergeometric law of its count."""
    f, expected = log_factorials, a * b / total
    if expected * (total - a) * (total - b) > _AMPLE * total * total:
        # The series in the count's central moments, which errs by under 2e-4 of itself here.
        p, q = a / total, b / total
        spread = (1 - p) * (1 - q) * total / (total - 1)
        return spread * (1 + (spread / 2 - (1 - 2 * p) * (1 - 2 * q) / 3) / expected)
    reach = 5.5 * math.sqrt(expected) + 6
    low = max(0, a + b - total, int(expected - reach))
    high = min(a, b, int(expected + reach))
    margins = f[a] + f[b] + f[total - a] + f[total - b] - f[total]
    chance = math.exp(margins - f[low] - f[a - low] - f[b - low] - f[total - a - b + low])
    mean, log_expected = 0.0, math.log(expected)
    for seen in range(low, high + 1):
        log_seen = f[unsigned(seen)] - f[unsigned(max(seen - 1, 0))]
        mean += chance * (seen * (log_seen - log_expected) - (seen - expected))
        chance *= (a - seen) * (b - seen) / ((seen + 1) * (total - a - b + seen + 1))
    return 2 * mean
