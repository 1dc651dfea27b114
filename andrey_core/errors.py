"""The errors and warnings that the library raises."""

from collections.abc import Collection, Iterable
from numbers import Integral


class AndreyError(ValueError):
    """The base of every error raised on purpose."""


class InputError(AndreyError):
    """The data, an argument or an option cannot be used."""


class UntestableError(InputError):
    """A query has no answer on this data. A search keeps the edge and records the query."""


class PluginError(AndreyError):
    """A test could not be loaded, raised, or returned something that is not a p-value."""


class BudgetError(AndreyError):
    """One edge would need more queries than any search can finish."""


class CheckpointError(AndreyError):
    """A checkpoint cannot be read or written, or belongs to another search."""


class DataWarning(UserWarning):
    """Something in the table may make the graph wrong."""


class SampleSizeWarning(UserWarning):
    """There are fewer rows than the test is known to hold its level with."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote the first few items for a message."""
    shown = [repr(item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}; got {value!r}.")


def require_int(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, refusing anything but a whole number within the bounds."""
    if isinstance(value, (int, Integral)) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be an integer {bounds}; got {value!r}.")


def require_flag(name: str, value: object) -> bool:
    """Return `value` as a bool, refusing text such as "false", which would count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def require_known(owner: str, given: Iterable[str], valid: Collection[str]) -> None:
    """Refuse option names that `owner` does not have."""
    if unknown := [name for name in given if name not in valid]:
        raise InputError(
            f"{owner} has no option {listing(unknown)}. Options: {', '.join(valid) or 'none'}."
        )
