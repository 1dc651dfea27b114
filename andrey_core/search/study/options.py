"""The options that every search takes."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, TypedDict

from andrey_core.data.kinds import MISSING
from andrey_core.errors import InputError, require_choice, require_int, require_known
from andrey_core.graph.knowledge import Knowledge

COLLIDER_RULES = ("mean_p", "max_p", "majority", "conservative", "sepset")
COLLIDER_ORDERS = ("p_value", "none")


class RunOptions(TypedDict, total=False):
    """The keyword arguments of every search; `Options` has the defaults."""

    max_depth: int | None
    knowledge: Knowledge | None
    missing: str
    seed: int | None
    n_jobs: int | None
    progress: bool | None
    checkpoint: str | os.PathLike[str] | None
    client: Any


class SearchOptions(RunOptions, total=False):
    """Those of a search with a test."""

    alpha: float
    test_options: Mapping[str, Any] | None
    collider_rule: str
    collider_order: str


class Options(NamedTuple):
    """Checked options."""

    alpha: float = 0.05
    max_depth: int | None = None
    test_options: Mapping[str, Any] | None = None
    knowledge: Knowledge | None = None
    missing: str = "error"
    collider_rule: str = "mean_p"
    collider_order: str = "p_value"
    seed: int | None = None
    n_jobs: int | None = None
    progress: bool | None = None
    checkpoint: str | os.PathLike[str] | None = None
    client: Any = None

    @classmethod
    def of(cls, search: str, given: Mapping[str, Any], valid: type = SearchOptions) -> "Options":
        """Check the keyword arguments of the search with this name."""
        require_known(search, given, [n for n in cls._fields if n in valid.__annotations__])
        options = cls(**given)
        options._check()
        return options

    def _check(self) -> None:
        if not isinstance(self.alpha, (float, Real)) or not 0 < self.alpha < 1:
            raise InputError(f"alpha must be a number between 0 and 1; got {self.alpha!r}.")
        if self.max_depth is not None:
            require_int("max_depth", self.max_depth, 0)
        if self.n_jobs not in (None, -1):
            require_int("n_jobs", self.n_jobs, 1)
        if self.test_options is not None and not isinstance(self.test_options, Mapping):
            raise InputError(f"test_options must be a dict; got {self.test_options!r}.")
        if self.knowledge is not None and not isinstance(self.knowledge, Knowledge):
            raise InputError(f"knowledge must be a Knowledge; got {self.knowledge!r}.")
        require_choice("missing", self.missing, MISSING)
        require_choice("collider_rule", self.collider_rule, COLLIDER_RULES)
        require_choice("collider_order", self.collider_order, COLLIDER_ORDERS)
        if self.seed is not None:
            require_int("seed", self.seed, 0)
