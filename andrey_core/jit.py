"""Numba kernels that cost nothing until they are first called."""

import gc
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from operator import attrgetter
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
_INLINED = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}


@contextmanager
def _uncollected() -> Iterator[None]:
    """Pause the garbage collector, which else takes a tenth of the time of compiling."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _checksum(package: str) -> int:
    """Of all the source of an imported package; a lone module has none."""
    folders = getattr(sys.modules.get(package), "__path__", ())
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files if file.stem.isidentifier()))


class Kernel:
    """A function that Numba compiles when it is first called."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.py_func = function
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        update_wrapper(self, function)

    def source(self) -> Callable[..., Any]:
        """The function to compile."""
        return self.py_func

    @cached_property
    def compiled(self) -> Any:
        import numba

        try:
            dispatcher = numba.njit(cache=True, **self._options)(self.source())
        except RuntimeError:  # Numba found no folder that it may write to.
            dispatcher = numba.njit(**self._options)(self.source())
        else:
            # Numba watches only the kernel's own file, but builds in what that calls from others.
            index, own = dispatcher._cache._cache_file, self.py_func.__module__.partition(".")[0]
            index._source_stamp = index._source_stamp, _checksum("andrey_core"), _checksum(own)
        dispatcher.compile = _uncollected()(dispatcher.compile)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        # Numba asks for this when one kernel calls another.
        return self.compiled._numba_type_

    # A method would put a Python call before each of the kernel's.
    __call__ = property(attrgetter("compiled"))


class _Inlined(Kernel):
    # It is compiled with no way in from Python, which is a third of the work.
    __call__ = property(attrgetter("py_func"))

    @property
    def targetoptions(self) -> dict[str, Any]:
        # Numba looks here for whether to paste the function into its caller.
        return self._options


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL."""
    return cast(Callable[P, R], Kernel(function))


def summing_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that may reorder floating-point sums, so that they vectorize."""
    return cast(Callable[P, R], Kernel(function, fastmath={"reassoc", "contract", "nsz"}))


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` for the inner loop of other kernels. It may not allocate arrays."""
    return cast(Callable[P, R], _Inlined(function, **_INLINED))


def exact_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """An `inline_kernel` whose arithmetic keeps its order, even inside a `summing_kernel`."""
    return cast(Callable[P, R], _Inlined(function, **_INLINED, fastmath=False))


def plain_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that allocates no array. It counts no references, so a call costs half as much."""
    return cast(Callable[P, R], Kernel(function, _nrt=False))


def brief_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that keeps the GIL, because it is over sooner than another thread could wake."""
    return cast(Callable[P, R], Kernel(function, nogil=False))


# Casts for use inside kernels. Numba checks an unsigned index for no wrap-around, and compiles a
# callee again for each literal that is not cast.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint32)
