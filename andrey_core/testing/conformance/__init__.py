"""The conformance suite: what every conditional-independence test must do."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from andrey_core.citest.base import CITest
from andrey_core.errors import AndreyError, DataWarning, SampleSizeWarning, require_choice
from andrey_core.testing.conformance import calibration, contract, invariance, robustness
from andrey_core.testing.conformance.subject import ConformanceError, Subject
from andrey_core.threads import serial_blas

__all__ = ["CHECKS", "ConformanceError", "check_test", "conformance_tests"]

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
"""Each check by name."""


def check_test(
    test: str | type[CITest], /, *, checks: Iterable[str] = CHECKS, **options: Any
) -> None:
    """Run the checks on an installed test or a class, built with `options`.

    Raises a `ConformanceError` that says, for each check that fails, what to fix.
    """
    names = [checks] if isinstance(checks, str) else list(checks)
    for name in names:
        require_choice("A check", name, CHECKS)
    subject = Subject(test, options)
    failures, cause = [], None
    for name in names:
        try:
            with warnings.catch_warnings(), serial_blas:
                warnings.simplefilter("ignore", DataWarning)
                warnings.simplefilter("ignore", SampleSizeWarning)
                CHECKS[name](subject)
        except Exception as error:
            worded = isinstance(error, ConformanceError | AndreyError)
            what = error if worded else f"It raised {type(error).__name__}: {error}"
            failures.append(f"{subject.name} fails the check {name!r}. {what}")
            cause = cause or error
    if failures:
        raise ConformanceError("\n\n".join(failures)) from cause


def conformance_tests(test: str | type[CITest], /, **options: Any) -> Callable[[str], None]:
    """A pytest function with a case for each check. Assign it to a name that starts `test_`."""
    import pytest

    @pytest.mark.parametrize("check", list(CHECKS))
    def run(check: str) -> None:
        check_test(test, checks=[check], **options)

    return run
