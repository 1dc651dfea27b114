"""The regression stage: removes what the conditions explain, so that a test holds its level."""

from andrey_core.regression.fit import Fit, Fits
from andrey_core.regression.rows import inner, orthonormalize, remove, subtract
from andrey_core.regression.stage import RegressionStage, is_linear_function

__all__ = [
    "Fit",
    "Fits",
    "RegressionStage",
    "inner",
    "is_linear_function",
    "orthonormalize",
    "remove",
    "subtract",
]
