"""The regression stage: removes what the conditions explain, so that a test holds its level."""

from andrey_core.regression.cholesky import gaussian_factor
from andrey_core.regression.cumulants import three_cumulant_tail
from andrey_core.regression.fit import Fit, Fits
from andrey_core.regression.rows import BATCH, inner, over_samples, subtract
from andrey_core.regression.stage import RegressionStage, is_linear_function

__all__ = [
    "BATCH",
    "Fit",
    "Fits",
    "RegressionStage",
    "gaussian_factor",
    "inner",
    "is_linear_function",
    "over_samples",
    "subtract",
    "three_cumulant_tail",
]
