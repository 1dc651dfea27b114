"""What a score supplies."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from andrey_core.data.arrays import Floats, Ints
from andrey_core.data.table import Table, as_table
from andrey_core.errors import InputError
from andrey_core.registry import given_options, option_defaults


class Score:
    """A decomposable score over one table: a DAG's is the sum of its families'. Higher is better.

    A subclass overrides `local`, and `gains` too if it has a quicker way. These take column
    positions, never see a constant column, and may run on several threads at once.
    """

    name: str = ""
    """The name in messages and results. It defaults to the class's."""
    kinds: tuple[str, ...] = ("numeric",)
    """The kinds of column that it takes: "numeric", "coded", "categorical"."""
    rank_based: bool = False
    """True if a monotone function of a column is, to this score, a copy of it."""
    score_equivalent: bool = True
    """True if DAGs with the same independences have the same score, as GES requires."""
    takes_gaps: bool = False
    """True if `gains` scores both sides of a gain on the rows that have all of its columns.
    Otherwise it sees no gap: the core builds it on those rows."""
    takes_covariance: bool = False
    """True if it reads only `table.correlation` and `table.n_rows`."""

    options: dict[str, Any]
    """The arguments after the data that it was built with, by name."""

    def __new__(cls, *args: Any, **options: Any) -> Any:
        score = super().__new__(cls)
        vars(score).update(name=cls.name or cls.__name__, options=given_options(cls, args, options))
        return score

    def __init__(self, data: Any = None) -> None:
        if data is not None:  # An oracle reads no data.
            self.table: Table = as_table(data)
            if not self.takes_covariance:
                self.table.require_rows(f"The score {self.name}")
            if not (self.takes_gaps or self.table.complete):
                raise InputError(
                    f"The score {self.name} cannot be built on missing values. Give the search its "
                    'name or its class, with missing="testwise".'
                )

    def local(self, child: int, parents: Sequence[int]) -> float:
        """The score of a family, up to a constant for each child; -inf if the data cannot fit it.

        Where only `gains` is defined, this is the sum of the gains of the parents in turn.
        """
        if type(self).gains is Score.gains:
            raise NotImplementedError(f"{type(self).__name__} must define local.")
        steps = (self.gains(child, parents[:i], np.array([p]))[0] for i, p in enumerate(parents))
        return float(sum(steps))

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        """How much each candidate improves the child's score when added to its parents."""
        if (before := self.local(child, parents)) == -np.inf:
            return np.full(len(candidates), -np.inf)
        return np.array([self.local(child, [*parents, x]) for x in candidates.tolist()]) - before

    @cached_property
    def columns(self) -> Floats:
        """The table as `[column, row]`, each column standardized."""
        return self.table.summaries.standardized

    def settings(self) -> dict[str, Any]:
        """Every option, defaults included, for results and checkpoints."""
        return option_defaults(type(self)) | self.options
