"""Queries and answers in bulk, as arrays."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any

import attrs
import numpy as np

from andrey_core.data.arrays import Array, Bools, Floats, Ints

Given = tuple[int, ...]


class Status(IntEnum):
    """What an answer is. Anything after `BOUND` is untestable and has no p-value."""

    ESTIMATE = -1
    """The test stopped early: the p-value is all but surely this, which is at most alpha."""
    EXACT = 0
    BOUND = 1
    """The test stopped early: the p-value is at least this, which is above alpha."""
    TOO_FEW_ROWS = 2
    CONSTANT = 3
    DETERMINED = 4
    DECLINED = 5
    """Untestable for a reason of the test's own."""
    ROWS_LOST = 6
    """Set by a search: a separation that test-wise deletion, not the conditions, may have made."""


_BOUND, _ESTIMATE = int(Status.BOUND), int(Status.ESTIMATE)
UNTESTABLE_BECAUSE = {
    Status.TOO_FEW_ROWS: "there are too few rows",
    Status.CONSTANT: "a column is constant within the rows that are left",
    Status.DETERMINED: "the conditions determine one of the two columns",
    Status.DECLINED: "the test has no answer on this data",
    Status.ROWS_LOST: "the conditions cost so many rows that a dependence could go unseen",
}


@attrs.frozen(eq=False)
class Queries:
    """Pairs of column positions, grouped by conditioning sets of one size."""

    pairs: Ints
    """int32 `[query, 2]`."""
    sets: Ints
    """int32 `[group, size]`."""
    starts: Ints
    """int32 `[group + 1]`: group g holds the queries from `starts[g]` up to `starts[g + 1]`."""

    @classmethod
    def sharing(cls, pairs: Sequence[Sequence[int]] | Ints, given: Sequence[int]) -> "Queries":
        """The queries of several pairs given one set."""
        return cls(
            np.array(pairs, np.int32).reshape(-1, 2),
            np.array([given], np.int32),
            np.array([0, len(pairs)], np.int32),
        )

    def __len__(self) -> int:
        return len(self.pairs)

    def groups(self) -> Iterator[tuple[Given, slice]]:
        """Each conditioning set, with the span of its queries."""
        starts = self.starts.tolist()
        for given, start, stop in zip(self.sets.tolist(), starts, starts[1:]):
            yield tuple(given), slice(start, stop)

    def columns(self) -> Ints:
        """`[query, 2 + size]`: the pair, then its conditions."""
        return np.hstack((self.pairs, np.repeat(self.sets, np.diff(self.starts), axis=0)))

    def select(self, keep: Bools) -> "Queries":
        """The queries where `keep` is true."""
        starts = np.concatenate(([0], np.cumsum(keep)))[self.starts]
        used = np.diff(starts) > 0
        return Queries(self.pairs[keep], self.sets[used], np.unique(starts).astype(np.int32))


@attrs.frozen(eq=False)
class Answers:
    """A p-value and a `Status` for each query."""

    p: Floats
    status: Array

    @classmethod
    def blank(cls, count: int, status: Status = Status.EXACT) -> "Answers":
        """Answers to be filled in."""
        statuses = np.full(count, status, np.int8) if status else np.zeros(count, np.int8)
        return cls(np.zeros(count), statuses)

    @classmethod
    def of(cls, p: Sequence[float] | Floats) -> "Answers":
        """Exact p-values."""
        return cls(np.array(p, np.float64), np.zeros(len(p), np.int8))

    def put(self, where: slice | Bools | Ints, answers: "Answers") -> None:
        """Copy `answers` into place."""
        self.p[where] = answers.p
        self.status[where] = answers.status


def will_do(p: Any, status: Any, alpha: float | None) -> Any:
    """Whether answers serve a query with this alpha: an early stop must be on its side of it."""
    if alpha is None:
        return (status != _BOUND) & (status != _ESTIMATE)
    return ((status != _BOUND) | (p > alpha)) & ((status != _ESTIMATE) | (p <= alpha))
