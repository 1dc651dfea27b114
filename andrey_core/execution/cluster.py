"""Work on a Dask cluster. Importing this module imports `distributed`.

Everything is a task, which Dask frees when its client goes, however that ends. Tasks are
functions of the standard library over bytes, so the scheduler needs none of our code.
"""

import operator
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Queries
from andrey_core.errors import AndreyError, InputError, PluginError
from andrey_core.execution.workers import Timed, timed
from andrey_core.threads import serial_blas, thread_limit

_ROLL_CALL_SECONDS = 5
"""Workers of a batch system come and go during a search."""


class Remote:
    """Calls of one function, which each worker gets once. `name` is what messages call it."""

    def __init__(self, client: Any, function: Callable[..., Any], name: str) -> None:
        if not isinstance(client, Client):
            raise InputError(f"client must be a dask.distributed.Client; got {client!r}.")
        self._client, self._name = client, name
        self._threads: dict[str, int] = {}
        self._called = -float("inf")
        self._parcels: dict[str | None, Any] = {}
        self._running: dict[Future[Any], str | None] = {}
        sealed = pickle.dumps(_Parcel(cloudpickle.dumps(function)))
        # Scattered data would die with its worker, so it goes in the graph, and is sent only once.
        unwarned = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
        with self._reaching(), unwarned:
            self._executor = client.get_executor(pure=False)
            self._sealed = client.submit(bytes, sealed, pure=False)

    def threads(self) -> int:
        """How many the workers have. Call it while waiting: it notices a lost scheduler."""
        with self._reaching():
            if time.monotonic() > self._called + _ROLL_CALL_SECONDS:
                self._threads, self._called = self._client.nthreads(), time.monotonic()
                self._parcels = {w: p for w, p in self._parcels.items() if w in self._threads}
        return sum(self._threads.values())

    def submit(self, *args: Any) -> Future[Any]:
        """Start a call on the worker with the least to do."""
        self.threads()
        self._running = {call: w for call, w in self._running.items() if not call.done()}
        load = Counter(self._running.values())
        worker = min(self._threads, key=lambda w: (load[w] + 1) / self._threads[w], default=None)
        with self._reaching():
            # A task goes where its input is. With one parcel, all would queue at one worker.
            if worker not in self._parcels:
                place = {"workers": [worker], "allow_other_workers": True} if worker else {}
                parcel = self._client.submit(pickle.loads, self._sealed, pure=False, **place)
                self._parcels[worker] = parcel
            call = self._executor.submit(operator.call, self._parcels[worker], pickle.dumps(args))
        self._running[call] = worker
        return call

    def result(self, call: Future[Any]) -> Any:
        """What a finished call returned."""
        try:
            return pickle.loads(call.result())
        except ImportError as error:
            raise PluginError(
                f"A Dask worker cannot load {self._name} ({error}). Install the same versions of "
                "andrey-ci and its plugin on every worker."
            ) from None
        except KilledWorker:
            raise AndreyError(
                f"Dask's workers died again and again while running {self._name}. Their logs say "
                "why; often they need more memory."
            ) from None
        except CancelledError:
            raise _lost() from None

    def close(self) -> None:
        """Free the function on the workers. A failure to do so must not cost the result."""
        with suppress(Exception):
            if self._client.status == "running":
                self._client.cancel([self._sealed])  # And with it all that depends on it.

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        if self._client.status != "running":
            raise _lost()
        try:
            yield
        except Exception as error:
            gone = isinstance(error, (OSError, CancelledError)) or self._client.status != "running"
            raise _lost() if gone else error from None


def _lost() -> AndreyError:
    return AndreyError(
        "The Dask scheduler has stopped, or the client's connection to it was closed. Connect "
        "again and repeat the call; a search with a checkpoint goes on where it was."
    )


class _Parcel:
    """A function as bytes, opened on first use and kept, with its caches, as a worker's data."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._payload,)

    def __sizeof__(self) -> int:
        return len(self._payload)  # Dask weighs this before it moves a task to an idle worker.

    @cached_property
    def _function(self) -> Callable[..., Any]:
        try:
            return pickle.loads(self._payload)
        except AttributeError as error:  # The worker has another version of a module.
            raise ImportError(error) from None

    def __call__(self, args: bytes) -> bytes:
        return cloudpickle.dumps(self._function(*pickle.loads(args)))


class Cluster:
    """Chunks of queries on the workers of a `dask.distributed` client."""

    chunk_seconds, query_seconds = 0.1, 0.0

    def __init__(self, test: CITest, client: Any) -> None:
        self._asker = Asker(test)
        self._remote = Remote(client, partial(_on_worker, test), f"the test {test.name}")

    @property
    def in_flight(self) -> int:
        threads = self._remote.threads()
        return threads + 1 + threads // 4

    def keeps(self, alone: bool) -> bool:
        return False

    def submit(self, queries: Queries, alpha: float | None) -> Future[Timed]:
        # Answers are remembered here, as a query that recurs may go to another worker.
        answers, new, keys = self._asker.recall(queries, alpha)
        whole: Future[Timed] = Future()

        def finish(part: Future[Any]) -> None:
            if whole.set_running_or_notify_cancel():
                try:
                    found, seconds = self._remote.result(part)
                except BaseException as error:
                    whole.set_exception(error)
                else:
                    answers.put(new, found)
                    self._asker.remember(keys, answers)
                    whole.set_result((answers, seconds))

        if new.any():
            self._remote.submit(queries.select(new), alpha).add_done_callback(finish)
        else:
            whole.set_result((answers, 0.0))
        return whole

    def close(self) -> None:
        self._remote.close()


def _on_worker(test: CITest, queries: Queries, alpha: float | None) -> Timed:
    with thread_limit(1), serial_blas:
        return timed(test, queries, alpha)
