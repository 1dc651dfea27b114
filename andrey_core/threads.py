"""The threads that searches and kernels share, and how they are told to stop."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)
_outermost: ContextVar["thread_limit | None"] = ContextVar("outermost", default=None)


def usable_threads() -> int:
    """How many threads the calling code may use: one inside a worker, else all usable cores."""
    if (allowed := _allowed.get()) is not None:
        return allowed
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stop_if_interrupted() -> None:
    """End a worker whose caller has left. Call it between the steps of slow work."""
    if (block := _outermost.get()) is not None and block.ended:
        raise CancelledError


class thread_limit:
    """Allow `count` threads within the block, and stop those still working when it ends."""

    def __init__(self, count: int) -> None:
        self._count, self.ended = count, False

    def __enter__(self) -> None:
        self._tokens = _allowed.set(self._count), _outermost.set(_outermost.get() or self)

    def __exit__(self, *error: object) -> None:
        self.ended = True
        _allowed.reset(self._tokens[0])
        _outermost.reset(self._tokens[1])


class _SerialBlas:
    """Holds BLAS to one thread while any caller, on any thread, is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limiter = _blas().limit(limits=1)
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limiter.restore_original_limits()


serial_blas = _SerialBlas()


@cache
def _blas() -> Any:
    # SciPy carries a BLAS of its own, which the controller sees only once it is loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits a pool but not its threads.
    return ThreadPoolExecutor(count, thread_name_prefix="andrey-ci")


def _work(function: Callable[..., R], *args: Any) -> R:
    _allowed.set(1)
    stop_if_interrupted()
    return function(*args)


def submit(function: Callable[..., R], *args: Any) -> Future[R]:
    """Start `function` on one of the usable threads."""
    return _pool(usable_threads(), os.getpid()).submit(copy_context().run, _work, function, *args)


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item, on the usable threads. Inside a worker it is a plain loop."""
    if len(items) == 1:
        stop_if_interrupted()
        return [function(items[0])]
    count = min(usable_threads(), len(items))
    results: dict[int, R] = {}
    turns = itertools.count()

    def take_turns() -> None:
        while (i := next(turns)) < len(items):
            stop_if_interrupted()
            results[i] = function(items[i])

    if count < 2:
        take_turns()
    else:
        # The caller works too, so nothing waits for a thread to wake unless that thread has begun.
        with thread_limit(usable_threads()), serial_blas:
            helpers = [submit(take_turns) for _ in range(count - 1)]
            copy_context().run(_work, take_turns)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return [results[i] for i in range(len(items))]


def spans(length: int, most: int) -> list[slice]:
    """Cut `range(length)` into equal slices of at most `most` items."""
    if length <= most:
        return [slice(0, length)]
    count = max(1, -(-length // max(1, most)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
