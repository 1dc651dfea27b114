"""What every search does first, whether it has a test or a score."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import attrs

from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Table
from andrey_core.errors import DataWarning, InputError
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.execution import Execution
from andrey_core.execution.ledger import Ledger
from andrey_core.execution.progress import Progress
from andrey_core.graph.knowledge import Constraints
from andrey_core.result.provenance import Provenance
from andrey_core.search.study.options import Options
from andrey_core.threads import serial_blas, submit, thread_limit, usable_threads

_WORTH_A_THREAD = 200_000
"""Cells of a table. The digest of fewer is done in the millisecond that a thread takes to start."""


class Method(NamedTuple):
    """The test or score of a search."""

    value: Any
    """The object itself. A checkpoint is tied to its code, and to the values that it holds."""
    table: Table
    settings: Mapping[str, Any]
    """For the provenance: its name and options, and those of the search that bear on it."""
    versions: Mapping[str, str]
    screen: Callable[[], tuple[Finding, ...]]
    """Refuses a table on which no search can work, and returns what may mislead one."""
    as_given: Mapping[str, Any] = {}
    """Some settings as the caller wrote them, so that a new default is no new search."""
    reworded: tuple[str, ...] = ()
    """Settings that a checkpoint of format 1 or 2 would have recorded in another way."""


class Run(NamedTuple):
    """One search in progress. Columns are positions in the method's table."""

    method: Method
    constraints: Constraints
    execution: Execution
    provenance: Callable[[], Provenance]
    findings: tuple[Finding, ...]


@contextmanager
def open_run(
    search: str, build: Callable[[], Method], options: Options, *, hidden_causes: bool
) -> Iterator[Run]:
    """Check everything that can be checked, and hold the threads, the bar and the checkpoint."""
    jobs = options.n_jobs if options.n_jobs not in (None, -1) else None
    with thread_limit(threads := jobs or usable_threads()), serial_blas:
        method = build()
        table, constraints = method.table, Constraints.none(method.table.n_columns)
        if options.knowledge is not None:
            constraints = options.knowledge.on(table)
            constraints = constraints if hidden_causes else constraints.without_hidden_causes()
        settings = {
            **method.settings,
            "max_depth": None if options.max_depth is None else int(options.max_depth),
            "knowledge": options.knowledge and attrs.asdict(options.knowledge),
        }

        def provenance() -> Provenance:
            return Provenance(search, settings, table.n_rows, table.digest, method.versions)

        large = table.values.size > _WORTH_A_THREAD and threads > 1
        made = submit(provenance).result if large else provenance
        findings = method.screen()
        for finding in findings:
            warnings.warn(finding.message, DataWarning, stacklevel=_callers_level())
        ledger = None if options.checkpoint is None else _ledger(options.checkpoint, method, made())
        with closing(Execution(Progress(options.progress), ledger, options.client)) as execution:
            yield Run(method, constraints, execution, made, findings)


def _ledger(path: Any, method: Method, made: Provenance) -> Ledger:
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path):
        raise InputError(f"checkpoint must be the path of a file; got {path!r}.")
    identity = {"search": made.search, "data": made.digest, **made.settings}
    checkpoint = Checkpoint(path, identity, method.as_given, method.reworded)
    return Ledger(checkpoint, method.value, made.versions)


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside the core, as seen from the caller."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith(("andrey_core.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level
