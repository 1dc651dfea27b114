"""Keeping, during a search, the query that decides each pair."""

from collections.abc import Sequence

import attrs
import numpy as np

from andrey_core.citest.queries import Given
from andrey_core.data.arrays import Array, Bools, Floats, Ints
from andrey_core.jit import plain_kernel
from andrey_core.result.evidence import Evidence, Outcome, index_of, pair_index, pairs_at

_DEPENDENT, _SEPARATED = int(Outcome.DEPENDENT), int(Outcome.SEPARATED)
_NONE_BLOCKED = np.empty(0, np.int32), np.empty((0, 0), np.int32)


@attrs.define(eq=False)
class Recorder:
    """`Evidence` in the making. Its arrays run over the pairs in the same order."""

    outcome: Array
    p: Floats
    """-1 where no query was answered."""
    separated: Bools
    bound: Bools
    """Whether the test stopped early, with a bound or an estimate."""
    size: Array
    start: Ints
    conditions: Ints
    """Every recorded set, in order of position and end to end; `start` and `size` find a pair's."""
    untestable: list[Ints] = attrs.field(factory=list)
    """Blocks whose rows are x, y, a `Status`, and the conditions."""
    overruled: list[tuple[Given, str]] = attrs.field(factory=list)
    """The separations that the search gave up: the pair and its conditions, and why."""
    strong: tuple[Ints, Floats, Bools] = attrs.field(init=False)
    """The pairs that depend strongly with no conditions, with `p` and `bound` of that query."""

    @classmethod
    def blank(cls, n_columns: int) -> "Recorder":
        n = n_columns * (n_columns - 1) // 2
        flags = (np.zeros(n, bool), np.zeros(n, bool))
        sets = (np.zeros(n, np.uint8), np.zeros(n, np.int32), np.empty(0, np.int32))
        return cls(np.zeros(n, np.uint8), np.full(n, -1.0), *flags, *sets)

    def by_pair(self) -> tuple[Array, ...]:
        """The arrays that `record_each` writes."""
        return self.outcome, self.p, self.separated, self.bound, self.size, self.start

    def recorded(self) -> tuple[Array, ...]:
        """The arrays from which a kernel reads the deciding queries."""
        return self.separated, self.p, self.size, self.start, self.conditions

    def outcomes(self, pairs: Ints) -> Array:
        return self.outcome[pair_index(pairs)]

    def set_outcome(self, pairs: Ints, outcome: Outcome) -> None:
        self.outcome[pair_index(pairs)] = outcome

    def given(self, index: int) -> Given:
        """The conditions of the deciding query of the pair with this index."""
        start = int(self.start[index])
        return tuple(self.conditions[start : start + int(self.size[index])].tolist())

    def sets(self, indices: Ints, size: int) -> Ints:
        """`[pair, size]`: the recorded sets of pairs whose sets all have this size."""
        return self.conditions[self.start[indices, None] + np.arange(size)]

    def members(self, indices: Ints) -> tuple[Ints, Ints]:
        """The recorded sets of these pairs, end to end, and each member's place in `indices`."""
        size = self.size[indices].astype(np.intp)
        owner = np.repeat(np.arange(len(indices)), size)
        places = np.arange(len(owner)) + (self.start[indices] - size.cumsum() + size)[owner]
        return owner, self.conditions[places]

    def overrule(
        self, pair: tuple[int, int], cause: str, p: float, given: list[int], bound: bool = False
    ) -> None:
        """Give a pair its edge back, with this query as its nearest miss."""
        index = index_of(*pair)
        self.overruled.append(((*pair, *self.given(index)), cause))
        self.outcome[index], self.p[index] = Outcome.CONSTANT, -1
        sets, yes = np.array([given], np.int32), np.ones(1, bool)
        self.record(np.array([pair], np.int32), np.array([p]), sets, yes & bound, yes)

    def separate_by_parts(self, pair: tuple[int, int], parts: list[int]) -> None:
        """Take a pair's edge away: given these parts, one of its columns is a constant."""
        no = np.zeros(1, bool)
        self.record(np.array([pair], np.int32), np.ones(1), np.array([parts], np.int32), no, no)
        self.outcome[index_of(*pair)] = Outcome.TOTAL

    def record(self, pairs: Ints, p: Floats, sets: Ints, bound: Bools, joined: Bools) -> None:
        """Keep each answer that separates its pair, or comes nearer than the one held."""
        record_each(pairs, p, bound, joined, sets.shape[1], len(self.conditions), self.by_pair())
        if sets.size:
            self.conditions = np.concatenate((self.conditions, np.sort(sets).ravel()))

    def record_untestable(self, pairs: Ints, rows: Ints) -> None:
        """Keep untestable queries; each row is a number in `pairs`, a status, and conditions."""
        if len(rows):
            asked = pairs[rows[:, 0]]
            self.untestable.append(np.column_stack((asked, rows[:, 1], np.sort(rows[:, 2:]))))
            unanswered = self.outcomes(asked) == Outcome.CONSTANT
            self.set_outcome(asked[unanswered], Outcome.UNTESTABLE)

    def blocked(self, pairs: Ints) -> tuple[Ints, Ints]:
        """For each of `pairs`, the sets found untestable, padded with -1, and their starts."""
        if not self.untestable:
            return _NONE_BLOCKED
        width = max(block.shape[1] for block in self.untestable)
        rows = np.vstack(
            [
                np.pad(block, ((0, 0), (0, width - block.shape[1])), constant_values=-1)
                for block in self.untestable
            ]
        )
        number = np.full(len(self.p), len(pairs))
        number[pair_index(pairs)] = np.arange(len(pairs))
        owner = number[pair_index(rows[:, :2])]
        order = np.argsort(owner, kind="stable")
        starts = np.searchsorted(owner[order], np.arange(len(pairs) + 1))
        return starts.astype(np.int32), np.ascontiguousarray(rows[order, 3:], np.int32)

    def pairs_with(self, outcome: Outcome) -> Ints:
        """`[pair, 2]`: the pairs with this outcome."""
        return pairs_at(np.flatnonzero(self.outcome == outcome))

    def nothing_testable(self) -> bool:
        return bool(self.untestable) and bool(self.p.max() < 0)

    def finished(self, rows: Sequence[Ints] = ()) -> Evidence:
        """What a result holds, once every bound is completed. It locks this recorder's arrays."""
        deciding = self.members(np.flatnonzero(self.size))[1]
        by_pair = self.outcome, self.p, self.separated, self.bound, self.size
        return Evidence(*by_pair, deciding, self.untestable, rows)


@plain_kernel
def record_each(
    pairs: Ints,
    p: Floats,
    bound: Bools,
    joined: Bools,
    width: int,
    offset: int,
    held: tuple[Array, ...],
) -> None:
    """`Recorder.record`, for sets that will lie in `conditions` from `offset` on."""
    outcome, held_p, separated, held_bound, size, start = held
    for i in range(len(pairs)):
        at = index_of(pairs[i, 0], pairs[i, 1])
        if p[i] > held_p[at] or (p[i] >= 0 and not joined[i]):
            held_p[at], separated[at], held_bound[at] = p[i], not joined[i], bound[i]
            size[at], start[at] = width, offset + i * width
            if outcome[at] <= _DEPENDENT:
                outcome[at] = _DEPENDENT if joined[i] else _SEPARATED
