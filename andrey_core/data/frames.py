"""Arrays and data frames, taken apart into labelled columns."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from andrey_core.data.arrays import Array, Floats
from andrey_core.data.cells import Column, is_gap, read_column
from andrey_core.errors import InputError, listing
from andrey_core.threads import spans, thread_map

Columns = tuple[tuple[Hashable, ...], Floats, dict[int, tuple[Hashable, ...]]]
"""Labels; `values[column, row]` with NaN for a gap; and the categories that coded columns index."""
_IN_CACHE = 1 << 15
"""Cells, or 256 kB, which a second cache level holds."""


def split_columns(data: Any) -> Columns:
    """Copy `data` into columns. Text and categories become codes."""
    if isinstance(data, (np.ndarray, list, tuple)):
        return _from_array(data)
    if isinstance(data, Mapping):
        labels = checked_labels(data)
        return _join(labels, list(map(read_column, labels, _aligned(labels, [*data.values()]))))
    return _from_frame(data)


def _aligned(names: Iterable[Hashable], parts: list[Any]) -> list[Any]:
    """The parts, with pandas Series among them matched by index and not by position."""
    if not (pandas := sys.modules.get("pandas")):
        return parts
    indexes = [part.index for part in parts if isinstance(part, pandas.Series)]
    if all(index.equals(indexes[0]) for index in indexes):
        return parts
    for name, part in zip(names, parts):
        if not isinstance(part, pandas.Series) or not part.index.is_unique:
            fault = "repeats in its index" if isinstance(part, pandas.Series) else "no index"
            raise InputError(
                f"The Series have different indexes, and {name!r} has {fault}, so they cannot "
                "be matched. Give them one index, or pass arrays to match by position."
            )
    every = indexes[0].append(indexes[1:]).unique()
    return [part.reindex(every) for part in parts]


def _from_array(data: Any) -> Columns:
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return split_columns({name: data[name] for name in data.dtype.names})
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()  # Masked cells become None.
    elif not isinstance(data, np.ndarray) and not set(map(type, data)) <= {list, tuple}:
        rows = _aligned(range(len(data)), list(data))
        data = [row.tolist() if np.ma.is_masked(row) else row for row in rows]
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("The rows of the data differ in length.") from None
    if array.dtype.names and array.ndim == 1:
        return _from_array(array)
    if array.ndim != 2:
        raise InputError(f"The data must be 2-D, one row per sample; got shape {array.shape}.")
    labels = tuple(range(array.shape[1]))
    if array.dtype.kind in "biuf":
        return labels, _transposed(array), {}
    cells = np.asarray(data, dtype=object)
    return _join(labels, [read_column(label, cells[:, label]) for label in labels])


# Against NumPy's copy, this saves 22% of PC with Fisher-Z on 64 columns x 500,000 rows.
def _transposed(array: Array) -> Floats:
    if array.size <= _IN_CACHE or array.flags.f_contiguous:
        return np.array(array.T, np.float64, order="C")
    values = np.empty(array.shape[::-1])
    # A block of rows stays in cache while it is spread over the columns.
    step = max(256, _IN_CACHE // array.shape[1])

    def copy(part: slice) -> None:
        for start in range(part.start, part.stop, step):
            block = slice(start, min(start + step, part.stop))
            values[:, block] = array[block].T

    thread_map(copy, spans(len(array), 32 * step))
    return values


def _from_frame(data: Any) -> Columns:
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):
        labels = checked_labels(data.columns.tolist())
        # narwhals would take ten microseconds over the type of each column.
        kinds = set(data.dtypes.tolist())
        if labels and all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
            return labels, _transposed(data.to_numpy()), {}
    elif not nw.dependencies.is_polars_lazyframe(data):  # It warns if asked, and has no repeats.
        checked_labels(getattr(data, "column_names", None) or getattr(data, "columns", ()))
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"The data must be a 2-D array or a data frame; got {type(data).__name__}. "
            "Read a file into a data frame first."
        )
    labels = checked_labels(frame.columns)
    if labels and all(dtype.is_numeric() for dtype in frame.schema.values()):
        array = frame.to_numpy()
        if array.dtype.kind in "iuf":
            return labels, _transposed(array), {}
    columns = (series.to_native() for series in frame.iter_columns())
    return _join(labels, list(map(read_column, labels, columns)))


def checked_labels(names: Iterable[Any]) -> tuple[Hashable, ...]:
    """The names as distinct labels of plain Python types."""
    labels = tuple([name if type(name) in (str, int) else _plain(name) for name in names])
    if len(set(labels)) < len(labels):
        repeated = [name for name, count in Counter(labels).items() if count > 1]
        raise InputError(f"More than one column is named {listing(repeated)}. Rename one.")
    return labels


def _plain(name: Any) -> Any:
    if isinstance(name, Hashable) and name is not None and is_gap(name):
        return str(name)  # NaN equals nothing, so no lookup would find it.
    # A time in nanoseconds would become a bare integer.
    return name.item() if isinstance(name, np.generic) and name.dtype.kind not in "mM" else name


def _join(labels: tuple[Hashable, ...], columns: list[Column]) -> Columns:
    if len({len(values) for values, _ in columns}) > 1:
        lengths = [(label, len(values)) for label, (values, _) in zip(labels, columns)]
        raise InputError(f"The columns differ in length: {listing(lengths)}.")
    values = np.array([values for values, _ in columns]) if columns else np.empty((0, 0))
    return labels, values, {i: found for i, (_, found) in enumerate(columns) if found}
