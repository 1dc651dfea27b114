"""A cache bounded in bytes, shared by threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, Protocol, TypeVar


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


V = TypeVar("V", bound=_Sized)
_ENTRY_BYTES = 256
"""About what a key and an array's header take, so that tiny values count too."""


class ByteCache(Generic[V]):
    """Keeps values that have `nbytes`, dropping the least recently used. It pickles empty."""

    def __init__(self, limit: int = 256 << 20) -> None:
        self._limit = limit
        self._used = 0
        self._values: OrderedDict[Hashable, V] = OrderedDict()
        self._making: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._limit,)

    def find(self, key: Hashable) -> V | None:
        """The value kept under `key`, if any."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def keep(self, key: Hashable, value: V) -> None:
        """Keep `value`, unless it alone passes the limit."""
        with self._lock:
            if key in self._values or value.nbytes > self._limit:
                return
            self._values[key] = value
            self._used += value.nbytes + _ENTRY_BYTES
            while self._used > self._limit:
                self._used -= self._values.popitem(last=False)[1].nbytes + _ENTRY_BYTES

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        """The value under `key`, made if absent. Threads that want one key make it once."""
        if (value := self.find(key)) is not None:
            return value
        with self._making.setdefault(key, threading.Lock()):
            try:
                if (value := self.find(key)) is None:
                    value = make()
                    self.keep(key, value)
                return value
            finally:
                self._making.pop(key, None)
