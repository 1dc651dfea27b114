"""Gaps, for a score that takes none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.table import Table
from andrey_core.registry import option_defaults
from andrey_core.scores.contract import Score


def fewest_rows(width: int) -> int:
    """What deletion must leave to score `width` columns; fewer rows would fit them by chance."""
    return 2 * width + 3


class TestwiseScore(Score):
    """Each gain comes from a score built on the rows that have all of the gain's columns."""

    __test__ = False  # For pytest, which would collect it by its name.
    takes_gaps = True

    def __init__(self, table: Table, factory: type[Score], options: dict[str, Any]) -> None:
        super().__init__(table)
        self.factory, self.options = factory, options
        self.name, self.kinds = factory.name or factory.__name__, factory.kinds
        self.rank_based, self.score_equivalent = factory.rank_based, factory.score_equivalent

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        out = np.full(len(candidates), -np.inf)
        gappy = self.table.has_gaps[candidates]
        # Candidates without gaps keep the same rows, so one score serves them all.
        for group in (np.flatnonzero(~gappy), *np.flatnonzero(gappy)[:, None]):
            columns = [child, *parents, *candidates[group]]
            rows = np.flatnonzero(~np.isnan(self.table.values[columns]).any(axis=0))
            if not len(group) or len(rows) < fewest_rows(len(parents) + 2):
                continue
            kept = self.table.take(columns, rows)
            varies, first = ~kept.constant, 1 + len(parents)
            if varies[0] and len(usable := np.flatnonzero(varies[first:])):
                given = [at for at in range(1, first) if varies[at]]
                score = self.factory(kept, **self.options)
                out[group[usable]] = score.gains(0, given, first + usable)
        return out

    def settings(self) -> dict[str, Any]:
        return option_defaults(self.factory) | self.options
