"""From entry points to a test by name."""

import inspect
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from andrey_core.errors import InputError, PluginError
from andrey_core.hookspecs import GROUP, PROTOCOL, Registration

# Only for the hint on how to install them; these load as any other plugin does.
_FOLDERS = {
    "rcot": "rcot",
    "cmiknn": "cmiknn",
    "normal_scores": "normal_scores",
    "kci": "kci",
    "gpdc": "gpdc",
    "chisq": "discrete",
    "gsq": "discrete",
}


@attrs.frozen
class InstalledTest:
    """What `available_tests` knows of one test."""

    name: str
    distribution: str
    version: str = ""
    summary: str = ""
    options: dict[str, Any] = attrs.field(factory=dict)
    """Each option's default."""
    kinds: tuple[str, ...] = ()
    """The kinds of column that it takes."""
    error: str | None = None
    """Why it cannot be used, if it cannot."""


def available_tests() -> dict[str, InstalledTest]:
    """Every installed test by name, those that fail to load included."""
    return {name: _describe(name) for name in sorted(_entry_points())}


def distributions_of(name: str) -> dict[str, str]:
    """The version of each distribution that offers a test of this name."""
    return dict(map(_distribution, _entry_points().get(name, ())))


def _describe(name: str) -> InstalledTest:
    points = _entry_points()[name]
    distribution = ", ".join(_distribution(point)[0] for point in points)
    try:
        found = find_test(name)
    except PluginError as error:
        return InstalledTest(name, distribution, error=str(error))
    return InstalledTest(
        name,
        distribution,
        _distribution(points[0])[1],
        found.summary,
        dict(option_defaults(found.factory)),
        found.factory.kinds,
    )


def find_test(name: str) -> Registration:
    """Load the plugin behind `name`, and no other."""
    points = _entry_points().get(name, [])
    if len(points) > 1:
        owners = " and ".join(_distribution(point)[0] for point in points)
        raise PluginError(f"The test name {name!r} is claimed by {owners}. Uninstall one.")
    if points:
        return _load(points[0])
    installed = f"Installed: {', '.join(sorted(_entry_points()))}."
    if name in _FOLDERS:
        raise InputError(
            f"The test {name!r} is not installed. In a clone of andrey-ci, run "
            f"`pip install ./plugins/{_FOLDERS[name]}` "
            f"(distribution andrey-ci-{_FOLDERS[name].replace('_', '-')}). {installed}"
        )
    raise InputError(f"No test named {name!r}. {installed}")


def option_defaults(factory: type) -> dict[str, Any]:
    """The options of a test: its constructor's named arguments after the data."""
    return _option_defaults(factory)


def positional_options(factory: type) -> list[str]:
    """The names of a test's positional arguments, beginning with the data."""
    return _positional_options(factory)


def _parameters(factory: Any) -> list[inspect.Parameter]:
    """Those of its constructor. One that only passes on `*args, **options` has its parent's."""
    found: list[inspect.Parameter] = []
    for up in factory.__mro__[:-1]:
        if "__init__" in vars(up):
            found = list(inspect.signature(up.__init__).parameters.values())[1:]
            if not found or found[0].kind != found[0].VAR_POSITIONAL:
                break
    return found


@cache
def _positional_options(factory: Any) -> list[str]:
    return [p.name for p in _parameters(factory) if p.kind <= p.POSITIONAL_OR_KEYWORD] or ["data"]


@cache
def _option_defaults(factory: Any) -> dict[str, Any]:
    parameters = _parameters(factory)[1:]
    return {
        parameter.name: None if parameter.default is parameter.empty else parameter.default
        for parameter in parameters
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    }


def _entry_points() -> dict[str, list[EntryPoint]]:
    return _scan(tuple(sys.path))


@cache
def _scan(path: tuple[str, ...]) -> dict[str, list[EntryPoint]]:
    # Scanning takes longer than a small search, so it is done once for each import path.
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        found.setdefault(point.name, []).append(point)
    return found


@cache
def _names(distribution: Any) -> tuple[str, str]:
    return (distribution.name, distribution.version) if distribution else ("unknown", "")


def _distribution(point: EntryPoint) -> tuple[str, str]:
    return _names(point.dist)


@cache
def _load(point: EntryPoint) -> Registration:
    owner = f"The test {point.name!r} of {_distribution(point)[0]}"
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(sys.modules[Registration.__module__])
    try:
        manager.register(point.load())
        manager.check_pending()
        offered = {test.name: test for tests in manager.hook.andrey_ci_tests() for test in tests}
    except (Exception, SystemExit) as error:
        raise PluginError(f"{owner} failed to load: {type(error).__name__}: {error}") from error
    if point.name not in offered:
        raise PluginError(
            f"{owner} is an entry point, but {point.value} returns no Registration of that name "
            "from an `andrey_ci_tests` hook."
        )
    found = offered[point.name]
    if found.protocol != PROTOCOL:
        older = "the plugin" if found.protocol < PROTOCOL else "andrey-ci"
        raise PluginError(
            f"{owner} was written for version {found.protocol} of the test protocol, and this "
            f"andrey-ci speaks version {PROTOCOL}. Upgrade {older}."
        )
    if not (isinstance(found.factory, type) and hasattr(found.factory, "kinds")):
        raise PluginError(f"{owner} must have a subclass of andrey_core.CITest as its factory.")
    return found
