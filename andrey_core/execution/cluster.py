"""Chunks of queries on a Dask cluster. Importing this module imports `distributed`."""

import pickle
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker

from andrey_core.citest.protocol import CITest
from andrey_core.citest.queries import Queries
from andrey_core.errors import InputError, PluginError
from andrey_core.execution.workers import Timed, timed
from andrey_core.threads import serial_blas, thread_limit


class Cluster:
    """The workers of a `dask.distributed` client."""

    chunk_seconds, query_seconds = 0.1, 0.0

    def __init__(self, test: CITest, client: Any) -> None:
        if not isinstance(client, Client):
            raise InputError(f"client must be a dask.distributed.Client; got {client!r}.")
        self._client, self._key = client, f"andrey-ci-{uuid.uuid4()}"
        self._test = test
        self._executor = client.get_executor(pure=False)
        self._counted, self._threads = -float("inf"), 1
        # Dask sends a plugin once to each worker, also to those that join or restart later. Were
        # the test a task's input, chunks would queue at the one worker that held it.
        try:
            client.register_plugin(_Parcel(test.name, cloudpickle.dumps(test)), name=self._key)
        except ImportError as error:
            self.close()
            raise _missing(test.name, error) from None

    @property
    def in_flight(self) -> int:
        # Workers of a batch system come and go during a search.
        if time.monotonic() > self._counted + 5:
            self._counted, self._threads = time.monotonic(), sum(self._client.nthreads().values())
        return self._threads + 1 + self._threads // 4

    def keeps(self, alone: bool) -> bool:
        return False

    def submit(self, queries: Queries, alpha: float | None) -> Future[Timed]:
        # Answers are remembered here, as a query that recurs may go to another worker.
        answers, new, keys = self._test.recall(queries, alpha)
        whole: Future[Timed] = Future()

        def finish(part: Future[Timed]) -> None:
            if whole.set_running_or_notify_cancel():
                try:
                    found, seconds = part.result()
                except BaseException as error:
                    whole.set_exception(error)
                else:
                    answers.put(new, found)
                    self._test.remember(keys, answers)
                    whole.set_result((answers, seconds))

        if new.any():
            part = self._executor.submit(_on_worker, self._key, queries.select(new), alpha)
            part.add_done_callback(finish)
        else:
            whole.set_result((answers, 0.0))
        return whole

    def close(self) -> None:
        """Free the test on the workers. A failure to do so must not cost the result."""
        with suppress(Exception):
            self._executor.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._key)


class _Parcel(WorkerPlugin):
    """A test as bytes, opened on first use so that a missing plugin fails a task, not a worker."""

    def __init__(self, test_name: str, payload: bytes) -> None:
        self._test_name, self._payload = test_name, payload

    @cached_property
    def test(self) -> CITest:
        try:
            return pickle.loads(self._payload)
        except (ImportError, AttributeError) as error:
            raise _missing(self._test_name, error) from None


def _missing(test_name: str, error: Exception) -> PluginError:
    return PluginError(
        f"A Dask worker cannot load the test {test_name} ({error}). Install the same versions of "
        "andrey-ci and its plugin on every worker."
    )


def _on_worker(key: str, queries: Queries, alpha: float | None) -> Timed:
    parcel: Any = get_worker().plugins[key]
    with thread_limit(1), serial_blas:
        return timed(parcel.test, queries, alpha)
