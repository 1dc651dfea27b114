"""Which of a subclass's methods would be passed over by those that it inherits."""

from collections.abc import Callable, Sequence
from typing import Any

_ANSWERING = ("answer", "p_values", "p_value", "compare_all", "comparer")


def keeps_speedups(cls: type) -> bool:
    """Speed-ups are true to the answers of the class that offers them, not to a subclass's."""
    return defined_at(cls, "speedups") <= min(defined_at(cls, name) for name in _ANSWERING)


def defined_at(cls: type, name: str) -> int:
    """How far up from `cls` the name is defined; past the top if it is not."""
    return next((i for i, up in enumerate(cls.__mro__) if name in vars(up)), len(cls.__mro__))


def passing_over(cls: type, base: type, chain: Sequence[str]) -> Callable[..., Any] | None:
    """Make `chain[0]` lead to the subclass's overrides of the rest. Returns what it displaces.

    In `base` each method of the chain calls the next. A class may replace one by a quicker way
    that does not, as Fisher-Z's `answer` never calls `p_value`. A subclass that then overrides a
    later method is given the one of `base` again.
    """
    name, later = chain[0], chain[1:]
    overridden = min(defined_at(cls, method) for method in later)
    if overridden >= defined_at(cls, name):
        return None
    for up in cls.__mro__[overridden:]:
        if up is base or vars(up).get(name) is vars(base)[name]:
            return None
        if any(_mentions(member, later) for member in vars(up).values()):
            return None
        parents = ["super", *(parent.__name__ for parent in up.__mro__[1:-1])]
        if (own := vars(up).get(name)) and not (_mentions(own, [name]) and _mentions(own, parents)):
            break  # It answers by itself, and asks no parent.
    displaced = getattr(cls, name)
    setattr(cls, name, vars(base)[name])
    return displaced


def _mentions(function: Any, names: Sequence[str]) -> bool:
    code = getattr(function, "__code__", function)
    inner = [const for const in getattr(code, "co_consts", ()) if hasattr(const, "co_names")]
    named = not set(names).isdisjoint(getattr(code, "co_names", ()))
    return named or any(_mentions(const, names) for const in inner)
