"""Labels, settings and arrays as JSON values that come back with their types."""

import base64
import math
import zlib
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from andrey_core.arrays import Array
from andrey_core.errors import InputError

_DECODERS: dict[str, Callable[[Any], Any]] = {
    "$tuple": lambda items: tuple(map(decode, items)),
    "$frozenset": lambda items: frozenset(map(decode, items)),
    "$dict": lambda items: {decode(key): decode(value) for key, value in items},
    "$float": float,
    "$decimal": Decimal,
    "$bytes": bytes.fromhex,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
}


def encode(value: Any, *, exact: bool = True) -> Any:
    """`value` as JSON. A type that cannot be kept is refused or, unless `exact`, kept as text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    match value:
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case None | str() | int() | float():
            return value
        case list():
            return [encode(item, exact=exact) for item in value]
        case tuple() | frozenset():
            tag = "$tuple" if isinstance(value, tuple) else "$frozenset"
            return {tag: encode(list(value), exact=exact)}
        case Mapping() if all(isinstance(key, str) and key not in _DECODERS for key in value):
            return {key: encode(item, exact=exact) for key, item in value.items()}
        case Mapping():
            return {"$dict": encode(list(map(list, value.items())), exact=exact)}
        case Decimal():
            return {"$decimal": str(value)}
        case bytes():
            return {"$bytes": value.hex()}
        case date():
            return {"$datetime" if isinstance(value, datetime) else "$date": value.isoformat()}
    if exact:
        raise InputError(
            f"The label {value!r} is a {type(value).__name__}, which cannot be saved. Use text, "
            "numbers, dates or tuples of them."
        )
    return repr(value)


def decode(value: Any) -> Any:
    """The inverse of `encode`."""
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (tag := next(iter(value))) in _DECODERS:
        return _DECODERS[tag](value[tag])
    return {key: decode(item) for key, item in value.items()}


def pack(array: Array, dtype: str) -> dict[str, Any]:
    """An array as compressed bytes; a million pairs as JSON numbers would take seconds."""
    data = zlib.compress(np.ascontiguousarray(array, dtype).tobytes(), 1)
    return {"shape": list(array.shape), "dtype": dtype, "zlib": base64.b64encode(data).decode()}


def unpack(packed: Mapping[str, Any], dtype: str, shape: tuple[int, ...] | None = None) -> Array:
    """The inverse of `pack`, for an array that must have this type and, if given, this shape."""
    data = zlib.decompress(base64.b64decode(packed["zlib"], validate=True))
    array = np.frombuffer(data, dtype).reshape(packed["shape"] if shape is None else shape)
    return array.astype(array.dtype.newbyteorder("="))
