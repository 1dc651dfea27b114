"""A search, repeated over subsamples of the rows and over seeds."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from functools import partial
from numbers import Real
from typing import Any

import attrs

from andrey_core.citest.base import CITest
from andrey_core.citest.deletion.testwise import TestwiseDeletion
from andrey_core.citest.making import Recipe
from andrey_core.data.canonical import canonical_rows
from andrey_core.data.table import Table, as_table
from andrey_core.errors import DataWarning, InputError, require_int
from andrey_core.execution.progress import Progress
from andrey_core.graph.mixed import Edge
from andrey_core.result.result import Result
from andrey_core.result.stability import Stability
from andrey_core.scores.contract import Score
from andrey_core.scores.deletion import TestwiseScore
from andrey_core.scores.making import AnyScore
from andrey_core.seeding import random_stream, resolve_seed
from andrey_core.threads import submit, thread_limit, usable_threads

_Outcome = list[Edge] | InputError
_Runs = Generator[_Outcome, None, None]


def stability(
    search: Callable[..., Result],
    data: Any,
    indep_test: CITest | AnyScore | None = None,
    *,
    n_subsamples: int = 100,
    fraction: float = 0.5,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
    **options: Any,
) -> Stability:
    """Count how often each edge and mark recurs (after Meinshausen and Buehlmann 2010).

    Each run has its own seed and `fraction` of the rows, drawn without replacement, because
    repeated rows make tests reject too often; with `fraction=1` only the seed varies. Runs are
    spread over threads or a Dask `client`. Other options go to `search`. For a search with no
    test, the third argument is its score.
    """
    if not callable(search):
        raise InputError(f"The first argument must be a search such as ac.pc; got {search!r}.")
    require_int("n_subsamples", n_subsamples, 1)
    if n_jobs not in (None, -1):
        require_int("n_jobs", n_jobs, 1)
    if not isinstance(fraction, Real) or not 0 < fraction <= 1:
        raise InputError(f"fraction must be above 0 and at most 1; got {fraction!r}.")
    if options.get("checkpoint") is not None:
        raise InputError("stability takes no checkpoint: a checkpoint belongs to one search.")
    takes = inspect.signature(search).parameters
    if indep_test is not None and "score" in takes and "indep_test" not in takes:
        if "score" in options:
            raise InputError("stability got a score twice: as its third argument and as score=.")
        options["score"], indep_test = indep_test, None
    if callable(indep_test) and not getattr(indep_test, "reads_table", False):
        raise InputError(
            "stability needs a test's name or a built test. A function holds its own data, so "
            "every subsample would give the same graph."
        )
    if isinstance(score := options.get("score"), Score):
        options["score"] = _builder(score)
        data = score.table if data is None else data
        options |= {} if score.table.complete else {"missing": "testwise"}
    table = indep_test.table if data is None and isinstance(indep_test, CITest) else as_table(data)
    for name in ("test_options", "score_options"):
        # Each run has its own seed, so one among these options seeds the whole.
        if isinstance(own := options.get(name), Mapping) and "seed" in own:
            options[name] = {key: value for key, value in own.items() if key != "seed"}
            seed = own["seed"] if seed is None else seed
    seed = resolve_seed(seed)
    job = _Job(
        search,
        table.take(rows=canonical_rows(table, seed)),
        Recipe.of(indep_test) if isinstance(indep_test, CITest) else indep_test,
        isinstance(indep_test, TestwiseDeletion),
        min(table.n_rows, max(2, round(float(fraction) * table.n_rows))),
        seed,
        {**options, "n_jobs": 1, "progress": False},
    )
    jobs = usable_threads() if n_jobs is None or n_jobs == -1 else n_jobs
    with thread_limit(jobs), warnings.catch_warnings():
        # Findings belong to the search on the whole table, which gives each of them once.
        warnings.simplefilter("ignore", DataWarning)
        runs = _here(job, n_subsamples) if client is None else _there(job, n_subsamples, client)
        outcomes = _collect(runs, n_subsamples, Progress(progress))
    graphs = [edges for edges in outcomes if isinstance(edges, list)]
    refusals = [error for error in outcomes if isinstance(error, InputError)]
    if not graphs:
        raise refusals[0]
    if refusals:
        warnings.warn(
            f"{len(refusals)} of {n_subsamples} subsamples were refused and are not counted; a "
            f"larger fraction may help. In the first of them: {refusals[0]}",
            DataWarning,
            stacklevel=2,
        )
    counts = Counter(edge for edges in graphs for edge in edges)
    return Stability(table.labels, dict(counts), len(graphs), job.n_rows, seed, len(refusals))


def _builder(score: Score) -> Callable[[Table], Score]:
    """What builds a score like this one on a subsample."""
    if not hasattr(score, "table"):
        raise InputError(f"The score {score.name} reads no table, so no subsample would change it.")
    factory = score.factory if isinstance(score, TestwiseScore) else type(score)
    return partial(factory, **score.options)


@attrs.frozen
class _Job:
    search: Callable[..., Result]
    table: Table
    """With its rows in canonical order, so that their given order cannot matter."""
    test: Any
    """A name, a `Recipe`, or None."""
    testwise: bool
    n_rows: int
    seed: int
    options: dict[str, Any]


def _run(job: _Job, number: int) -> _Outcome:
    rng = random_stream(job.seed, "subsample", number)
    table = job.table.take(rows=rng.permutation(job.table.n_rows)[: job.n_rows])
    seed = int(rng.integers(2**31))
    try:
        test = job.test
        if isinstance(test, Recipe):
            test = attrs.evolve(test, seed=seed).on(table, testwise=job.testwise)
        given = (table,) if test is None else (table, test)
        return job.search(*given, seed=seed, **job.options).graph.edges()
    except InputError as error:
        return error.with_traceback(None)


def _run_on_worker(job: _Job, number: int) -> _Outcome:
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return _run(job, number)


def _here(job: _Job, count: int) -> _Runs:
    futures = [submit(_run, job, number) for number in range(count)]
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _there(job: _Job, count: int, client: Any) -> _Runs:
    from andrey_core.execution.cluster import Remote

    with closing(Remote(client, partial(_run_on_worker, job), "the search")) as remote:
        calls: list[Future[Any]] = []
        for number in range(count):
            # Runs are handed out as there is room, so that workers that join later get their share.
            while number == len(calls) or not calls[number].done():
                running = [call for call in calls[number:] if not call.done()]
                if len(running) <= 2 * remote.threads() and len(calls) < count:
                    calls.append(remote.submit(len(calls)))
                else:
                    wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
            yield remote.result(calls[number])


def _collect(runs: _Runs, count: int, progress: Progress) -> list[_Outcome]:
    outcomes: list[_Outcome] = []
    with closing(runs), closing(progress):
        progress.start("Subsamples", count)
        for outcome in runs:
            outcomes.append(outcome)
            progress.update(len(outcomes))
    return outcomes
