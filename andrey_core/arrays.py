"""Names for the array types in signatures, and the way between NumPy and CuPy."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def is_host(array: Any) -> bool:
    """Whether `array` is NumPy's own, so that a Numba kernel can take it."""
    return type(array) is np.ndarray


def namespace(array: Any) -> Any:
    """NumPy or CuPy, whichever `array` belongs to."""
    return np if is_host(array) else sys.modules["cupy"]


def on_host(array: Any) -> Any:
    """`array` as a NumPy array."""
    return array if is_host(array) else array.get()
