"""What the tests or the score said about each pair of columns."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from andrey_core.citest.queries import Given
from andrey_core.data.arrays import Array, Bools, Floats, Ints
from andrey_core.jit import inline_kernel
from andrey_core.result.frozen import frozen_dict, read_only


class Outcome(IntEnum):
    """Why a pair has an edge or none."""

    CONSTANT = 0
    """Not asked, because a column never varies."""
    DEPENDENT = 1
    SEPARATED = 2
    UNTESTABLE = 3
    REQUIRED = 4
    EXCLUDED = 5
    SCORED_OUT = 6
    """Left out by a search on a score, such as GFCI's first stage."""
    TOTAL = 7
    """One column is an exact sum of the recorded set, and adds nothing to it."""


def _all_read_only(arrays: Iterable[Ints]) -> tuple[Ints, ...]:
    return tuple(map(read_only, arrays))


@attrs.frozen(eq=False, slots=False)
class Evidence:
    """For each pair, the query that decided it: the separating one, or else the nearest miss.

    Arrays run over the pairs (0, 1), (0, 2), (1, 2), (0, 3) and so on, so that a wide table
    needs no Python object for each.
    """

    outcome: Array = attrs.field(converter=read_only)
    p: Floats = attrs.field(converter=read_only)
    """-1 where no query was answered."""
    separated: Bools = attrs.field(converter=read_only)
    estimated: Bools = attrs.field(converter=read_only)
    """Whether the test stopped early on a plainly dependent pair, and estimated its p-value."""
    size: Array = attrs.field(converter=read_only)
    conditions: Ints = attrs.field(converter=read_only)
    """Each pair's set of `size` columns, end to end."""
    untestable: tuple[Ints, ...] = attrs.field(converter=_all_read_only, default=())
    """Blocks whose rows are x, y, a `Status`, and the conditions."""
    rows: tuple[Ints, ...] = attrs.field(converter=_all_read_only, default=())
    """Under test-wise deletion, the rows kept: by the deciding queries, then by each block's."""
    gains: Mapping[int, float] = attrs.field(converter=frozen_dict, factory=dict)
    """From a search on a score: what each edge adds to it, by the index of the pair."""

    @classmethod
    def of_score(cls, outcome: Array, gains: Mapping[int, float]) -> "Evidence":
        """The evidence of a search that ran no test."""
        no, size = np.zeros(len(outcome), bool), np.zeros(len(outcome), np.uint8)
        return cls(
            outcome, np.full(len(no), -1.0), no, no, size, np.empty(0, np.int32), gains=gains
        )

    def given(self, index: int) -> Given:
        """The conditions of the deciding query of the pair with this index."""
        end = int(self._ends[index])
        return tuple(self.conditions[end - int(self.size[index]) : end].tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, because an unpickled array is writeable.
        return Evidence, attrs.astuple(self, recurse=False)

    @cached_property
    def _ends(self) -> Ints:
        return self.size.cumsum(dtype=np.intp)


def pair_index(pairs: Ints) -> Ints:
    """Where each of `pairs[pair, 2]` is in the arrays of `Evidence`."""
    high = np.maximum(pairs[:, 0], pairs[:, 1]).astype(np.intp)
    return high * (high - 1) // 2 + np.minimum(pairs[:, 0], pairs[:, 1])


@inline_kernel
def index_of(a: int, b: int) -> int:
    """`pair_index` of one pair."""
    return a * (a - 1) // 2 + b if a > b else b * (b - 1) // 2 + a


def pairs_at(indices: Ints) -> Ints:
    """The inverse of `pair_index`."""
    high = ((1 + np.sqrt(1 + 8.0 * indices)) // 2).astype(np.intp)
    return np.column_stack((indices - high * (high - 1) // 2, high)).astype(np.int32)
