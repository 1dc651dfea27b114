"""What a plugin implements."""

from typing import Any

import attrs
import pluggy

PROJECT = "andrey_ci"
PROTOCOL = 1

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@attrs.frozen
class Registration:
    """One test or score that a distribution offers."""

    name: str
    """What users pass to a search. It is also the name of the entry point."""
    factory: type[Any]
    """A subclass of `CITest` or `Score`, called as `factory(table, **options)`."""
    summary: str = ""
    """When it fits, in one line."""
    protocol: int = attrs.field(
        default=1, kw_only=True, validator=attrs.validators.instance_of(int)
    )
    """The version of the protocol that the plugin was written for."""


@hookspec
def andrey_ci_tests() -> list[Registration]:
    """Return the tests of this module. Import kernels in a test's constructor, not here."""
    raise NotImplementedError


@hookspec
def andrey_ci_scores() -> list[Registration]:
    """Return the scores of this module. Import kernels in a score's constructor, not here."""
    raise NotImplementedError
