"""Runs the queries of one stage after another, in chunks, wherever the workers are."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

import numpy as np

from andrey_core.arrays import Array, Ints
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.progress import Progress
from andrey_core.execution.subsets import DONE, PASSED, Families, Skips, first_cursor, next_chunk
from andrey_core.execution.workers import Timed, Workers

_MOST_QUERIES = 1 << 16
_FIRST_CHEAP_CHUNK = 1 << 13
_LONGEST_SECONDS = 0.5


class Tally(Protocol):
    """What a stage keeps of its answers. It gets them in the order of the queries."""

    state: dict[str, Array]
    """All that it has kept; a checkpoint saves and restores this."""

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None: ...

    def note(self) -> str:
        """A few words for the progress bar."""
        ...


class _Chunk(NamedTuple):
    queries: Queries
    pair_ids: Ints
    cursor_after: Ints
    future: Future[Timed]


class Runner:
    """The test, the workers, the progress bar and the checkpoint of one search."""

    def __init__(
        self, test: CITest, workers: Workers, progress: Progress, checkpoint: Checkpoint | None
    ) -> None:
        self.test, self.progress = test, progress
        self._workers, self._checkpoint = workers, checkpoint
        self._stage = 0
        self._query_seconds = workers.chunk_seconds / _FIRST_CHEAP_CHUNK if test.cheap else 0.02
        self._dearest = 0.0

    def once(self, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """A stage that asks no queries: computed whole, or found in the checkpoint."""
        self._stage += 1
        if self._checkpoint is None:
            return compute()
        if (state := self._checkpoint.load(self._stage)) is None:
            self._checkpoint.save(self._stage, state := compute())
        return state

    def prelude(self, compute: Callable[[], dict[str, Array]] | None) -> dict[str, Array] | None:
        """Work that narrows the next stage. A stage in the checkpoint keeps the prelude it had."""
        checkpoint, stage = self._checkpoint, self._stage + 1
        if checkpoint is None:
            return compute() if compute else None
        state = checkpoint.load(-stage)
        if state is None and compute and checkpoint.load(stage) is None:
            checkpoint.save(-stage, state := compute())
        return state

    def pass_stage(self) -> None:
        """Count a stage for which its prelude left nothing to do."""
        self._stage += 1

    def sweep(
        self,
        title: str,
        families: Families,
        size: int,
        skips: Skips,
        tally: Tally,
        alpha: float | None,
    ) -> None:
        """Ask the families' queries with `size` conditions. With `alpha`, they may stop early."""
        self._stage += 1
        checkpoint, cursor = self._checkpoint, first_cursor(size)
        if checkpoint is not None and (state := checkpoint.load(self._stage)) is not None:
            cursor = state.pop("cursor")
            skips.wanted[:] = state.pop("wanted")
            tally.state.update(state)
        if cursor[DONE]:
            return
        total = families.count(size) if self.progress.shown or not self.test.cheap else 0.0
        self.progress.start(title, total)
        # A stage may end on quick or remembered answers, which say little of the next one's.
        self._query_seconds = max(self._query_seconds, self._dearest)
        self._dearest /= 2
        pending: deque[_Chunk] = deque()
        try:
            while pending or not cursor[DONE]:
                running = [chunk.future for chunk in pending if not chunk.future.done()]
                in_flight = self._workers.in_flight
                if pending and pending[0].future.done():
                    self._merge(pending.popleft(), skips, tally)
                elif not cursor[DONE] and len(running) < in_flight and len(pending) < 8 * in_flight:
                    pending.append(self._start(families, skips, cursor, alpha, total, not pending))
                else:
                    wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
        finally:
            for chunk in pending:
                chunk.future.cancel()

    def _start(
        self,
        families: Families,
        skips: Skips,
        cursor: Ints,
        alpha: float | None,
        total: float,
        idle: bool,
    ) -> _Chunk:
        most, enough = (
            int(min(max(seconds / self._query_seconds, 1), _MOST_QUERIES))
            for seconds in (_LONGEST_SECONDS, self._workers.chunk_seconds)
        )
        if not self.test.cheap and len(families.pools):
            # Chunks shrink towards the end of a stage, so that no worker waits long for another.
            left = total - cursor[PASSED]
            most = max(enough, min(most, int(left / (8 * self._workers.in_flight))))
        queries, pair_ids = next_chunk(families, skips, cursor, enough, most)
        if len(queries):
            self.test.warn_if_short(queries.sets.shape[1])
            future = self._workers.submit(queries, alpha, idle and bool(cursor[DONE]))
        else:
            future = Future()
            future.set_result((Answers.blank(0), 0.0))
        return _Chunk(queries, pair_ids, cursor.copy(), future)

    def _merge(self, chunk: _Chunk, skips: Skips, tally: Tally) -> None:
        answers, seconds = chunk.future.result()
        cursor = chunk.cursor_after
        if len(chunk.queries):
            tally.add(chunk.queries, chunk.pair_ids, answers)
            if not self.test.cheap or seconds > 2e-4:
                # Remembered answers make a chunk look quick, so the estimate falls by steps.
                self._query_seconds = max(seconds / len(chunk.queries), self._query_seconds / 3)
            if not self.test.cheap:
                self._dearest = max(self._dearest, min(seconds / len(chunk.queries), 0.1))
        if self.progress.shown:
            self.progress.update(cursor[PASSED], tally.note())
        if self._checkpoint is not None and (cursor[DONE] or self._checkpoint.due):
            state = {"cursor": cursor, "wanted": np.asarray(skips.wanted), **tally.state}
            self._checkpoint.save(self._stage, state)
