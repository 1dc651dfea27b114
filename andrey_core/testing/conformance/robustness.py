"""Checks that a test survives other processes, threads, hard data and whole searches."""

from collections.abc import Iterator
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
    THREADS,
    ConformanceError,
    Subject,
    ask_each,
    degenerate_cases,
    on_threads,
    pickled,
    require_same,
)


def pickling(subject: Subject) -> None:
    """A test that has been used can be sent to another process, as Dask does."""
    test = subject.build(subject.sample())
    before = ask_each(test)
    fix = (
        "Build what cannot be sent (a lambda, a lock, a device array) in a "
        "`functools.cached_property`, which is dropped and rebuilt, and define the class at the "
        "top level of a module."
    )
    require_same(before, ask_each(pickled(test, fix)), "after pickling", fix)


def threads(subject: Subject) -> None:
    """Queries on several threads at once get the answers that they get alone."""
    data = subject.sample()
    before = subject.answers(data)
    for _ in range(3):
        require_same(
            before,
            on_threads(subject.build(data), QUERIES),
            f"when {THREADS} threads shared the test",
            "Keep a query's scratch space in local variables, not on `self` or in the module. For "
            "a shared cache, use `andrey_core.ByteCache`.",
        )


def _hard_cases(subject: Subject) -> Iterator[tuple[str, list[Floats]]]:
    """Each case's columns: x, y and the conditions."""
    yield from degenerate_cases()
    test = subject.build(subject.sample())
    for size in range(3):
        rows = max(2, test.rows_needed(size))
        columns = np.random.default_rng(size).standard_normal((2 + size, rows))
        yield f"{rows} rows, which `rows_needed({size})` allows", list(columns)


def _attempt(subject: Subject, case: str, columns: list[Floats]) -> float | None:
    """The p-value, or None for a clear refusal."""
    try:
        return subject.build(subject.by_position(columns))(0, 1, range(2, len(columns)))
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
