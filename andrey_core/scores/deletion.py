"""Gaps, for a score that takes none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.table import Table
from andrey_core.registry import option_defaults
from andrey_core.scores.contract import Score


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
        for i, candidate in enumerate(candidates.tolist()):
            columns = [child, candidate, *parents]
            rows = np.flatnonzero(~np.isnan(self.table.values[columns]).any(axis=0))
            if len(rows) <= 2 * len(columns) + 2:  # So few rows would fit anything.
                continue
            kept = self.table.take(columns, rows)
            if kept.varying[:2] == [0, 1]:
                score = self.factory(kept, **self.options)
                out[i] = score.gains(0, kept.varying[2:], np.array([1]))[0]
        return out

    def settings(self) -> dict[str, Any]:
        return option_defaults(self.factory) | self.options
