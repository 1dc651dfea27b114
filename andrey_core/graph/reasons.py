"""Why a mark was set, or could not be."""

from itertools import pairwise
from typing import NamedTuple

import attrs

from andrey_core.data.table import Label


class Reason(NamedTuple):
    """The rule that set a mark, and the positions of the columns that it read."""

    rule: str
    nodes: tuple[int, ...]


_OBSTACLES = {
    "cycle": "would close a directed cycle, or put an arrowhead at an ancestor",
    "chordless_cycle": "is the weakest claim on a cycle that needs a collider",
    "selection": "would put an arrowhead at a column that bears on selection",
    "tie": "clashes with an equally strong claim",
    "required": "contradicts the knowledge",
    "forbidden": "contradicts the knowledge",
    "off_path": "rests on a column that lies on no path between them",
    "total": "rests on a total in place of its parts",
    "no_trek": "would leave them no common ancestor",
    "circular": "rests on columns that only take each other's place",
}


@attrs.frozen
class Conflict:
    """A claim that the graph cannot hold."""

    rule: str
    """"collider", "non_collider", "separation", "forbidden", or a rule such as "meek3"."""
    nodes: tuple[Label, ...]
    """`(a, b, c)` for a triple round b; else the two ends, and then any separating set."""
    cause: str
    """A key of `_OBSTACLES`, or the rule of the mark in its way."""

    @property
    def pairs(self) -> list[set[Label]]:
        """The pairs whose edge it concerns."""
        nodes = self.nodes[:2] if self.rule == "separation" else self.nodes
        return [{a, b} for a, b in pairwise(nodes)]

    def __str__(self) -> str:
        a, b, *rest = self.nodes
        obstacle = _OBSTACLES.get(self.cause, "clashes with a stronger claim")
        if self.rule == "separation":
            removal = (
                f"their separation by {', '.join(map(str, rest))} {obstacle}"
                if rest
                else "the score left them unconnected"
            )
            return f"The edge of {a} and {b} is kept, because they depend strongly and {removal}."
        if self.rule == "collider":
            return f"The collider {a} --> {b} <-- {rest[0]} {obstacle}."
        if self.rule == "non_collider":
            return f"That {b} is no collider between {a} and {rest[0]} {obstacle}."
        if self.rule == "forbidden":
            return (
                f"The edge of {a} and {b} is dropped: the knowledge allows it only an arrowhead "
                f"at {b}, which {obstacle}."
            )
        return f"The orientation of {a} and {b} by the rule {self.rule} {obstacle}."
