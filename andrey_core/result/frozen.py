"""Mappings and arrays that cannot be changed, and that stay so when pickled."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np

from andrey_core.data.arrays import Array

K = TypeVar("K")
V = TypeVar("V")


class FrozenDict(dict[K, V]):
    """A dict, so that `json` takes it. A `MappingProxyType` would not pickle."""

    __slots__ = ()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A result cannot be changed. Use dict(...) for a copy that can.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def frozen_dict(mapping: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """A copy of `mapping`, whose values are already immutable."""
    return FrozenDict(mapping)


def frozen_setting(value: Any) -> Any:
    """A copy of `value` that shares no mapping, list or array with it."""
    if isinstance(value, Mapping):
        return FrozenDict({key: frozen_setting(item) for key, item in value.items()})
    if isinstance(value, np.ndarray):
        return frozen_setting(value.tolist())
    if isinstance(value, list) or type(value) is tuple:
        return tuple(map(frozen_setting, value))
    return value


def read_only(array: Array) -> Array:
    """`array` itself, locked. A copy would double the memory of a wide search."""
    array.flags.writeable = False
    return array
