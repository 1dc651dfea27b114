"""RCoT, a nonlinear test whose cost is linear in the rows."""

from andrey_ci_rcot.rcot import RCoT
from andrey_core import Registration, hookimpl

__all__ = ["RCoT"]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    summary = "nonlinear effects, numbers and categories, any length; the first to try"
    return [Registration("rcot", RCoT, summary)]
