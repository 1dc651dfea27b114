"""CMIknn, a permutation test on a nearest-neighbour estimate of conditional mutual information."""

from andrey_ci_cmiknn.cmiknn import CMIknn
from andrey_core import Registration, hookimpl

__all__ = ["CMIknn"]


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    summary = "dependence of any shape between numbers; time grows with the rows squared"
    return [Registration("cmiknn", CMIknn, summary)]
