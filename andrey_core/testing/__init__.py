"""For testing searches and plugins: the oracle, the conformance suite and simulated data."""

from andrey_core.testing.conformance import CHECKS, ConformanceError, check_test, conformance_tests
from andrey_core.testing.oracle import Oracle

__all__ = ["CHECKS", "ConformanceError", "Oracle", "check_test", "conformance_tests"]
