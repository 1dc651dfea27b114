"""Why a mark was set, or could not be."""

from typing import NamedTuple

import attrs

from andrey_core.table import Label


class Reason(NamedTuple):
    """The rule that set a mark, and the positions of the columns that it read."""

    rule: str
    nodes: tuple[int, ...]


@attrs.frozen
class Conflict:
    """An orientation that was claimed and that the graph cannot hold."""

    rule: str
    """What claimed it: "collider", "forbidden", or an orientation rule such as "meek1"."""
    nodes: tuple[Label, ...]
    """`(a, b, c)` for a collider at b, else the two ends of the edge."""
    cause: str
    """"cycle", "tie" (an equally strong claim opposed it), or the rule of the mark in its way."""

    def __str__(self) -> str:
        if self.rule == "collider":
            claim = "The collider {} --> {} <-- {}".format(*self.nodes)
        else:
            claim = "The orientation of {} and {} by the rule {}".format(*self.nodes, self.rule)
        obstacle = {
            "cycle": "would close a directed cycle",
            "tie": "clashes with an equally strong claim",
            "required": "contradicts the knowledge",
            "forbidden": "contradicts the knowledge",
        }.get(self.cause, "clashes with a stronger claim")
        return f"{claim} {obstacle}."
