"""Runs the queries of one stage after another, in chunks, wherever the workers are."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.data.arrays import Bools, Ints
from andrey_core.execution.execution import Execution
from andrey_core.execution.ledger import Ledger
from andrey_core.execution.workers import Threads, Timed, Workers, timed

_MOST_QUERIES = 1 << 16
"""In a chunk: about 1 MB of arrays, which stays in cache."""
_FIRST_CHEAP_CHUNK = 1 << 13
"""Until a chunk has been timed: a few milliseconds at under a microsecond a query."""
_FIRST_DEAR_SECONDS = 0.02
"""Likewise for other tests; so long that their first chunks hold one set each."""
_LONGEST_SECONDS = 0.5
"""Of a chunk, so that Ctrl-C, the bar and the checkpoint need not wait longer."""


class Stream(Protocol):
    """The queries of one stage, all with `size` conditions, in a fixed order."""

    size: int
    ceiling: int
    """At most how many there are, by a crude but quick bound."""

    @property
    def done(self) -> bool: ...

    @property
    def passed(self) -> int:
        """How much of `total` is behind."""
        ...

    def total(self) -> float: ...

    def take(self, enough: int, most: int) -> tuple[Queries, Ints]:
        """The next queries, up to the set that brings `enough`, and each one's pair's number."""
        ...

    def fork(self) -> "Stream":
        """A copy, for looking ahead."""
        ...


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
    """Has the workers answer a test's queries, and keeps the bar and the checkpoint up to date."""

    def __init__(self, test: CITest, execution: Execution) -> None:
        self._test, self._progress, self._ledger = test, execution.progress, execution.ledger
        self._workers: Workers = Threads(test)
        if execution.client is not None:
            from andrey_core.execution.cluster import Cluster

            self._workers = Cluster(test, execution.client)
        cheap_seconds = self._workers.chunk_seconds / _FIRST_CHEAP_CHUNK
        self._query_seconds = cheap_seconds if test.cheap else _FIRST_DEAR_SECONDS
        self._dearest = 0.0

    def close(self) -> None:
        self._workers.close()

    def sweep(self, title: str, stream: Stream, tally: Tally, alpha: float | None) -> None:
        """Give the tally the answers to a stream. With `alpha`, queries may stop early."""
        if not stream.ceiling:
            return
        # No bound lies above 1, so this asks for p-values, and lets a test estimate them.
        alpha = 1.0 if alpha is None else alpha
        test, workers, total = self._test, self._workers, 0.0
        if self._progress.shown or not test.cheap:
            self._progress.start(title, total := stream.total())
            # A stage may end on quick or remembered answers, which say little of the next one's.
            self._query_seconds = max(self._query_seconds, self._dearest)
            self._dearest /= 2
        ledger, size = self._ledger, stream.size
        earlier = ledger if ledger is not None and ledger.has_answers(size) else None
        if earlier is not None:
            self._replay(earlier, stream, tally, alpha)
        pending: _Pending = deque()
        done = stream.done
        try:
            while pending or not done:
                serial = self._query_seconds < workers.query_seconds
                if pending and self._attend(pending, done or serial, tally):
                    continue
                enough, most = self._chunk_sizes(
                    stream.ceiling, total - stream.passed if size else None
                )
                queries, pair_ids = stream.take(enough, most)
                done = stream.done
                if not len(pair_ids):
                    continue
                Asker(test).warn_if_short(size)
                recalled = None if earlier is None else earlier.recall(queries, alpha)
                asked = queries if recalled is None else queries.select(recalled[1])
                chunk = _Chunk(queries, pair_ids, stream.passed, asked, recalled)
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

    def _replay(self, ledger: Ledger, stream: Stream, tally: Tally, alpha: float | None) -> None:
        """Give the tally the checkpoint's answers, up to the first that it needs and is not there.

        A query without an answer may be one that the answers before it make needless, so those are
        merged first.
        """
        count = 1
        while count and not stream.done:
            look = min(2 * count + 64, _MOST_QUERIES)
            ahead, _ = stream.fork().take(look, look)
            answers, new = ledger.recall(ahead, alpha)
            if count := int(new.argmax()) if new.any() else len(new):
                Asker(self._test).warn_if_short(ahead.sets.shape[1])
                known = Answers(answers.p[:count], answers.status[:count])
                tally.add(*stream.take(count, count), _for_tally(known))
                self._show(stream.passed, tally)

    def _chunk_sizes(self, ceiling: int, left: float | None) -> tuple[int, int]:
        """The queries that make the next chunk worth handing over, and the most it may have."""
        limit, pace = min(ceiling + 1, _MOST_QUERIES), self._query_seconds
        enough = min(int(self._workers.chunk_seconds / pace) or 1, limit)
        most = min(int(_LONGEST_SECONDS / pace) or 1, limit)
        if not self._test.cheap and left is not None:
            # Chunks shrink towards the end of a stage, so that no worker waits long for another.
            most = max(enough, min(most, int(left / (8 * self._workers.in_flight))))
        return enough, most

    def _attend(self, pending: _Pending, drain: bool, tally: Tally) -> bool:
        """Merge the oldest chunk, or wait for one; False if there is room to start another."""
        running = [future for _, future in pending if not future.done()]
        in_flight = self._workers.in_flight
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
            cheap = self._test.cheap
            if self._ledger is not None:
                self._ledger.keep(chunk.asked, answers, seconds if cheap else None)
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
        if self._progress.shown:
            self._progress.update(passed, tally.note())


def _for_tally(answers: Answers) -> Answers:
    """With `ESTIMATE` as `BOUND`, its negative: either is worked out before a result shows it."""
    return Answers(answers.p, np.abs(answers.status))
