"""Arrays and data frames, taken apart into labelled columns."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from andrey_core.arrays import Array, Floats
from andrey_core.errors import InputError, listing
from andrey_core.threads import spans, thread_map

Columns = tuple[tuple[Hashable, ...], Floats, dict[int, tuple[Hashable, ...]]]
"""Labels; `values[column, row]` with NaN for a gap; and the categories that coded columns index."""
_Column = tuple[Floats, tuple[Hashable, ...] | None]
_IN_CACHE = 1 << 15


def split_columns(data: Any) -> Columns:
    """Copy `data` into columns. Text and categories become codes."""
    if isinstance(data, (np.ndarray, list, tuple)):
        return _from_array(data)
    if isinstance(data, Mapping):
        return _join(tuple(data), [_from_cells(name, cells) for name, cells in data.items()])
    return _from_frame(data)


def _from_array(data: Any) -> Columns:
    if isinstance(data, np.ma.MaskedArray):
        data = data.tolist()  # Masked cells become None.
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("The rows of the data differ in length.") from None
    if array.dtype.names and array.ndim == 1:
        return split_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise InputError(f"The data must be 2-D, one row per sample; got shape {array.shape}.")
    labels = tuple(range(array.shape[1]))
    if array.dtype.kind in "biuf":
        return labels, _transposed(array), {}
    cells = np.asarray(data, dtype=object)
    return _join(labels, [_from_cells(label, cells[:, label]) for label in labels])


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
        labels = _labels(data.columns.tolist())
        # narwhals would take ten microseconds over the type of each column.
        kinds = set(data.dtypes.tolist())
        if labels and all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
            return labels, _transposed(data.to_numpy()), {}
    elif not nw.dependencies.is_polars_lazyframe(data):  # It warns if asked, and has no repeats.
        _labels(getattr(data, "column_names", None) or getattr(data, "columns", ()))
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(
            f"The data must be a 2-D array or a data frame; got {type(data).__name__}. "
            "To read a file, use andrey_ci_workbench.read_table."
        )
    labels = _labels(frame.columns)
    if labels and all(dtype.is_numeric() for dtype in frame.schema.values()):
        array = frame.to_numpy()
        if array.dtype.kind in "iuf":
            return labels, _transposed(array), {}
    return _join(labels, [_from_series(series) for series in frame.iter_columns()])


def _labels(names: Iterable[Any]) -> tuple[Hashable, ...]:
    labels = tuple([name.item() if isinstance(name, np.generic) else name for name in names])
    if len(set(labels)) < len(labels):
        repeated = [name for name, count in Counter(labels).items() if count > 1]
        raise InputError(f"More than one column is named {listing(repeated)}. Rename one.")
    return labels


def _from_series(series: Any) -> _Column:
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64), None
    if dtype in (nw.Datetime, nw.Date):
        return _from_series(series.dt.timestamp("us"))
    if dtype == nw.Duration:
        return _from_cells(series.name, series.to_numpy())
    cells = series.to_list()
    if dtype in (nw.Categorical, nw.Enum):
        return _coded([None if _is_gap(cell) else cell for cell in cells])
    return _from_cells(series.name, cells)


def _is_gap(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return cell is None or (pandas is not None and cell is pandas.NA) or bool(cell != cell)


def _from_cells(label: Hashable, cells: Any) -> _Column:
    if np.ndim(cells) != 1:
        raise InputError(f"Column {label!r} must be a flat sequence of values.")
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return cells.astype(np.float64), None
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
        return np.where(np.isnat(cells), np.nan, cells.astype(np.int64)), None
    cells = [None if _is_gap(cell) else cell for cell in cells]
    is_text = {}
    for kind in set(map(type, cells)) - {type(None)}:
        if not issubclass(kind, str | Real | Decimal | np.bool_):
            raise InputError(f"Column {label!r} holds {kind.__name__} values, not numbers or text.")
        is_text[kind] = issubclass(kind, str)
    if not any(is_text.values()):
        return np.array([np.nan if cell is None else float(cell) for cell in cells]), None
    if not all(is_text.values()):
        row = next(i for i, cell in enumerate(cells) if isinstance(cell, str))
        raise InputError(
            f"Column {label!r} mixes numbers and text: row {row} (counting from 0) holds "
            f"{cells[row]!r}. Correct it, or make the whole column text."
        )
    return _coded(cells)


def _coded(cells: Sequence[Hashable]) -> _Column:
    categories = tuple(sorted(set(cells) - {None}, key=str))
    codes = {category: float(code) for code, category in enumerate(categories)}
    return np.array([codes.get(cell, np.nan) for cell in cells]), categories


def _join(labels: tuple[Hashable, ...], columns: list[_Column]) -> Columns:
    if len({len(values) for values, _ in columns}) > 1:
        lengths = [(label, len(values)) for label, (values, _) in zip(labels, columns)]
        raise InputError(f"The columns differ in length: {listing(lengths)}.")
    values = np.array([values for values, _ in columns]) if columns else np.empty((0, 0))
    return labels, values, {i: found for i, (_, found) in enumerate(columns) if found}
