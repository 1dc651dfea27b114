"""Numba kernels that cost nothing until they are first called."""

import gc
import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, update_wrapper
from importlib import import_module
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


@contextmanager
def _compiling() -> Iterator[None]:
    """Compile despite `NUMBA_DISABLE_JIT`: vectors and wrapping integers have no Python form."""
    # Two threads that began at a submodule would meet it half imported.
    numba: Any = import_module("numba")
    with numba.core.compiler_lock.global_compiler_lock:
        settings = vars(numba.config)
        disabled, settings["DISABLE_JIT"] = settings["DISABLE_JIT"], 0
        try:
            yield
        finally:
            settings["DISABLE_JIT"] = disabled


def _forgive_damage(index: Any) -> None:
    """Have Numba's cache take a damaged file for a missing one, and so write it again."""
    load_index, load, save = index._load_index, index.load, index.save

    def checked_index() -> Any:
        try:
            return dict(load_index())
        except Exception:  # Unpickling damage may raise anything.
            return {}

    # Machine code that is damaged still unpickles, so it is stored with a checksum.
    def checked_load(key: Any) -> Any:
        try:
            checksum, content = load(key)
            return pickle.loads(content) if zlib.crc32(content) == checksum else None
        except Exception:
            return None

    def checked_save(key: Any, data: Any) -> None:
        content = index._dump(data)
        save(key, (zlib.crc32(content), content))

    index._load_index, index.load, index.save = checked_index, checked_load, checked_save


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

    def __getattr__(self, name: str) -> Any:
        # Not a cached property: in Python 3.11 its lock and the compiler's could deadlock.
        if name != "compiled":
            raise AttributeError(name)
        with _compiling():
            if name not in vars(self):
                self.compiled = self._dispatcher()
        return vars(self)[name]

    def _dispatcher(self) -> Any:
        import numba

        try:
            dispatcher = numba.njit(cache=True, **self._options)(self.source())
        except RuntimeError:  # Numba found no folder that it may write to.
            dispatcher = numba.njit(**self._options)(self.source())
        else:
            # Numba watches only the kernel's own file, but builds in what that calls from others.
            index, own = dispatcher._cache._cache_file, self.py_func.__module__.partition(".")[0]
            index._source_stamp = index._source_stamp, _checksum("andrey_core"), _checksum(own)
            _forgive_damage(index)
        dispatcher.compile = _compiling()(_uncollected()(dispatcher.compile))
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
