"""Numba kernels that cost nothing until they are first called."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class _Kernel:
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.py_func = function
        self._options = {"nogil": True, "error_model": "numpy", **options}
        update_wrapper(self, function)

    @cached_property
    def _compiled(self) -> Any:
        import numba

        try:
            return numba.njit(cache=True, **self._options)(self.py_func)
        except RuntimeError:  # Numba found no folder that it may write to.
            return numba.njit(**self._options)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        # Numba asks for this when one kernel calls another.
        return self._compiled._numba_type_

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(*args, **kwargs)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk and release the GIL."""
    return _Kernel(function)


def summing_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that may reorder floating-point sums, so that they vectorize."""
    return _Kernel(function, fastmath={"reassoc", "contract", "nsz"})


def inline_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` for the inner loop of other kernels. It may not allocate arrays."""
    return _Kernel(function, forceinline=True, _nrt=False)
