"""How long a search will take: the queries of a linear trial run, at the real test's pace."""

import time
import warnings
from typing import Any

import numpy as np

from andrey_core import (
    AndreyError,
    Answers,
    Asker,
    CITest,
    FisherZ,
    InputError,
    Queries,
    Table,
    make_test,
    pc,
)

_MOST_QUERIES = 20_000_000
_SIZES_TIMED = 6
_SECONDS_FOR_A_SIZE = 0.25


class _TooLong(InputError):
    """Ends a trial run."""


class _Counting(FisherZ):
    """Counts the queries of each size, and keeps the largest chunk of each as a sample."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.counts: dict[int, int] = {}
        self.samples: dict[int, Queries] = {}

    def answer(self, queries: Queries, alpha: float | None) -> Answers:
        size = queries.sets.shape[1]
        self.counts[size] = self.counts.get(size, 0) + len(queries)
        if len(queries) > len(self.samples.get(size, ())):
            self.samples[size] = queries.select(np.arange(len(queries)) < 2_000)
        if sum(self.counts.values()) > _MOST_QUERIES:
            raise _TooLong
        return super().answer(queries, alpha)


def estimate_seconds(table: Table, name: str) -> tuple[float | None, str]:
    """The seconds that `pc` takes with this test, as an order of magnitude, and any caveat."""
    with warnings.catch_warnings(action="ignore"):
        try:
            test = make_test(name, table, missing="testwise")
            trial, note = _trial(table)
            if not trial.counts:
                return None, "No query can be run."
            sizes = sorted(trial.samples)[:_SIZES_TIMED]
            # The first query pays for compiling.
            for size in sizes[:3]:
                sample = trial.samples[size]
                Asker(test).ask(sample.select(np.arange(len(sample)) == len(sample) - 1), 0.05)
            pace = {size: _pace(test, trial.samples[size]) for size in sizes}
        except AndreyError as error:
            return None, str(error)
    if not note and "nonlinear" in test.detects:
        note = "It takes several times longer if the test finds many edges that a line misses."
    return sum(n * pace.get(size, max(pace.values())) for size, n in trial.counts.items()), note


def _trial(table: Table) -> tuple[_Counting, str]:
    if table.has_rows:
        # Gaps become the median, and the codes of categories are taken as numbers.
        scores = table.scored.summaries.standardized
        # A little noise keeps columns that are copies on ranks from ending the trial.
        scores = scores + 1e-4 * np.random.default_rng(0).standard_normal(scores.shape)
        table = Table(table.labels, scores)
    trial = _Counting(table)
    try:
        pc(None, trial, n_jobs=1, progress=False)
    except AndreyError:
        return trial, "It may be far longer: the graph is dense, so set --max-depth."
    return trial, ""


def _pace(test: CITest, sample: Queries) -> float:
    """Seconds for each query, from batches that grow until the time is spent."""
    # Neighbouring queries share their conditioning sets, as they do in a search.
    done, batch, spent = 0, 2, 0.0
    while done < len(sample) and spent < _SECONDS_FOR_A_SIZE:
        places = np.arange(len(sample))
        queries = sample.select((places >= done) & (places < done + batch))
        start = time.perf_counter()
        Asker(test).ask(queries, 0.05)
        spent += time.perf_counter() - start
        done, batch = done + len(queries), 2 * batch
    return spent / done
