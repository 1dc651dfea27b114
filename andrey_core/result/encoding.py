"""Labels, settings and arrays as JSON values that come back with their types."""

import base64
import json
import math
import reprlib
import zlib
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from andrey_core.data.arrays import Array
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
    "$datetime64": np.datetime64,
}
# Far more than any label or setting needs, and far less than Python can recurse through.
_DEEPEST = 64
_SHORT = reprlib.Repr()
_SHORT.maxother = 80


def require_storable(labels: Iterable[Any]) -> None:
    """Refuse a label that would not come back from a file as the same key."""
    for label in labels:
        try:
            stored = json.loads(json.dumps(encode(label)))
            require_shallow(stored, _DEEPEST // 2)  # The rest is for what holds it.
            same = decode(stored) in {label}
        except (TypeError, ValueError, RecursionError):
            same = False
        if not same:
            raise InputError(
                f"The label {_SHORT.repr(label)} (a {type(label).__name__}) cannot be saved, "
                "because it would not load as the same label. Use text, numbers other than NaN, "
                "dates and times down to microseconds, or tuples of them."
            )


def require_shallow(value: Any, deepest: int = _DEEPEST) -> None:
    """Refuse JSON that is nested too deep to walk."""
    level = [value]
    for _ in range(deepest):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [
            item
            for group in groups
            if not isinstance(group, str | int | float | None)
            for item in group
        ]
    if level:
        raise ValueError(f"it is nested more than {deepest} deep")


def encode(value: Any) -> Any:
    """`value` as JSON. A type that cannot be kept is kept as text."""
    if isinstance(value, np.datetime64):
        return {"$datetime64": str(value)}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    match value:
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case None | str() | int() | float():
            return value
        case list():
            return [encode(item) for item in value]
        case tuple() | frozenset():
            tag = "$tuple" if isinstance(value, tuple) else "$frozenset"
            return {tag: encode(list(value))}
        case Mapping() if all(isinstance(key, str) and key not in _DECODERS for key in value):
            return {key: encode(item) for key, item in value.items()}
        case Mapping():
            return {"$dict": encode(list(map(list, value.items())))}
        case Decimal():
            return {"$decimal": str(value)}
        case bytes():
            return {"$bytes": value.hex()}
        case date():
            return {"$datetime" if isinstance(value, datetime) else "$date": value.isoformat()}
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
