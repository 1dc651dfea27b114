"""What the user knows about the graph before any test."""

import reprlib
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import attrs
import numpy as np

from andrey_core.data.arrays import Bools, Ints
from andrey_core.data.table import Label, Table
from andrey_core.errors import InputError

Pair = tuple[Label, Label]


class Group(tuple[Label, ...]):
    """Several columns on one side of a forbidden pair. A plain tuple is one column's label."""

    __slots__ = ()


def _listed(items: Any) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        shown = reprlib.repr(items)
        raise InputError(f"Knowledge takes lists of tiers or pairs; {shown} is neither.")
    return list(items)


def _labels(labels: Any) -> tuple[Label, ...]:
    found = tuple(_listed(labels))
    try:
        hash(found)
    except TypeError:
        shown = reprlib.repr(labels)
        raise InputError(f"Knowledge needs the labels of columns; got {shown}.") from None
    return found


def _tiers(tiers: Iterable[Iterable[Label]]) -> tuple[tuple[Label, ...], ...]:
    return tuple(map(_labels, _listed(tiers)))


def _pairs(pairs: Iterable[Iterable[Label]]) -> tuple[Any, ...]:
    found = _tiers(pairs)
    for pair in found:
        if len(pair) != 2 or (pair[0] == pair[1] and not isinstance(pair[0], Group)):
            shown = reprlib.repr(pair)
            raise InputError(f"Knowledge needs pairs of two different columns; got {shown}.")
    return found


def _pairs_or_groups(pairs: Iterable[Iterable[Any]]) -> tuple[Any, ...]:
    # A list or a set can be no label, so it stands for several.
    return _pairs(
        [Group(_labels(side)) if isinstance(side, list | set) else side for side in _listed(pair)]
        for pair in _listed(pairs)
    )


def _members(side: Label) -> tuple[Label, ...]:
    return side if isinstance(side, Group) else (side,)


@attrs.frozen(kw_only=True)
class Knowledge:
    """Background knowledge, by label. It is checked for contradictions when it is built."""

    tiers: tuple[tuple[Label, ...], ...] = attrs.field(converter=_tiers, default=())
    """Groups in time order: no column causes one in an earlier tier. Others are free."""
    required: tuple[Pair, ...] = attrs.field(converter=_pairs, default=())
    """`(a, b)` puts `a --> b` in the graph, untested."""
    forbidden: tuple[Pair, ...] = attrs.field(converter=_pairs_or_groups, default=())
    """`(a, b)` rules out `a --> b`: any edge between them has an arrowhead at `a`.

    `([a, b], [c, d])` rules out each edge from the first list to the second that is not required.
    """
    not_adjacent: tuple[Pair, ...] = attrs.field(converter=_pairs, default=())
    """`(a, b)` rules out every edge between them."""

    def __attrs_post_init__(self) -> None:
        tier: dict[Label, int] = {}
        for level, labels in enumerate(self.tiers):
            for label in labels:
                if tier.setdefault(label, level) != level:
                    raise InputError(f"The knowledge puts {label!r} in two tiers.")
        ruled_out = {*self.forbidden, *self.not_adjacent, *((b, a) for a, b in self.not_adjacent)}
        order: TopologicalSorter[Any] = TopologicalSorter()
        for a, b in self.required:
            if (a, b) in ruled_out:
                raise InputError(f"The knowledge both requires and rules out {a!r} --> {b!r}.")
            order.add(b, a)
        # A marker between each tier and the next makes a path against the tiers a cycle too.
        markers = [object() for _ in range(len(self.tiers) + 1)]
        for level, labels in enumerate(self.tiers):
            order.add(markers[level + 1], markers[level], *labels)
            for label in labels:
                order.add(label, markers[level])
        try:
            order.prepare()
        except CycleError as error:
            cycle = " before ".join(repr(node) for node in error.args[1] if node not in markers)
            raise InputError(
                f"The knowledge contradicts itself: its tiers and required edges put {cycle} "
                "in a cycle."
            ) from None

    def without(self, *columns: Label) -> "Knowledge":
        """The knowledge of a table from which these columns were left out."""
        gone = set(_labels(columns))

        def kept(labels: Iterable[Label]) -> list[Label]:
            return [label for label in labels if label not in gone]

        def pairs(stated: tuple[Pair, ...]) -> list[list[Any]]:
            return [
                [kept(side) if isinstance(side, Group) else side for side in pair]
                for pair in stated
                if all(kept(_members(side)) for side in pair)
            ]

        return Knowledge(
            tiers=map(kept, self.tiers),
            required=pairs(self.required),
            forbidden=pairs(self.forbidden),
            not_adjacent=pairs(self.not_adjacent),
        )

    def on(self, table: Table) -> "Constraints":
        """The same knowledge by the positions of `table`."""

        def positions(labels: Iterable[Label]) -> list[int]:
            try:
                return [table.position(label) for label in labels]
            except InputError as error:
                raise InputError(f"The knowledge names an unknown column. {error}") from None

        def matrix(pairs: tuple[Pair, ...]) -> Bools:
            found = np.zeros((table.n_columns, table.n_columns), bool)
            single = []
            for a, b in pairs:
                if isinstance(a, Group) or isinstance(b, Group):
                    found[np.ix_(positions(_members(a)), positions(_members(b)))] = True
                else:
                    single.append((a, b))
            found[positions(a for a, _ in single), positions(b for _, b in single)] = True
            return found

        tiers = np.full(table.n_columns, -1, np.int32)
        forbidden, apart = matrix(self.forbidden), matrix(self.not_adjacent)
        # A group may hold a column on both sides, or a required edge.
        np.fill_diagonal(forbidden, False)
        required = matrix(self.required)
        forbidden &= ~required
        for level, labels in enumerate(self.tiers):
            forbidden[positions(labels)] |= tiers >= 0
            tiers[positions(labels)] = level
        apart = apart | apart.T if self.not_adjacent else apart
        stated = any((self.tiers, self.required, self.forbidden, self.not_adjacent))
        return Constraints(tiers, required, forbidden, apart, stated)


class Constraints(NamedTuple):
    """Knowledge by column position: `required[a, b]` and `forbidden[a, b]` speak of `a --> b`."""

    tiers: Ints
    required: Bools
    forbidden: Bools
    apart: Bools
    any: bool

    @classmethod
    def none(cls, n_columns: int) -> "Constraints":
        nothing = np.zeros((n_columns, n_columns), bool)
        return cls(np.full(n_columns, -1, np.int32), nothing, nothing, nothing, False)

    def among(self, columns: Ints) -> "Constraints":
        """The same knowledge of these columns alone, in this order."""
        at = np.ix_(columns, columns)
        pairs = self.required[at], self.forbidden[at], self.apart[at]
        return Constraints(self.tiers[columns], *pairs, self.any)

    def without_hidden_causes(self) -> "Constraints":
        """Where every edge has a direction, a pair with both forbidden has no edge."""
        return self._replace(apart=self.apart | (self.forbidden & self.forbidden.T))
