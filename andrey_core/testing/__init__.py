"""For testing searches and plugins: the oracle, the conformance suites and simulated data."""

from andrey_core.testing.conformance import (
    CHECKS,
    SCORE_CHECKS,
    ConformanceError,
    check_score,
    check_test,
    conformance_tests,
    score_conformance_tests,
)
from andrey_core.testing.oracle import Oracle

__all__ = [
    "CHECKS",
    "SCORE_CHECKS",
    "ConformanceError",
    "Oracle",
    "check_score",
    "check_test",
    "conformance_tests",
    "score_conformance_tests",
]
