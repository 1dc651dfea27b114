"""Opening a search with a test."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from andrey_core.citest.base import CITest
from andrey_core.citest.callables import CallableTest, TestFunction
from andrey_core.citest.deletion.corrected import CorrectedDeletion
from andrey_core.citest.deletion.testwise import TestwiseDeletion
from andrey_core.citest.making import Recipe, make_test
from andrey_core.citest.screening import refuse_copies, screen
from andrey_core.data.findings.screening import Finding
from andrey_core.data.table import Label, Table, as_table
from andrey_core.errors import InputError, listing
from andrey_core.execution.runner import Runner
from andrey_core.graph.knowledge import Group
from andrey_core.registry import TESTS, available_tests
from andrey_core.result.provenance import versions_with
from andrey_core.search.study.options import Options
from andrey_core.search.study.recorder import Recorder
from andrey_core.search.study.run import Method, open_run
from andrey_core.search.study.study import Study, nothing_to_test

IndepTest = str | CITest | TestFunction | None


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
    """`open_run`, for a search with a test. `extra` has its further settings."""

    def build() -> Method:
        test = _build_test(data, indep_test, options)
        if isinstance(test, TestwiseDeletion):
            test = CorrectedDeletion(test, options.alpha)
        method = _describe(test, options, extra or {})
        return method._replace(reworded=_reworded(indep_test, test.table, options))

    with open_run(search, build, options, hidden_causes=hidden_causes) as run:
        test, table = run.method.value, run.method.table
        with closing(Runner(test, run.execution)) as runner:
            asking = run.constraints, run.execution, runner, Recorder.blank(table.n_columns)
            found = _constant(test), run.provenance, run.findings
            yield Study(test, table, test.ranks, options, *asking, *found)


def _describe(test: CITest, options: Options, extra: Mapping[str, Any]) -> Method:
    settings = {
        "test": test.name,
        "test_options": Recipe.of(test).settings(),
        "seed": test.seed,
        "alpha": float(options.alpha),
        "missing": "testwise" if test.reads_table and not test.table.complete else "error",
        "collider_rule": options.collider_rule,
        "collider_order": options.collider_order,
        **extra,
    }
    as_given: dict[str, Any] = {}
    if options.seed is not None and "seed" not in test.options:
        as_given["seed"] = int(options.seed)
    if test.reads_table:
        as_given["test_options"] = {k: v for k, v in test.options.items() if k != "seed"}
    check = partial(_check, test, options.alpha, extra.get("context"))
    versions = versions_with(TESTS.distributions_of(test.name))
    return Method(test, test.table, settings, versions, check, as_given)


def _reworded(indep_test: IndepTest, table: Table, options: Options) -> tuple[str, ...]:
    """Formats 1 and 2 knew no order of categories, no groups, and no options given by position."""
    sides = (
        [side for pair in options.knowledge.forbidden for side in pair] if options.knowledge else []
    )
    changed = {
        "data": bool(table.ordinal),
        "knowledge": any(isinstance(side, Group) for side in sides),
        "test_options": isinstance(indep_test, CITest),
    }
    return tuple(key for key, differs in changed.items() if differs)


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
