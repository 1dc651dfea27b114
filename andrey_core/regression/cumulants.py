"""The upper tail of a weighted sum of chi-squared variables."""

import math

from scipy.special.cython_special import chdtrc


def three_cumulant_tail(statistic: float, first: float, second: float, third: float) -> float:
    """The p-value of `statistic`, given the sums of the first three powers of the weights.

    It is that of a shifted and scaled chi-squared law with the same three cumulants (Hall 1983;
    Buckley and Eagleson 1988). For the squared length of a Gaussian vector, those sums are the
    traces of powers of its covariance, so no eigenvalues are needed.
    """
    if not (third > 0 and second > 0):
        return 1.0
    freedom = (second / third) ** 2 * second
    shifted = (statistic - first) * math.sqrt(freedom / second) + freedom
    return float(chdtrc(freedom, shifted)) if shifted > 0 else 1.0
