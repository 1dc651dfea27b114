"""What runs chunks of queries, and the threads that do so by default."""

import time
from concurrent.futures import Future
from typing import Protocol

from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.threads import submit, usable_threads

Timed = tuple[Answers, float]


class Workers(Protocol):
    """Runs chunks somewhere."""

    chunk_seconds: float
    """The shortest chunk that is worth the cost of handing over."""

    @property
    def in_flight(self) -> int:
        """How many chunks keep it busy."""
        ...

    def submit(self, queries: Queries, alpha: float | None, alone: bool) -> Future[Timed]:
        """Start a chunk; `alone` says that no other is running or waiting."""
        ...


def timed(test: CITest, queries: Queries, alpha: float | None) -> Timed:
    start = time.perf_counter()
    return test.ask(queries, alpha), time.perf_counter() - start


class Threads:
    """The usable threads of this process."""

    chunk_seconds = 0.003

    def __init__(self, test: CITest) -> None:
        self._test = test
        self._count = 1 if test.one_at_a_time else usable_threads()
        self.in_flight = self._count + (self._count > 1)

    def submit(self, queries: Queries, alpha: float | None, alone: bool) -> Future[Timed]:
        if self._count > 1 and not alone:
            return submit(timed, self._test, queries, alpha)
        # On the calling thread the test may spread one query over the others.
        future: Future[Timed] = Future()
        future.set_result(timed(self._test, queries, alpha))
        return future
