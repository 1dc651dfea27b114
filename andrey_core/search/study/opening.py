"""What every search does first."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import attrs
import numpy as np

from andrey_core.citest.callables import CallableTest, TestFunction
from andrey_core.citest.contract import CITest
from andrey_core.citest.deletion.corrected import CorrectedDeletion
from andrey_core.citest.deletion.testwise import TestwiseDeletion
from andrey_core.citest.making import make_test
from andrey_core.citest.screening import refuse_copies, screen
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import DataWarning, InputError, listing
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.ledger import Ledger
from andrey_core.execution.progress import Progress
from andrey_core.execution.runner import Runner
from andrey_core.execution.workers import Threads, Workers
from andrey_core.graph.knowledge import Constraints
from andrey_core.registry import available_tests, distributions_of
from andrey_core.result.provenance import Provenance, versions_with
from andrey_core.search.study.options import Options
from andrey_core.search.study.recorder import Recorder
from andrey_core.search.study.study import Study, nothing_to_test
from andrey_core.threads import serial_blas, submit, thread_limit, usable_threads

IndepTest = str | CITest | TestFunction | None
_TOO_SMALL_FOR_BLAS_THREADS, _WORTH_A_THREAD = 5000, 200_000
"""Cells of a table."""


@contextmanager
def open_study(
    search: str,
    data: Any,
    indep_test: IndepTest,
    options: Options,
    *,
    hidden_causes: bool,
    extra: Mapping[str, Any] | None = None,
) -> Iterator[Study]:
    """Check everything that can be checked, and hold the threads, the bar and the checkpoint."""
    jobs = options.n_jobs if options.n_jobs not in (None, -1) else None
    with thread_limit(threads := jobs or usable_threads()):
        test = _build_test(data, indep_test, options)
        if isinstance(test, TestwiseDeletion):
            test = CorrectedDeletion(test, options.alpha)
        table, extra = test.table, extra or {}
        small = test.cheap and table.values.size < _TOO_SMALL_FOR_BLAS_THREADS
        with nullcontext() if small else serial_blas:
            constraints = _constraints(options, table, hidden_causes)
            made: Callable[[], Provenance] = partial(_provenance, search, test, options, extra)
            if table.values.size > _WORTH_A_THREAD and threads > 1:
                made = submit(made).result  # The digest is taken meanwhile.
            findings = _check(test, options.alpha, extra.get("context"))
            for finding in findings:
                warnings.warn(finding.message, DataWarning, stacklevel=4)
            runner = Runner(test, Progress(options.progress), _workers(options.client, test))
            try:
                if options.checkpoint is not None:
                    runner.ledger = _ledger(options.checkpoint, test, options.seed, made())
                held = runner, Recorder.blank(table.n_columns), _constant(test), made, findings
                yield Study(test, table, test.ranks, options, constraints, *held)
            finally:
                runner.close()


def _constraints(options: Options, table: Table, hidden_causes: bool) -> Constraints:
    if options.knowledge is None:
        return Constraints.none(table.n_columns)
    constraints = options.knowledge.on(table)
    return constraints if hidden_causes else constraints.without_hidden_causes()


def _constant(test: CITest) -> list[int]:
    table = test.table
    if not test.reads_table or len(table.varying) == table.n_columns:
        return []
    return table.constant.nonzero()[0].tolist()


def _check(test: CITest, alpha: float, context: Label | None) -> tuple[Finding, ...]:
    """Refuse a search that cannot work, and return what may mislead one that can."""
    if alpha < test.min_p_value:
        raise InputError(
            f"The smallest p-value that {test.name} can give with these options is "
            f"{test.min_p_value:.3g}, so at alpha {alpha} it could never keep an edge. "
            "Use more permutations, or a larger alpha."
        )
    if not test.reads_table:
        return ()
    if test.table.n_rows < test.rows_needed(0):
        raise nothing_to_test(test)
    refuse_copies(test)
    return screen(test, context) + (test.findings() if isinstance(test, CorrectedDeletion) else ())


def _workers(client: Any, test: CITest) -> Workers:
    if client is None:
        return Threads(test)
    from andrey_core.execution.cluster import Cluster

    return Cluster(test, client)


def _ledger(path: Any, test: CITest, seed: int | None, made: Provenance) -> Ledger:
    if not isinstance(path, (str, os.PathLike)) or not os.fspath(path):
        raise InputError(f"checkpoint must be the path of a file; got {path!r}.")
    identity = {"search": made.search, "data": made.digest, **made.settings}
    as_given: dict[str, Any] = {}
    if seed is not None and "seed" not in test.options:
        as_given["seed"] = int(seed)
    if test.reads_table:
        as_given["test_options"] = {k: v for k, v in test.options.items() if k != "seed"}
    return Ledger(Checkpoint(path, identity, as_given), test, made.versions)


def _build_test(data: Any, indep_test: IndepTest, options: Options) -> CITest:
    if isinstance(indep_test, str):
        test_options = dict(options.test_options or {})
        if test_options.get("seed") is None:
            test_options["seed"] = options.seed
        return make_test(indep_test, data, missing=options.missing, **test_options)
    if not callable(indep_test):
        tests = "; ".join(
            f"{test.name} ({test.summary})" for test in available_tests().values() if not test.error
        )
        raise InputError(
            "indep_test must be a test's name, a built test or a function, because no test is "
            f"safe on all data; got {indep_test!r}. Installed: {tests}."
        )
    if options.test_options:
        raise InputError("test_options apply only to a test that is given by name.")
    if not isinstance(indep_test, CITest):
        return CallableTest(data, indep_test, options.seed)
    if data is not None:
        _require_same_data(as_table(data), indep_test)
    return indep_test


def _require_same_data(table: Table, test: CITest) -> None:
    own = test.table
    if set(table.labels) != set(own.labels):
        raise InputError(
            f"The test was built over the columns {listing(own.labels)}, but the data has "
            f"{listing(table.labels)}."
        )
    if test.reads_table and table is not own:
        values = table.values[[table.position(label) for label in own.labels]]
        if table.n_rows != own.n_rows or not np.array_equal(values, own.values, equal_nan=True):
            raise InputError("The test was built over other data than the search was given.")


def _provenance(
    search: str, test: CITest, options: Options, extra: Mapping[str, Any]
) -> Provenance:
    settings = {
        "test": test.name,
        "test_options": test.settings(),
        "seed": test.seed,
        "alpha": float(options.alpha),
        "max_depth": None if options.max_depth is None else int(options.max_depth),
        "missing": "testwise" if test.reads_table and not test.table.complete else "error",
        "collider_rule": options.collider_rule,
        "collider_order": options.collider_order,
        "knowledge": options.knowledge and attrs.asdict(options.knowledge),
        **extra,
    }
    versions = versions_with(distributions_of(test.name))
    return Provenance(search, settings, test.table.n_rows, test.table.digest, versions)
