"""KCI, the kernel conditional-independence test, on low-rank factors."""

from andrey_ci_kci.kci import KCI
from andrey_core import Registration, hookimpl

__all__ = ["KCI"]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    summary = "nonlinear effects, numbers and categories; slower than rcot, and more general"
    return [Registration("kci", KCI, summary)]
