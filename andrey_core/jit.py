"""Numba kernels that cost nothing until they are first called."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")


class Kernel:
    """A function that Numba compiles when it is first called."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.py_func = function
        self._options = {"nogil": True, "error_model": "numpy", **options}
        update_wrapper(self, function)

    def source(self) -> Callable[..., Any]:
        """The function to compile."""
        return self.py_func

    @cached_property
    def compiled(self) -> Any:
        import numba

        try:
            return numba.njit(cache=True, **self._options)(self.source())
        except RuntimeError:  # Numba found no folder that it may write to.
            return numba.njit(**self._options)(self.source())

    @property
    def _numba_type_(self) -> Any:
        # Numba asks for this when one kernel calls another.
        return self.compiled._numba_type_

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*args)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL."""
    return cast(Callable[P, R], Kernel(function))


def summing_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that may reorder floating-point sums, so that they vectorize."""
    return cast(Callable[P, R], Kernel(function, fastmath={"reassoc", "contract", "nsz"}))


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` for the inner loop of other kernels. It may not allocate arrays."""
    return cast(Callable[P, R], Kernel(function, forceinline=True, _nrt=False))


def brief_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that keeps the GIL, because it is over sooner than another thread could wake."""
    return cast(Callable[P, R], Kernel(function, nogil=False))


# Casts for use inside kernels. Numba checks an unsigned index for no wrap-around, and compiles a
# callee again for each literal that is not cast.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint32)
