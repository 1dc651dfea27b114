"""The cells of a Parquet file, with the categories that pandas declared."""

import io
import json
from pathlib import Path

import polars as pl

from andrey_ci_workbench.reading.categories import as_labels, as_levels, is_text
from andrey_ci_workbench.reading.layout import Grid
from andrey_core import InputError


def read_parquet(path: Path) -> Grid:
    content = path.read_bytes()
    try:
        cells = pl.read_parquet(content)
        ordered = _categoricals(pl.read_parquet_metadata(content).get("pandas"))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"It cannot be read as Parquet ({error}).") from None
    columns = []
    for name, column in zip(cells.columns, cells):
        # Polars takes names such as "^a$" for patterns, so they travel in quotes.
        column = column.alias(repr(name))
        if ordered.get(name):
            column = as_levels(column, _order(name, content) if is_text(column) else None)
        elif name in ordered:
            column = as_labels(column).cast(pl.Categorical)
        columns.append(column)
    return Grid(cells.columns, pl.DataFrame(columns), pl.int_range(1, cells.height + 1, eager=True))


def _categoricals(described: str | None) -> dict[str, bool]:
    """For each of pandas' categorical columns, whether it is ordered."""
    try:
        return {
            column["field_name"]: bool(column["metadata"]["ordered"])
            for column in (json.loads(described)["columns"] if described else ())
            if column["pandas_type"] == "categorical"
        }
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError("Its description of pandas' columns is damaged. Save it again.") from None


def _order(name: str, content: bytes) -> list[str]:
    """The levels of a column of text. Those of numbers are not in the file, and go by size."""
    # The order is that of the column's dictionary, which Polars does not keep.
    from pyarrow.parquet import ParquetFile

    cells = ParquetFile(io.BytesIO(content), read_dictionary=[name]).read([name])
    return list(cells.column(0).combine_chunks().dictionary.to_pylist())
