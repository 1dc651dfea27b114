"""Runs the queries of one stage after another, in chunks, wherever the workers are."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

from andrey_core.arrays import Array, Ints
from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.families import Families
from andrey_core.execution.progress import Progress
from andrey_core.execution.subsets import DONE, PASSED, Skips, first_cursor, next_chunk
from andrey_core.execution.workers import Threads, Timed, Workers, timed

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

    def __init__(self, test: CITest, progress: Progress) -> None:
        self.test, self.progress = test, progress
        self.workers: Workers = Threads(test)
        self.checkpoint: Checkpoint | None = None
        self._stage = 0
        self._query_seconds = (
            self.workers.chunk_seconds / _FIRST_CHEAP_CHUNK if test.cheap else 0.02
        )
        self._dearest = 0.0

    def close(self) -> None:
        self.workers.close()
        self.progress.close()
        if self.checkpoint is not None:
            self.checkpoint.close()

    def once(self, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """A stage that asks no queries: computed whole, or found in the checkpoint."""
        self._stage += 1
        if self.checkpoint is None:
            return compute()
        if (state := self.checkpoint.load(self._stage)) is None:
            self.checkpoint.save(self._stage, state := compute())
        return state

    def prelude(self, compute: Callable[[], dict[str, Array]] | None) -> dict[str, Array] | None:
        """Work that narrows the next stage. A stage in the checkpoint keeps the prelude it had."""
        checkpoint, stage = self.checkpoint, self._stage + 1
        if checkpoint is None:
            return compute() if compute else None
        state = checkpoint.load(-stage)
        if state is None and compute and checkpoint.load(stage) is None:
            checkpoint.save(-stage, state := compute())
        return state

    def pass_stages(self, count: int) -> None:
        """Count stages that were done elsewhere, so that later ones keep their numbers."""
        self._stage += count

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
        checkpoint, cursor = self.checkpoint, first_cursor(size)
        if checkpoint is not None and (state := checkpoint.load(self._stage)) is not None:
            cursor = state.pop("cursor")
            skips.wanted[:] = state.pop("wanted")
            tally.state.update(state)
            if cursor[DONE]:
                return
        if not (ceiling := families.ceiling(size)):
            return
        test, workers, total = self.test, self.workers, 0.0
        if self.progress.shown or not test.cheap:
            self.progress.start(title, total := families.queries(size))
            # A stage may end on quick or remembered answers, which say little of the next one's.
            self._query_seconds = max(self._query_seconds, self._dearest)
            self._dearest /= 2
        pending: deque[_Chunk] = deque()
        done = False
        try:
            while pending or not done:
                serial = self._query_seconds < workers.query_seconds
                if pending and self._attend(pending, done or serial, skips, tally):
                    continue
                enough, most = self._chunk_sizes(ceiling, total - cursor[PASSED] if size else None)
                *fields, pair_ids = next_chunk(families[:], skips[:], cursor, enough, most)
                queries, done = Queries(*fields), bool(cursor[DONE])
                if len(pair_ids):
                    test.warn_if_short(size)
                    if not workers.keeps((done or serial) and not pending):
                        future = workers.submit(queries, alpha)
                        pending.append(_Chunk(queries, pair_ids, cursor.copy(), future))
                        continue
                    self._merge(queries, pair_ids, timed(test, queries, alpha), tally)
                if not (done or pending):
                    self._report(cursor, skips, tally)
        finally:
            for chunk in pending:
                chunk.future.cancel()
        self._report(cursor, skips, tally)

    def _chunk_sizes(self, ceiling: int, left: float | None) -> tuple[int, int]:
        """The queries that make the next chunk worth handing over, and the most it may have."""
        limit, pace = min(ceiling + 1, _MOST_QUERIES), self._query_seconds
        enough = min(int(self.workers.chunk_seconds / pace) or 1, limit)
        most = min(int(_LONGEST_SECONDS / pace) or 1, limit)
        if not self.test.cheap and left is not None:
            # Chunks shrink towards the end of a stage, so that no worker waits long for another.
            most = max(enough, min(most, int(left / (8 * self.workers.in_flight))))
        return enough, most

    def _attend(self, pending: deque[_Chunk], drain: bool, skips: Skips, tally: Tally) -> bool:
        """Merge the oldest chunk, or wait for one; False if there is room to start another."""
        running = [chunk.future for chunk in pending if not chunk.future.done()]
        in_flight = self.workers.in_flight
        if pending[0].future.done():
            chunk = pending.popleft()
            self._merge(chunk.queries, chunk.pair_ids, chunk.future.result(), tally)
            if not chunk.cursor_after[DONE]:
                self._report(chunk.cursor_after, skips, tally)
        elif not drain and len(running) < in_flight and len(pending) < 8 * in_flight:
            return False
        else:
            wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
        return True

    def _merge(self, queries: Queries, pair_ids: Ints, found: Timed, tally: Tally) -> None:
        answers, seconds = found
        tally.add(queries, pair_ids, answers)
        if not self.test.cheap or seconds > 2e-4:
            # Remembered answers make a chunk look quick, so the estimate falls by steps.
            self._query_seconds = max(seconds / len(pair_ids), self._query_seconds / 3)
        if not self.test.cheap:
            self._dearest = max(self._dearest, min(seconds / len(pair_ids), 0.1))

    def _report(self, cursor: Ints, skips: Skips, tally: Tally) -> None:
        """Show and save that every query before `cursor` is merged."""
        if self.progress.shown:
            self.progress.update(cursor[PASSED], tally.note())
        if self.checkpoint is not None and (cursor[DONE] or self.checkpoint.due):
            state = {"cursor": cursor, "wanted": skips.wanted, **tally.state}
            self.checkpoint.save(self._stage, state)
