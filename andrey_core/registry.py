"""From entry points to a test or a score by name."""

import inspect
import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from andrey_core.errors import InputError, PluginError
from andrey_core.hookspecs import PROJECT, PROTOCOL, Registration


@attrs.frozen
class Installed:
    """What `available_tests` or `available_scores` knows of one name."""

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


@attrs.frozen
class Registry:
    """The installed tests, or the installed scores."""

    noun: str
    group: str
    """Of entry points. The group `{group}.extras` names those that an extra would install."""
    base: str
    """The name of the class that a factory derives from; that class comes in a later layer."""

    def names(self) -> list[str]:
        """Every installed name. No plugin is loaded."""
        return sorted(_entry_points(self.group))

    def available(self) -> dict[str, Installed]:
        """Everything installed by name, with what fails to load."""
        return {name: self._describe(name) for name in self.names()}

    def distributions_of(self, name: str) -> dict[str, str]:
        """The version of each distribution that offers this name."""
        return dict(map(_distribution, _entry_points(self.group).get(name, ())))

    def find(self, name: str) -> Registration:
        """Load the plugin behind `name`, and no other."""
        points = _entry_points(self.group).get(name, [])
        if len(points) > 1:
            owners = " and ".join(_distribution(point)[0] for point in points)
            raise PluginError(
                f"The {self.noun} name {name!r} is claimed by {owners}. Uninstall one."
            )
        if points:
            return _load(self, points[0])
        installed = f"Installed: {', '.join(self.names())}."
        if extras := _entry_points(f"{self.group}.extras").get(name):
            package = extras[0].module
            raise InputError(
                f"The {self.noun} {name!r} is not installed. In a clone of andrey-ci, run "
                f"`pip install ./plugins/{package.removeprefix(f'{PROJECT}_')}` "
                f"(distribution {package.replace('_', '-')}). {installed}"
            )
        raise InputError(f"No {self.noun} named {name!r}. {installed}")

    def _describe(self, name: str) -> Installed:
        owners = self.distributions_of(name)
        try:
            found = self.find(name)
        except PluginError as error:
            return Installed(name, ", ".join(owners), error=str(error))
        [(owner, version)] = owners.items()
        options = dict(option_defaults(found.factory))
        return Installed(name, owner, version, found.summary, options, found.factory.kinds)


TESTS = Registry("test", "andrey_ci", "CITest")
SCORES = Registry("score", "andrey_ci_scores", "Score")


def available_tests() -> dict[str, Installed]:
    """Every installed test by name, those that fail to load included."""
    return TESTS.available()


def available_scores() -> dict[str, Installed]:
    """Every installed score by name, those that fail to load included."""
    return SCORES.available()


find_test = TESTS.find


def option_defaults(factory: Any) -> dict[str, Any]:
    """The options of a test or score: its constructor's named arguments after the data."""
    return {
        parameter.name: None if parameter.default is parameter.empty else parameter.default
        for parameter in _parameters(factory)[1:]
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    }


def positional_options(factory: Any) -> list[str]:
    """The names of a constructor's positional arguments, beginning with the data."""
    return [p.name for p in _parameters(factory) if p.kind <= p.POSITIONAL_OR_KEYWORD] or ["data"]


def given_options(factory: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments after the data in a call of `factory`, by name."""
    data, *names = positional_options(factory)
    return dict(zip(names, args[1:])) | {k: v for k, v in keywords.items() if k != data}


@cache
def _parameters(factory: Any) -> list[inspect.Parameter]:
    """Those of its constructor. One that only passes on `*args, **options` has its parent's."""
    found: list[inspect.Parameter] = []
    for up in factory.__mro__[:-1]:
        if "__init__" in vars(up):
            found = list(inspect.signature(up.__init__).parameters.values())[1:]
            if not found or found[0].kind != found[0].VAR_POSITIONAL:
                break
    return found


def _entry_points(group: str) -> dict[str, list[EntryPoint]]:
    return _scan(group, tuple(sys.path))


@cache
def _scan(group: str, path: tuple[str, ...]) -> dict[str, list[EntryPoint]]:
    # Scanning takes longer than a small search, so it is done once for each import path.
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=group):
        found.setdefault(point.name, []).append(point)
    return found


@cache
def _names(distribution: Any) -> tuple[str, str]:
    return (distribution.name, distribution.version) if distribution else ("unknown", "")


def _distribution(point: EntryPoint) -> tuple[str, str]:
    return _names(point.dist)


@cache
def _load(registry: Registry, point: EntryPoint) -> Registration:
    noun, hook = registry.noun, f"{PROJECT}_{registry.noun}s"
    owner = f"The {noun} {point.name!r} of {_distribution(point)[0]}"
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(sys.modules[Registration.__module__])
    try:
        manager.register(point.load())
        manager.check_pending()
        offered = {one.name: one for some in getattr(manager.hook, hook)() for one in some}
    except (Exception, SystemExit) as error:
        raise PluginError(f"{owner} failed to load: {type(error).__name__}: {error}") from error
    if point.name not in offered:
        raise PluginError(
            f"{owner} is an entry point, but {point.value} returns no Registration of that name "
            f"from an `{hook}` hook."
        )
    found = offered[point.name]
    if found.protocol != PROTOCOL:
        older = "the plugin" if found.protocol < PROTOCOL else "andrey-ci"
        raise PluginError(
            f"{owner} was written for version {found.protocol} of the {noun} protocol, and this "
            f"andrey-ci speaks version {PROTOCOL}. Upgrade {older}."
        )
    if registry.base not in [up.__name__ for up in getattr(found.factory, "__mro__", ())]:
        raise PluginError(
            f"{owner} must have a subclass of andrey_core.{registry.base} as its factory."
        )
    return found
