"""From a name, a function or a built score to the one that a search runs on."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from andrey_core.data.kinds import MISSING, check_kinds, require_complete
from andrey_core.data.table import Table, as_table
from andrey_core.errors import InputError, PluginError, require_choice, require_known
from andrey_core.registry import SCORES, option_defaults
from andrey_core.scores.checked import CheckedScore
from andrey_core.scores.contract import Score
from andrey_core.scores.deletion import TestwiseScore

AnyScore = str | Score | Callable[[Table], Any]
"""A name, a built score, or a function from a table to an object with `gains`."""


def make_score(name: str, data: Any, *, missing: str = "error", **options: Any) -> Score:
    """Build the installed score `name` over `data`, with its own `options`.

    `missing="testwise"` takes each gain on the rows where its columns are all observed.
    """
    factory = SCORES.find(name).factory
    check_choice(name, options)
    table = _table(data, missing)
    check_kinds(table, f"The score {name}", factory.kinds, factory.rank_based, SCORES)
    if table.complete or factory.takes_gaps:
        score = factory(table, **options)
    else:
        score = TestwiseScore(table, factory, options)
    if not hasattr(score, "table"):
        raise PluginError(f"The score {name} must call `super().__init__(data)` as it is built.")
    score.name = name
    return score


def as_score(
    score: AnyScore | None,
    data: Any,
    missing: str = "error",
    score_options: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> Score:
    """The checked score for a search, with `name`, `table` and `settings()`.

    `data` may be None if the score is built. Such a score keeps its own way with gaps. A named
    score with the option `seed` gets the search's, unless `score_options` has one.
    """
    require_choice("missing", missing, MISSING)
    score = check_choice(score, score_options)
    if isinstance(score, str):
        options = dict(score_options or {})
        if seed is not None and "seed" in option_defaults(SCORES.find(score).factory):
            options.setdefault("seed", seed)
        made = make_score(score, data, missing=missing, **options)
        return CheckedScore(made, made.table, score)
    if isinstance(score, Score):
        own = getattr(score, "table", None)
        if data is None and own is None:
            raise InputError(f"The score {score.name} has no table, so pass the data.")
        table = as_table(own if data is None else data)
        if isinstance(own, Table) and own is not table and own.digest != table.digest:
            raise InputError(
                f"The score {score.name} was built on other data. Pass None as the data, or pass "
                "the score's name."
            )
        checked = CheckedScore(score, table, score.name)
    else:
        checked = from_function(score, _table(data, missing))
    inner = checked.inner
    if isinstance(inner, Score) and isinstance(own := getattr(inner, "table", None), Table):
        check_kinds(own, f"The score {inner.name}", inner.kinds, inner.rank_based, SCORES)
    return checked


def check_choice(score: AnyScore | None, options: Mapping[str, Any] | None) -> AnyScore:
    """Return `score`, refusing what is wrong with it or its options whatever the data."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"score_options must be a dict; got {options!r}.")
    if isinstance(score, str):
        valid = option_defaults(SCORES.find(score).factory)
        require_known(f"The score {score}", options or {}, valid)
    elif not (isinstance(score, Score) or callable(score)):
        raise InputError(
            f"score must be a name, a Score or a function from a table to one; got {score!r}. "
            f"Installed: {', '.join(SCORES.names())}."
        )
    elif options:
        raise InputError("score_options goes with a score's name. Build this one with its options.")
    return score


def from_function(function: Callable[[Table], Any], table: Table) -> CheckedScore:
    """The score that `function` gives for `table`, whatever its kinds of column."""
    factory, options = function, {}
    if isinstance(function, partial) and not function.args:
        factory, options = function.func, function.keywords
    # The core deletes rows for a class that defines `local` and takes no gaps.
    if (
        not table.complete
        and isinstance(factory, type)
        and issubclass(factory, Score)
        and not (factory.takes_gaps or factory.local is Score.local)
    ):
        built: Any = TestwiseScore(table, factory, options)
    else:
        built = function(table)
    if not hasattr(built, "gains"):
        raise PluginError(f"{name_of(function)} must return a Score, not {type(built).__name__}.")
    return CheckedScore(built, table, name_of(function))


def name_of(score: AnyScore) -> str:
    """A name that is the same in every process, for results and checkpoints."""
    if isinstance(score, partial):
        return f"{name_of(score.func)}{(*score.args, score.keywords)}"
    if isinstance(score, str | Score):
        return score if isinstance(score, str) else score.name
    return getattr(score, "__qualname__", type(score).__qualname__)


def _table(data: Any, missing: str) -> Table:
    require_choice("missing", missing, MISSING)
    table = as_table(data)
    if missing == "error":
        require_complete(table)
    return table
