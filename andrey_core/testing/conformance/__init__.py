"""The conformance suites: what every test and every score must do."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from andrey_core.citest.base import CITest
from andrey_core.errors import AndreyError, DataWarning, SampleSizeWarning, require_choice
from andrey_core.scores.contract import Score
from andrey_core.testing.conformance import calibration, contract, invariance, robustness, scores
from andrey_core.testing.conformance.subject import (
    ConformanceError,
    Examined,
    ScoreSubject,
    Subject,
)
from andrey_core.threads import serial_blas

__all__ = [
    "CHECKS",
    "SCORE_CHECKS",
    "ConformanceError",
    "check_score",
    "check_test",
    "conformance_tests",
    "score_conformance_tests",
]

CHECKS: Mapping[str, Callable[[Subject], None]] = MappingProxyType(
    {
        check.__name__: check
        for check in (
            contract.declarations,
            contract.p_values,
            invariance.symmetry,
            invariance.row_order,
            invariance.column_order,
            invariance.units,
            invariance.seed,
            invariance.query_order,
            contract.batches,
            contract.early_stop,
            robustness.pickling,
            robustness.threads,
            robustness.degenerate_input,
            robustness.searches,
            calibration.level,
            calibration.power,
        )
    }
)
"""Each check of a test, by name."""

SCORE_CHECKS: Mapping[str, Callable[[ScoreSubject], None]] = MappingProxyType(
    {
        check.__name__: check
        for check in (
            scores.declarations,
            scores.finite_values,
            scores.gains,
            scores.score_equivalence,
            scores.row_order,
            scores.column_order,
            scores.units,
            scores.gaps,
            scores.covariance,
            scores.pickling,
            scores.threads,
            scores.degenerate_input,
            scores.consistency,
        )
    }
)
"""Each check of a score, by name."""


def check_test(
    test: str | type[CITest], /, *, checks: Iterable[str] = CHECKS, **options: Any
) -> None:
    """Run the checks on an installed test or a class, built with `options`.

    Raises a `ConformanceError` that says, for each check that fails, what to fix.
    """
    _run(Subject(test, options), CHECKS, checks)


def check_score(
    score: str | type[Score], /, *, checks: Iterable[str] = SCORE_CHECKS, **options: Any
) -> None:
    """As `check_test`, for an installed score or a class."""
    _run(ScoreSubject(score, options), SCORE_CHECKS, checks)


def conformance_tests(test: str | type[CITest], /, **options: Any) -> Callable[[str], None]:
    """A pytest function with a case for each check. Assign it to a name that starts `test_`."""
    return _cases(CHECKS, lambda check: check_test(test, checks=[check], **options))


def score_conformance_tests(score: str | type[Score], /, **options: Any) -> Callable[[str], None]:
    """As `conformance_tests`, for a score."""
    return _cases(SCORE_CHECKS, lambda check: check_score(score, checks=[check], **options))


def _run(
    subject: Examined, suite: Mapping[str, Callable[[Any], None]], checks: Iterable[str]
) -> None:
    names = [checks] if isinstance(checks, str) else list(checks)
    for name in names:
        require_choice("A check", name, suite)
    failures, cause = [], None
    for name in names:
        try:
            with warnings.catch_warnings(), serial_blas:
                warnings.simplefilter("ignore", DataWarning)
                warnings.simplefilter("ignore", SampleSizeWarning)
                suite[name](subject)
        except Exception as error:
            worded = isinstance(error, ConformanceError | AndreyError)
            what = error if worded else f"It raised {type(error).__name__}: {error}"
            failures.append(f"{subject.name} fails the check {name!r}. {what}")
            cause = cause or error
    if failures:
        raise ConformanceError("\n\n".join(failures)) from cause


def _cases(checks: Iterable[str], run_one: Callable[[str], None]) -> Callable[[str], None]:
    import pytest

    @pytest.mark.parametrize("check", list(checks))
    def run(check: str) -> None:
        run_one(check)

    return run
