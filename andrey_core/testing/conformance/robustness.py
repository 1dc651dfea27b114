"""Checks that a test survives other processes, threads, hard data and whole searches."""

import pickle
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.errors import InputError, PluginError
from andrey_core.search.cdnod import cdnod
from andrey_core.search.fci import fci
from andrey_core.search.gfci import gfci
from andrey_core.search.pc import pc
from andrey_core.testing.conformance.subject import (
    QUERIES,
    ConformanceError,
    Subject,
    ask_each,
    require_same,
)

_THREADS = 4


def pickling(subject: Subject) -> None:
    """A test that has been used can be sent to another process, as Dask does."""
    test = subject.build(subject.sample())
    before = ask_each(test)
    fix = (
        "Build what cannot be sent (a lambda, a lock, a device array) in a "
        "`functools.cached_property`, which is dropped and rebuilt, and define the class at the "
        "top level of a module."
    )
    try:
        copy = pickle.loads(pickle.dumps(test))
    except Exception as error:
        raise ConformanceError(f"It cannot be pickled: {error}. {fix}") from error
    require_same(before, ask_each(copy), "after pickling", fix)


def threads(subject: Subject) -> None:
    """Queries on several threads at once get the answers that they get alone."""
    data = subject.sample()
    before, interval = subject.answers(data), sys.getswitchinterval()
    # A query is shorter than the usual turn of a thread, which would hide a race.
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(_THREADS) as pool:
            for _ in range(3):
                test = subject.build(data)
                require_same(
                    before,
                    np.array(list(pool.map(test, *zip(*QUERIES)))),
                    f"when {_THREADS} threads shared the test",
                    "Keep a query's scratch space in local variables, not on `self` or in the "
                    "module. For a shared cache, use `andrey_core.ByteCache`.",
                )
    finally:
        sys.setswitchinterval(interval)


def _hard_cases(subject: Subject) -> Iterator[tuple[str, list[Floats]]]:
    """Each case's columns: x, y and the conditions."""
    x, y, z, w = np.random.default_rng(3).standard_normal((4, 120))
    level = np.digitize(z, [-0.5, 0.5])
    yield "a condition given twice, in two units", [x, y, z, 3 * z + 1]
    yield "conditions that sum to a constant", [x, y, z, w, 1 - z - w]
    yield "one-hot conditions for every level", [x, y, *np.eye(3)[level].T]
    yield "columns with two values", [1.0 * (x > 0), 1.0 * (y > 0), 1.0 * (z > 0)]
    yield "columns that are constant but for one row", [1.0 * (v == v.max()) for v in (x, y, z)]
    yield "repeated rows", [np.tile(v[:12], 10) for v in (x, y, z)]
    yield "an outlier of 1e12", [np.append(v[1:], 1e12) for v in (x, y, z)]
    yield "y equal to x, given a condition", [x, x, z]
    test = subject.build(subject.sample())
    for size in range(3):
        rows = max(2, test.rows_needed(size))
        columns = np.random.default_rng(size).standard_normal((2 + size, rows))
        yield f"{rows} rows, which `rows_needed({size})` allows", list(columns)


def _attempt(subject: Subject, case: str, columns: list[Floats]) -> float | None:
    """The p-value, or None for a clear refusal."""
    data = {
        i: subject.encode(values) if len(np.unique(values)) > 2 else values
        for i, values in enumerate(columns)
    }
    try:
        return subject.build(data)(0, 1, range(2, len(columns)))
    except InputError:
        return None
    except Exception as error:
        said = error if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
        raise ConformanceError(
            f"On {case}: {str(said).rstrip('.')}. Return a p-value, or raise `UntestableError`."
        ) from error


def degenerate_input(subject: Subject) -> None:
    """Collinear, tied, extreme and scant data get a p-value or a clear refusal."""
    for case, columns in _hard_cases(subject):
        _attempt(subject, case, columns)
    x, y = np.random.default_rng(4).standard_normal((2, 120))
    case = "an x that its condition determines"
    if (p := _attempt(subject, case, [2 * x + 1, x + y, x])) is not None:
        raise ConformanceError(
            f"On {case} it returned {p:.3g}, which would remove an edge on no evidence. Raise "
            "`UntestableError`; `andrey_core.regression.is_linear_function` finds it."
        )
    case = "y = 3x + 1e-12 noise"
    p = _attempt(subject, case, [x, 3 * x + 1e-12 * y])
    if p is None or p > max(0.01, 2 * subject.build(subject.sample()).min_p_value):
        raise ConformanceError(
            f"On {case} it {'had no answer' if p is None else f'returned {p:.3g}'}. Perfect "
            "dependence must give a p-value at or near the least possible."
        )


def searches(subject: Subject) -> None:
    """All four searches keep two strong edges, and remove the one that is not there."""
    site, a, b, c = np.random.default_rng(5).standard_normal((4, 400))
    a, b = subject.encode(a), subject.encode(b + a)
    middle = b if subject.numeric else np.unique(b, return_inverse=True)[1]
    data = {"a": a, "b": b, "c": subject.encode(c + middle), "site": 1.0 * (site > 0)}
    if not subject.numeric:
        data["site"] = subject.label((site > 0).astype(int))
    test = subject.build(data)
    alpha = max(0.001, test.min_p_value)
    for search in (pc, fci, gfci, cdnod):
        options: dict[str, Any] = {"context": "site"} if search is cdnod else {}
        result = search(None, test, alpha=alpha, progress=False, **options)
        found = {"".join(sorted(map(str, (x, y)))) for x, _, y in result.graph.edges()}
        if found & {"ab", "bc", "ac"} != {"ab", "bc"}:
            raise ConformanceError(
                f"On the chain a -> b -> c, {search.__name__} found {result.graph.edges()}. "
                "Dependence must give a small p-value, and the conditions must be used. If only "
                "gfci is wrong, look at `score`."
            )
