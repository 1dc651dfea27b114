"""One column's cells, as numbers or as codes for categories."""

import datetime as dt
import sys
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.errors import InputError

Column = tuple[Floats, tuple[Hashable, ...] | None]
"""The values, with NaN for a gap; and the categories, if the values are codes."""
_SORTS: dict[str, Any] = {
    "text": str,
    "dates": dt.date | np.datetime64,
    "durations": dt.timedelta | np.timedelta64,  # Before numbers, as NumPy's are integers too.
    "times of day": dt.time,
    "numbers": Real | Decimal | np.bool_,
}
_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1, tzinfo=dt.UTC), dt.timedelta(microseconds=1)


class Levels(tuple[Hashable, ...]):
    """The categories of an ordinal column, from the lowest to the highest."""

    def __repr__(self) -> str:
        return f"Levels{tuple(self)!r}"


def read_column(label: Hashable, cells: Any) -> Column:
    """Read a list, an array, or a column of any data frame."""
    if isinstance(cells, np.ndarray | list | tuple):
        return _from_cells(label, cells)
    import narwhals as nw

    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(cells, pandas.Index | pandas.api.extensions.ExtensionArray):
        cells = pandas.Series(cells)
    if pandas and arrow and isinstance(getattr(cells, "dtype", None), pandas.ArrowDtype):
        cells = arrow.array(cells)
    if arrow and isinstance(cells, arrow.Array):
        cells = arrow.chunked_array([cells])
    series = nw.from_native(cells, series_only=True, pass_through=True)
    return (_from_series if isinstance(series, nw.Series) else _from_cells)(label, series)


def _from_series(label: Hashable, series: Any) -> Column:
    import narwhals as nw

    dtype, arrow = series.dtype, series.implementation.is_pyarrow()
    if dtype.is_numeric() or dtype == nw.Boolean:
        if arrow:  # Its safe cast refuses to round an integer above 2**53.
            return series.to_native().cast("float64", safe=False).to_numpy(), None
        return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64), None
    if dtype in (nw.Datetime, nw.Date):
        return _from_series(label, series.dt.timestamp("us"))
    if dtype == nw.Duration:
        return _from_cells(label, series.to_numpy())
    cells = series.to_list()
    if dtype in (nw.Categorical, nw.Enum):
        return _coded([None if is_gap(cell) else cell for cell in cells], _order_of(series))
    return _from_cells(label, cells)


def _order_of(series: Any) -> Iterable[Hashable] | None:
    """The categories from the lowest, if the series declares an order."""
    import narwhals as nw

    if series.dtype == nw.Enum:  # pandas' ordered categories are one too.
        return tuple(series.dtype.categories)
    if not series.implementation.is_pyarrow():
        return None
    native = series.to_native()
    return tuple(native.combine_chunks().dictionary.to_pylist()) if native.type.ordered else None


def is_gap(cell: Any) -> bool:
    """Whether a cell is None, NaN, NaT, masked or pandas' NA."""
    pandas = sys.modules.get("pandas")
    if cell is None or cell is np.ma.masked or (pandas is not None and cell is pandas.NA):
        return True
    return bool(cell != cell)


def _from_cells(label: Hashable, cells: Any) -> Column:
    if not isinstance(cells, np.ndarray):
        cells = np.asarray(cells, dtype=object)
    if cells.ndim != 1:
        raise InputError(f"Column {label!r} must be a flat sequence of values.")
    if cells.dtype.kind in "biufmM":
        plain, gaps = np.ma.getdata(cells), np.ma.getmaskarray(cells)
        if cells.dtype.kind in "mM":
            plain, gaps = plain.astype(np.int64), gaps | np.isnat(plain)
        return np.where(gaps, np.nan, plain.astype(np.float64)), None
    cells = [None if is_gap(cell) else cell for cell in cells]
    sorts = {kind: _sort_of(label, kind) for kind in set(map(type, cells)) - {type(None)}}
    present = [sort for sort in _SORTS if sort in sorts.values()]
    if len(present) > 1:
        row = next(i for i, cell in enumerate(cells) if sorts.get(type(cell)) == present[0])
        raise InputError(
            f"Column {label!r} mixes {present[1]} and {present[0]}: row {row} (counting from 0) "
            f"holds {cells[row]!r}. Correct it, or make the whole column text."
        )
    if present == ["text"]:
        return _coded(cells)
    number = float if present == ["numbers"] else _microseconds
    return np.array([np.nan if cell is None else number(cell) for cell in cells]), None


def _sort_of(label: Hashable, kind: type) -> str:
    for sort, kinds in _SORTS.items():
        if issubclass(kind, kinds):
            return sort
    raise InputError(f"Column {label!r} holds {kind.__name__} values, not numbers, times or text.")


def _microseconds(cell: Any) -> float:
    """The length of a duration, or the time since 1970 or since midnight. No zone means UTC."""
    if isinstance(cell, np.datetime64):
        cell = cell - np.datetime64(0, "D")
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "us"))
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_EPOCH, cell)
    if isinstance(cell, dt.datetime):
        cell = (cell if cell.tzinfo else cell.replace(tzinfo=dt.UTC)) - _EPOCH
    elif isinstance(cell, dt.date):
        cell = cell - _EPOCH.date()
    return float(cell / _MICROSECOND)


def _coded(cells: Sequence[Hashable], order: Iterable[Hashable] | None = None) -> Column:
    seen = set(cells) - {None}
    if order is None:
        categories = tuple(sorted(seen, key=str))
    else:
        categories = Levels(level for level in order if level in seen)
    codes = {category: float(code) for code, category in enumerate(categories)}
    return np.array([codes.get(cell, np.nan) for cell in cells]), categories
