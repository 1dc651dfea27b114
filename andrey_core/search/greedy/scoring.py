"""Asking a score for gains, in batches: on threads, on Dask, or from a checkpoint."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial
from typing import NamedTuple

import numpy as np

from andrey_core.data.arrays import Array, Floats, Ints
from andrey_core.execution.execution import Execution
from andrey_core.scores.contract import Score
from andrey_core.threads import serial_blas, spans, stop_if_interrupted, thread_limit, thread_map

_WORTH_THREADS, _WORTH_A_CLUSTER = 2e-3, 0.1
"""Seconds for a batch: some ten times what it takes to wake a thread, or to reach a worker."""


class Family(NamedTuple):
    """The arguments of `Score.gains`."""

    child: int
    parents: list[int]
    candidates: Ints


Ask = Callable[[Sequence[Family]], list[Floats]]


class Scoring:
    """An `Ask`. Where a batch runs depends on the score's pace, and its gains do not."""

    def __init__(self, score: Score, constant: Sequence[int], execution: Execution) -> None:
        self._score, self._constant, self._execution = score, set(constant), execution
        self._pace = np.inf
        """Seconds for a candidate, in the last batch."""
        self._remote = None
        if execution.client is not None:
            from andrey_core.execution.cluster import Remote

            self._remote = Remote(execution.client, partial(_on_worker, score), "the score")

    def __call__(self, families: Sequence[Family]) -> list[Floats]:
        # A constant is a parent only where the knowledge requires it, and explains nothing.
        asked = [Family(y, [z for z in on if z not in self._constant], x) for y, on, x in families]
        if not (sizes := [len(family.candidates) for family in asked]):
            return []
        key = b"".join(
            np.array([y, *on, -1, *x.tolist(), -1], "<i4").tobytes() for y, on, x in asked
        )
        gains = self._execution.once(lambda: self._compute(asked, sum(sizes)), key)["gains"]
        return np.split(gains, np.cumsum(sizes)[:-1])

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    def _compute(self, families: list[Family], size: int) -> dict[str, Array]:
        expected, one = self._pace * size, partial(_timed, self._score)
        if (remote := self._remote) and expected > _WORTH_A_CLUSTER:
            # Two shares for each thread, so that one slow share does not hold the rest up.
            shares = spans(len(families), -(-len(families) // max(1, 2 * remote.threads())))
            calls = [remote.submit(families[share]) for share in shares]
            while wait(calls, timeout=0.5).not_done:
                remote.threads()  # Notices a lost scheduler.
            found = [timed for call in calls for timed in remote.result(call)]
        else:
            found = (
                thread_map(one, families) if expected > _WORTH_THREADS else [*map(one, families)]
            )
        self._pace = sum(seconds for _, seconds in found) / size
        return {"gains": np.concatenate([gains for gains, _ in found])}


def _timed(score: Score, family: Family) -> tuple[Floats, float]:
    stop_if_interrupted()
    start = time.perf_counter()
    return score.gains(*family), time.perf_counter() - start


def _on_worker(score: Score, families: list[Family]) -> list[tuple[Floats, float]]:
    with thread_limit(1), serial_blas:
        return [_timed(score, family) for family in families]
