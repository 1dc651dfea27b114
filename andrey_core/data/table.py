"""Any table, as checked and labelled columns."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, cast

import attrs
import numpy as np

from andrey_core.data.arrays import Bools, Floats, Ints
from andrey_core.data.cells import Levels
from andrey_core.data.frames import split_columns
from andrey_core.data.linear import correlation_of
from andrey_core.data.matrices import holds_covariances
from andrey_core.data.ordering import follows_order
from andrey_core.data.ranks import normal_scores
from andrey_core.data.summaries import Summaries, summarize
from andrey_core.errors import InputError, listing

Label = Hashable
MAX_COLUMNS = 20_000
"""A search holds matrices of columns by columns, and one of floats then takes 3.2 GB."""


def label_key(label: Label) -> tuple[int, float, str]:
    """Sort labels of any type: numbers by value, then the rest by their text."""
    return (
        (0, cast(float, label), "")
        if isinstance(label, (int, float, np.integer))
        else (1, 0, str(label))
    )


@attrs.frozen(eq=False, slots=False, repr=False)
class Table:
    """Labelled columns of float64. Build one with `as_table`."""

    has_rows: ClassVar[bool] = True
    """False for a `Covariance`, of which only `correlation` and `n_rows` describe the sample."""

    labels: tuple[Label, ...]
    values: Floats
    """`[column, row]`, read-only. NaN is a gap; a categorical column holds codes from 0."""
    categories: Mapping[int, tuple[Hashable, ...]] = attrs.field(factory=dict)
    """For the position of each categorical column, the labels that its codes stand for."""
    complete: bool = attrs.field()
    """Whether no cell is missing."""
    n_rows: int = attrs.field(init=False)
    n_columns: int = attrs.field(init=False)

    @complete.default
    def _is_complete(self) -> bool:
        return bool(np.isfinite(self.values).all())

    def __attrs_post_init__(self) -> None:
        self.values.setflags(write=False)
        vars(self).update(n_rows=self.values.shape[1], n_columns=len(self.labels))

    def __repr__(self) -> str:
        return f"Table({self.n_rows} rows; columns {listing(self.labels)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.labels, self.values, self.categories)

    @cached_property
    def summaries(self) -> Summaries:
        return summarize(self.values)

    @cached_property
    def correlation(self) -> Floats:
        """The correlation matrix, in which a gap counts as the mean; 0 for a constant column."""
        return correlation_of(self.summaries)

    @cached_property
    def ordinal(self) -> frozenset[int]:
        """The positions of the `categories` that have an order. Their codes rise with it."""
        return frozenset(i for i, names in self.categories.items() if isinstance(names, Levels))

    @cached_property
    def nominal(self) -> frozenset[int]:
        """The positions of the other `categories`."""
        return frozenset(self.categories) - self.ordinal

    @cached_property
    def unordered(self) -> frozenset[int]:
        """The `nominal` columns, and `ordinal` ones whose order the other columns contradict."""
        if not self.ordinal:
            return self.nominal
        verdicts = follows_order(self.scored.values, sorted(self.ordinal))
        return self.nominal | {column for column, follows in verdicts.items() if not follows}

    @cached_property
    def scored(self) -> "Table":
        """The table with each column replaced by its normal scores."""
        self.require_rows("Ranking")
        return Table(self.labels, normal_scores(self.values), {}, self.complete)

    @cached_property
    def constant(self) -> Bools:
        """Which columns have fewer than two distinct observed values."""
        return np.equal(self.summaries.varies, 0)

    @cached_property
    def varying(self) -> list[int]:
        """The positions of the columns that are not `constant`."""
        return list(compress(range(self.n_columns), self.summaries.varies))

    @cached_property
    def has_gaps(self) -> Bools:
        """Which columns have a missing cell."""
        if self.complete:
            return np.zeros(self.n_columns, bool)
        return np.isnan(self.values.max(axis=1))

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the labels, the kinds of column and every cell."""
        digest = hashlib.sha256(repr((self.labels, sorted(self.categories.items()))).encode())
        digest.update(self.values.tobytes() if self.n_rows == 0 else self.values.data)
        return digest.hexdigest()

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def require_rows(self, what: str) -> None:
        """Refuse to do `what` with a covariance matrix."""
        if not self.has_rows:
            raise InputError(
                f"{what} needs the rows of the data, and a covariance matrix has none. It serves "
                "only the linear test and the linear score."
            )

    def require_few_categories(self, what: str, most: int) -> None:
        """Refuse a categorical column that has more categories than `what` takes."""
        for column, categories in self.categories.items():
            if len(categories) > most:
                raise InputError(
                    f"Column {self.labels[column]!r} has {len(categories):,} categories, and "
                    f"{what} takes at most {most:,}. Merge the rare ones or, if it is an ID, "
                    "drop it."
                )

    def position(self, label: Label) -> int:
        """Where the column with this label is."""
        try:
            return self._positions[label]
        except (KeyError, TypeError):
            raise InputError(f"No column {label!r}. Columns: {listing(self.labels, 30)}.") from None

    def names(self, positions: Sequence[int] | Ints) -> tuple[Label, ...]:
        """The labels at these positions."""
        return tuple(map(self.labels.__getitem__, positions))

    def take(
        self, columns: Sequence[int] | None = None, rows: Ints | Bools | None = None
    ) -> "Table":
        """A table of some columns, by position, and some rows."""
        columns = range(self.n_columns) if columns is None else columns
        values = self.values[list(columns)]
        if rows is not None:
            values = np.ascontiguousarray(values[:, rows])
        categories = {
            i: self.categories[column]
            for i, column in enumerate(columns)
            if column in self.categories
        }
        return Table(self.names(columns), values, _recode(values, categories))


def as_table(data: Any) -> Table:
    """Copy a 2-D array, a list of rows, a mapping of columns or any data frame into a `Table`."""
    if isinstance(data, Table):
        return data
    labels, values, categories = split_columns(data)
    if not 0 < len(labels) <= MAX_COLUMNS:
        raise InputError(
            f"The data has {len(labels):,} columns; a table needs from 1 to {MAX_COLUMNS:,}. "
            "Each row must be one sample."
        )
    if values.shape[1] < 2:
        raise InputError(f"The data needs at least 2 rows; it has {values.shape[1]}.")
    if len(categories) < 2 and holds_covariances(values):
        raise InputError(
            "The data is a covariance or correlation matrix, not one row to a sample. Pass the "
            "samples, or declare it a covariance matrix and say how many rows it came from: "
            "Covariance(matrix, n_rows)."
        )
    complete = bool(np.isfinite(values).all())
    if not complete and np.isinf(values).any():
        column, row = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"Column {labels[column]!r} is infinite in row {row} (counting from 0). "
            "Correct the cell, or mark it as missing."
        )
    return Table(labels, values, _recode(values, categories), complete)


def _recode(
    values: Floats, categories: Mapping[int, tuple[Hashable, ...]]
) -> dict[int, tuple[Hashable, ...]]:
    """Renumber the categories that occur, in place, in an order that ignores their names.

    The commonest comes first. Equally common ones go by what their rows hold in other columns.
    `Levels` keep their order.
    """
    if not categories:
        return {}
    seen = {column: ~np.isnan(values[column]) for column in categories}
    codes = {column: values[column, seen[column]].astype(np.intp) for column in categories}
    counts = {column: np.bincount(codes[column]) for column in categories}
    numeric = np.delete(values, list(categories), axis=0)
    traits = np.tanh(summarize(numeric).standardized + 0.5).sum(axis=0)
    for column in categories:
        traits[seen[column]] += np.sqrt(counts[column][codes[column]] / len(traits))
    recoded = {}
    for column, names in categories.items():
        trait = np.bincount(codes[column], np.sin(traits[seen[column]])).round(6)
        ordinal = isinstance(names, Levels)
        order = np.lexsort((counts[column] == 0,) if ordinal else (trait, -counts[column]))
        values[column, seen[column]] = np.argsort(order)[codes[column]]
        recoded[column] = type(names)(names[code] for code in order if counts[column][code])
    return recoded
