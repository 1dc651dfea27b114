"""Numba kernels that cost nothing until they are first called."""

import pickle
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, update_wrapper
from operator import attrgetter
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# Casts for use inside kernels. Numba checks an unsigned index for no wrap-around, and compiles a
# callee again for each literal that is not cast.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint32)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL."""
    return cast(Callable[P, R], _Kernel(function, fastmath=False))


def summing_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that may reorder floating-point sums, so that they vectorize."""
    return cast(Callable[P, R], _Kernel(function, fastmath={"reassoc", "contract", "nsz"}))


def plain_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that allocates no array. It counts no references, so a call costs half as much."""
    return cast(Callable[P, R], _Kernel(function, allocates=False, fastmath=False))


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `plain_kernel` for the inner loop of other kernels, which reorders sums if they do."""
    return cast(Callable[P, R], _Inlined(function, allocates=False))


class _Kernel:
    """A function that Numba compiles when it is first called."""

    def __init__(
        self, function: Callable[..., Any], allocates: bool = True, **options: Any
    ) -> None:
        self.py_func, self.allocates = function, allocates
        self.options = {"nogil": True, "error_model": "numpy", **options}
        update_wrapper(self, function)

    def __getattr__(self, name: str) -> Any:
        # Not a cached property: in Python 3.11 its lock and the compiler's could deadlock.
        if name != "compiled":
            raise AttributeError(name)
        numba = _numba()
        try:
            dispatcher = _with_internals(self)
        except (AttributeError, ImportError):
            # A cache that cannot be checked could run stale code, so there is none.
            dispatcher = numba.njit(**self.options)(self.py_func)
        return vars(self).setdefault(name, dispatcher)  # Of two threads, the first wins.

    # A method would put a Python call before each of the kernel's.
    __call__ = property(attrgetter("compiled"))

    @property
    def _numba_type_(self) -> Any:
        # Only for a plain `njit` function that calls this before `_numba` has been called.
        return _numba().typeof(self.compiled)


class _Inlined(_Kernel):
    # It is compiled with no way in from Python, which is a third of the work.
    __call__ = property(attrgetter("py_func"))


@cache
def _numba() -> Any:
    """Numba, once it knows how one kernel calls another."""
    import numba
    import numba.extending

    numba.extending.typeof_impl.register(_Kernel, lambda own, _: numba.typeof(own.compiled))
    return numba


@cache
def _checksum(package: str) -> int:
    """Of all the source of an imported package; a lone module has none."""
    folders = getattr(sys.modules.get(package), "__path__", ())
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files if file.stem.isidentifier()))


# What follows uses names that Numba does not document. Each is looked up before anything is
# compiled, so one that has moved costs only speed. tests/test_jit.py notices if one has.
def _with_internals(own: _Kernel) -> Any:
    """A dispatcher with a checked cache, which compiles despite `NUMBA_DISABLE_JIT`."""
    numba = _numba()
    options = {**own.options, "no_cfunc_wrapper": True}
    if not own.allocates:
        options["_nrt"] = False
    if isinstance(own, _Inlined):
        options.update(forceinline=True, no_cpython_wrapper=True)
    for name in options:
        getattr(numba.core.cpu.CPUTargetOptions, name)

    @contextmanager
    def enabled() -> Iterator[None]:  # Vectors and wrapping integers have no Python form.
        with numba.core.compiler_lock.global_compiler_lock:
            disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
            try:
                yield
            finally:
                numba.config.DISABLE_JIT = disabled

    with enabled():
        try:
            dispatcher = numba.njit(cache=True, **options)(own.py_func)
        except RuntimeError:  # Numba found no folder that it may write to.
            dispatcher = numba.njit(**options)(own.py_func)
        else:
            package = own.py_func.__module__.partition(".")[0]
            sources = zlib.crc32(b"%d" % _checksum(package), _checksum("andrey_core"))
            _check_entries(dispatcher._cache._cache_file, sources)
    dispatcher.compile = enabled()(dispatcher.compile)
    return dispatcher


def _check_entries(index: Any, sources: int) -> None:
    """Have Numba's cache take an entry that is stale or damaged for a missing one.

    Numba watches only a kernel's own file, but builds in what that calls from others; and damaged
    machine code still unpickles. So each entry has a checksum, of itself and of the `sources`.
    """
    load, save, flush, dump = index.load, index.save, index.flush, index._dump

    def checked_load(key: Any) -> Any:
        try:
            checksum, content = load(key) or (None, b"")
            return pickle.loads(content) if zlib.crc32(content, sources) == checksum else None
        except Exception:  # Unpickling damage may raise anything.
            flush()
            return None

    def checked_save(key: Any, data: Any) -> None:
        content = dump(data)
        save(key, (zlib.crc32(content, sources), content))

    index.load, index.save = checked_load, checked_save
