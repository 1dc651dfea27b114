"""Everything that can be said of a table before a search."""

import os
from typing import Any

import attrs
import numpy as np

from andrey_ci_workbench.estimating import estimate_seconds
from andrey_ci_workbench.recommending import recommend
from andrey_core import Label, as_table, available_tests
from andrey_core.citest.screening import is_monotone
from andrey_core.data.findings.screening import Finding, copied_columns, screen_table
from andrey_core.registry import find_test


@attrs.frozen(repr=False)
class Checkup:
    """What `check` found. Printing it gives the text of `andrey-ci check`."""

    n_rows: int
    n_columns: int
    findings: tuple[Finding, ...]
    test: str
    """The recommended test."""
    reason: str
    timed: str
    """The test that `seconds` is for: the one asked about, or else the recommended one."""
    seconds: float | None
    """Roughly how long `pc` takes here; None if the test is not installed or refuses the table."""
    timing_note: str = ""

    def __repr__(self) -> str:
        lines = [f"{self.n_rows:,} rows, {self.n_columns:,} columns."]
        lines += [f"{f.kind}: {f.message}" for f in self.findings] or ["No findings."]
        lines.append(f"Recommended test: {self.test}, because {self.reason}.")
        time = "unknown" if self.seconds is None else _duration(self.seconds)
        lines.append(f"Estimated time of pc with {self.timed}: {time}. {self.timing_note}".strip())
        return "\n".join(lines)


def check(data: Any, test: str | None = None, *, context: Label | None = None) -> Checkup:
    """Check a table or a file, recommend a test, and estimate how long `pc` takes with it.

    With `test`, the findings and the time are for that test. `context` is cdnod's.
    """
    if isinstance(data, str | os.PathLike):
        from andrey_ci_workbench.reading.tables import read_table

        data = read_table(data)
    table = as_table(data)
    asked = None if test is None else find_test(test).factory
    linear = asked is None or (asked.detects == ("linear",) and not asked.rank_based)
    copies = copied_columns(table, ranked=table.has_rows and bool(asked and asked.rank_based))
    # The rest is judged as it will be once the emptier of each two copies is dropped.
    gaps = dict(zip(table.labels, np.isnan(table.values).sum(axis=1).tolist()))
    useless = {max(f.columns[::-1], key=lambda c: (c != context, gaps[c])) for f in copies}
    single = [i for i, label in enumerate(table.labels) if label not in useless]
    screened = screen_table(
        table.take(single) if copies else table,
        context,
        linear=linear,
        monotone=asked is None or is_monotone(asked),
    )
    useless.update(*(f.columns for f in screened if f.kind in ("constant", "identifier")))
    kept = [i for i, label in enumerate(table.labels) if label not in useless]
    usable = table.take(kept) if kept else table
    installed = [name for name, found in available_tests().items() if not found.error]
    recommended, reason = recommend(usable, installed)
    seconds, note = estimate_seconds(usable, test or recommended)
    findings = (*copies, *screened)
    return Checkup(
        table.n_rows,
        table.n_columns,
        findings,
        recommended,
        reason,
        test or recommended,
        seconds,
        note,
    )


def _duration(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {float(f'{seconds / length:.1g}'):,.0f} {unit}"
    return f"about {float(f'{seconds:.1g}'):.0f} s"
