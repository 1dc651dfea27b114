"""Runs the queries of one stage after another, in chunks, wherever the workers are."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple, Protocol

import numpy as np

from andrey_core.citest.contract import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.execution.ledger import Ledger
from andrey_core.execution.progress import Progress
from andrey_core.execution.workers import Timed, Workers, timed
from andrey_core.search.skeleton.candidate_sets import Families
from andrey_core.search.skeleton.subsets import DONE, PASSED, Skips, first_cursor, next_chunk

_MOST_QUERIES = 1 << 16
_FIRST_CHEAP_CHUNK = 1 << 13
_LONGEST_SECONDS = 0.5


class Tally(Protocol):
    """What a stage keeps of its answers. It gets them in the order of the queries."""

    def add(self, queries: Queries, pair_ids: Ints, answers: Answers) -> None: ...

    def note(self) -> str:
        """A few words for the progress bar."""
        ...


class _Chunk(NamedTuple):
    queries: Queries
    pair_ids: Ints
    passed: int
    """How much of the stage is behind once it is merged."""
    asked: Queries
    """Those of `queries` that the checkpoint does not answer."""
    recalled: tuple[Answers, Bools] | None
    """The checkpoint's answers, and where those to `asked` go among them."""


_Pending = deque[tuple[_Chunk, Future[Timed]]]


class Runner:
    """The test, the workers, the progress bar and the checkpoint of one search."""

    def __init__(self, test: CITest, progress: Progress, workers: Workers) -> None:
        self.test, self.progress, self.workers = test, progress, workers
        self.ledger: Ledger | None = None
        self._query_seconds = (
            self.workers.chunk_seconds / _FIRST_CHEAP_CHUNK if test.cheap else 0.02
        )
        self._dearest = 0.0

    def close(self) -> None:
        self.workers.close()
        self.progress.close()
        if self.ledger is not None:
            self.ledger.close()

    def once(self, compute: Callable[[], dict[str, Array]], *inputs: Any) -> dict[str, Array]:
        """Work that is computed whole, or found in the checkpoint.

        `inputs` are all that it depends on beyond the data, the test and the search's settings.
        """
        return compute() if self.ledger is None else self.ledger.whole(compute, *inputs)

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
        if not (ceiling := families.ceiling(size)):
            return
        # No bound lies above 1, so this asks for p-values, and lets a test estimate them.
        alpha = 1.0 if alpha is None else alpha
        test, workers, total = self.test, self.workers, 0.0
        if self.progress.shown or not test.cheap:
            self.progress.start(title, total := families.queries(size))
            # A stage may end on quick or remembered answers, which say little of the next one's.
            self._query_seconds = max(self._query_seconds, self._dearest)
            self._dearest /= 2
        cursor, ledger = first_cursor(size), self.ledger
        earlier = ledger if ledger is not None and ledger.has_answers(size) else None
        if earlier is not None:
            self._replay(earlier, families, skips, cursor, tally, alpha)
        pending: _Pending = deque()
        done = bool(cursor[DONE])
        try:
            while pending or not done:
                serial = self._query_seconds < workers.query_seconds
                if pending and self._attend(pending, done or serial, tally):
                    continue
                enough, most = self._chunk_sizes(ceiling, total - cursor[PASSED] if size else None)
                queries, pair_ids = _take(families, skips, cursor, enough, most)
                done = bool(cursor[DONE])
                if not len(pair_ids):
                    continue
                test.warn_if_short(size)
                recalled = None if earlier is None else earlier.recall(queries, alpha)
                asked = queries if recalled is None else queries.select(recalled[1])
                chunk = _Chunk(queries, pair_ids, int(cursor[PASSED]), asked, recalled)
                if not len(asked):
                    pending.append((chunk, Future()))
                    pending[-1][1].set_result((Answers.blank(0), 0.0))
                elif workers.keeps((done or serial) and not pending):
                    self._merge(chunk, timed(test, asked, alpha), tally)
                else:
                    pending.append((chunk, workers.submit(asked, alpha)))
        finally:
            for _, future in pending:
                future.cancel()
        if ledger is not None:
            ledger.save()

    def _replay(
        self,
        ledger: Ledger,
        families: Families,
        skips: Skips,
        cursor: Ints,
        tally: Tally,
        alpha: float | None,
    ) -> None:
        """Give the tally the checkpoint's answers, up to the first that it needs and is not there.

        A query without an answer may be one that the answers before it make needless, so those are
        merged first.
        """
        count = 1
        while count and not cursor[DONE]:
            look = min(2 * count + 64, _MOST_QUERIES)
            ahead, _ = _take(families, skips, cursor.copy(), look, look)
            answers, new = ledger.recall(ahead, alpha)
            if count := int(new.argmax()) if new.any() else len(new):
                self.test.warn_if_short(ahead.sets.shape[1])
                known = Answers(answers.p[:count], answers.status[:count])
                tally.add(*_take(families, skips, cursor, count, count), _for_tally(known))
                self._show(int(cursor[PASSED]), tally)

    def _chunk_sizes(self, ceiling: int, left: float | None) -> tuple[int, int]:
        """The queries that make the next chunk worth handing over, and the most it may have."""
        limit, pace = min(ceiling + 1, _MOST_QUERIES), self._query_seconds
        enough = min(int(self.workers.chunk_seconds / pace) or 1, limit)
        most = min(int(_LONGEST_SECONDS / pace) or 1, limit)
        if not self.test.cheap and left is not None:
            # Chunks shrink towards the end of a stage, so that no worker waits long for another.
            most = max(enough, min(most, int(left / (8 * self.workers.in_flight))))
        return enough, most

    def _attend(self, pending: _Pending, drain: bool, tally: Tally) -> bool:
        """Merge the oldest chunk, or wait for one; False if there is room to start another."""
        running = [future for _, future in pending if not future.done()]
        in_flight = self.workers.in_flight
        if pending[0][1].done():
            chunk, future = pending.popleft()
            self._merge(chunk, future.result(), tally)
        elif not drain and len(running) < in_flight and len(pending) < 8 * in_flight:
            return False
        else:
            wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
        return True

    def _merge(self, chunk: _Chunk, found: Timed, tally: Tally) -> None:
        answers, seconds = found
        if count := len(chunk.asked):
            cheap = self.test.cheap
            if self.ledger is not None:
                self.ledger.keep(chunk.asked, answers, seconds if cheap else None)
            if not cheap or seconds > 2e-4:
                # Remembered answers make a chunk look quick, so the estimate falls by steps.
                self._query_seconds = max(seconds / count, self._query_seconds / 3)
            if not cheap:
                self._dearest = max(self._dearest, min(seconds / count, 0.1))
        if chunk.recalled is not None:
            chunk.recalled[0].put(chunk.recalled[1], answers)
            answers = chunk.recalled[0]
        tally.add(chunk.queries, chunk.pair_ids, _for_tally(answers))
        self._show(chunk.passed, tally)

    def _show(self, passed: int, tally: Tally) -> None:
        if self.progress.shown:
            self.progress.update(passed, tally.note())


def _for_tally(answers: Answers) -> Answers:
    """With `ESTIMATE` as `BOUND`, its negative: either is worked out before a result shows it."""
    return Answers(answers.p, np.abs(answers.status))


def _take(
    families: Families, skips: Skips, cursor: Ints, enough: int, most: int
) -> tuple[Queries, Ints]:
    *fields, pair_ids = next_chunk(families[:], skips[:], cursor, enough, most)
    return Queries(*fields), pair_ids
