"""GPDC: distance correlation between the residuals of two Gaussian-process regressions."""

from andrey_ci_gpdc.gpdc import GPDC
from andrey_core import Registration, hookimpl

__all__ = ["GPDC"]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    return [Registration("gpdc", GPDC, "smooth nonlinear effects with additive noise")]
