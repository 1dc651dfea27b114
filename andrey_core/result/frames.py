"""Columns as a data frame of whichever library the user has."""

from importlib.util import find_spec
from typing import Any

from andrey_core.errors import InputError, require_choice

_BACKENDS = ("pandas", "polars", "pyarrow")


def data_frame(columns: dict[str, list[Any]], backend: str | None) -> Any:
    """A frame of `backend`, or else of the first of pandas, Polars and PyArrow installed."""
    import narwhals as nw

    if backend is not None:
        require_choice("backend", backend, _BACKENDS)
    wanted = _BACKENDS if backend is None else (backend,)
    chosen: Any = next(filter(find_spec, wanted), None)
    if chosen is None:
        raise InputError(f"to_frame needs {' or '.join(wanted)}: run `pip install {wanted[0]}`.")
    if chosen != "pandas":
        # Only pandas holds labels of several types in one column.
        columns = {
            name: list(map(str, cells)) if len({*map(type, cells)} - {type(None)}) > 1 else cells
            for name, cells in columns.items()
        }
    return nw.from_dict(columns, backend=chosen).to_native()
