"""Names for the array types in signatures, and the way between NumPy and CuPy."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from andrey_core.jit import plain_kernel, signed

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


# Against `np.empty`, this saves 11% of PC with a nonlinear test on 20 columns x 5,000 rows.
def aligned(shape: tuple[int, ...], dtype: Any = np.float64, xp: Any = np) -> Any:
    """An empty array that starts on a cache line, so that vector loads do not straddle two."""
    if xp is not np:
        return xp.empty(shape, dtype)
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, _to_cache_line(raw))


@plain_kernel
def _to_cache_line(raw: Array) -> int:
    return -signed(raw.ctypes.data) % 64


def is_host(array: Any) -> bool:
    """Whether `array` is NumPy's own, so that a Numba kernel can take it."""
    return type(array) is np.ndarray


def namespace(array: Any) -> Any:
    """NumPy or CuPy, whichever `array` belongs to."""
    return np if is_host(array) else sys.modules["cupy"]


def on_host(array: Any) -> Any:
    """`array` as a NumPy array."""
    return array if is_host(array) else array.get()
