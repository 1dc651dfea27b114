"""The findings on a table, as they bear on one test."""

from andrey_core.citest.base import CITest
from andrey_core.data.findings.screening import Finding, copied_columns, screen_table
from andrey_core.data.table import Label
from andrey_core.errors import InputError


def screen(test: CITest, context: Label | None = None) -> tuple[Finding, ...]:
    """The findings on the test's table. `context` is meant to be a label or a time."""
    linear = test.detects == ("linear",) and not test.rank_based
    return screen_table(test.table, context, linear=linear, monotone=is_monotone(test))


def is_monotone(test: CITest | type[CITest]) -> bool:
    """Whether the test sees only effects that rise or fall."""
    return {"linear", "monotone"}.issuperset(test.detects) and "categorical" not in test.kinds


def refuse_copies(test: CITest) -> None:
    """Refuse a column that is another in other units or, for a rank test, on another scale."""
    if found := copied_columns(test.table, ranked=test.rank_based):
        raise InputError(" ".join(finding.message for finding in found[:5]))
