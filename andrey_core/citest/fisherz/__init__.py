"""Fisher-Z, registered through the same entry point as any plugin."""

from andrey_core.citest.fisherz.partial_correlation import PartialCorrelationTest
from andrey_core.hookspecs import Registration, hookimpl


class FisherZ(PartialCorrelationTest):
    """The partial-correlation test for linear effects with Gaussian noise."""

    name = "fisherz"


@hookimpl
def andrey_ci_tests() -> list[Registration]:
    return [Registration("fisherz", FisherZ, "linear effects with Gaussian noise; the fastest")]
