"""Chunks of queries on threads or on a Dask cluster."""

import pickle
import time
from concurrent.futures import Future
from typing import Any, Protocol

from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Answers, Queries
from andrey_core.errors import InputError, PluginError
from andrey_core.threads import serial_blas, submit, thread_limit, usable_threads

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


def _timed(test: CITest, queries: Queries, alpha: float | None) -> Timed:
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
            return submit(_timed, self._test, queries, alpha)
        # On the calling thread the test may spread one query over the others.
        future: Future[Timed] = Future()
        future.set_result(_timed(self._test, queries, alpha))
        return future


class Cluster:
    """The workers of a `dask.distributed` client."""

    chunk_seconds = 0.15

    def __init__(self, test: CITest, client: Any) -> None:
        if not hasattr(client, "get_executor"):
            raise InputError(f"client must be a dask.distributed.Client; got {client!r}.")
        import cloudpickle

        # A task, unlike scattered data, is made again if every worker that held it is lost.
        self._test = client.submit(_Parcel, test.name, cloudpickle.dumps(test), pure=False)
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._counted, self._threads = -float("inf"), 1

    @property
    def in_flight(self) -> int:
        # Workers of a batch system come and go during a search.
        if time.monotonic() > self._counted + 5:
            self._counted, self._threads = time.monotonic(), sum(self._client.nthreads().values())
        return 2 * max(1, self._threads)

    def submit(self, queries: Queries, alpha: float | None, alone: bool) -> Future[Timed]:
        return self._executor.submit(_on_worker, self._test, queries, alpha)


class _Parcel:
    """A test that travels between workers as bytes and is opened where it is first used."""

    def __init__(self, name: str, payload: bytes) -> None:
        self._name, self._payload = name, payload
        self._test: CITest | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._name, self._payload)

    def open(self) -> CITest:
        if self._test is None:
            try:
                self._test = pickle.loads(self._payload)
            except (ImportError, AttributeError) as error:
                raise PluginError(
                    f"A Dask worker cannot load the test {self._name} ({error}). Install the "
                    "same versions of andrey-ci and its plugin on every worker."
                ) from None
        return self._test


def _on_worker(parcel: _Parcel, queries: Queries, alpha: float | None) -> Timed:
    with thread_limit(1), serial_blas:
        return _timed(parcel.open(), queries, alpha)
