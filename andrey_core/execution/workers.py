"""What runs chunks of queries, and the threads that do so by default."""

import time
from concurrent.futures import Future
from typing import Protocol

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.threads import submit, usable_threads

Timed = tuple[Answers, float]


class Workers(Protocol):
    """Runs chunks somewhere."""

    chunk_seconds: float
    """The shortest chunk that is worth the cost of handing over."""
    query_seconds: float
    """The quickest query that is worth running beside others."""

    @property
    def in_flight(self) -> int:
        """How many chunks keep it busy."""
        ...

    def keeps(self, alone: bool) -> bool:
        """Whether the caller should run a chunk itself; `alone` says that it is the only one."""
        ...

    def submit(self, queries: Queries, alpha: float | None) -> Future[Timed]:
        """Start a chunk."""
        ...

    def close(self) -> None: ...


def timed(test: CITest, queries: Queries, alpha: float | None) -> Timed:
    start = time.perf_counter()
    return Asker(test).ask(queries, alpha), time.perf_counter() - start


class Threads:
    """The usable threads of this process."""

    chunk_seconds = 0.006
    """A little over Python's switch interval, which a thread may wait for the lock."""

    def __init__(self, test: CITest) -> None:
        self._test = test
        self._count = 1 if test.one_at_a_time else usable_threads()
        self.query_seconds = 0.0 if test.cheap else test._threaded_seconds
        self.in_flight = self._count + (self._count > 1)

    def keeps(self, alone: bool) -> bool:
        # On the calling thread the test may spread one query over the others.
        return alone or self._count == 1

    def submit(self, queries: Queries, alpha: float | None) -> Future[Timed]:
        return submit(timed, self._test, queries, alpha)

    def close(self) -> None:
        """The threads stay, for the next search."""
