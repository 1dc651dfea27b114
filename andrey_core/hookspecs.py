"""What a plugin implements."""

from typing import TYPE_CHECKING

import attrs
import pluggy

if TYPE_CHECKING:
    from andrey_core.citest.contract import CITest

GROUP = "andrey_ci"
PROTOCOL = 1

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@attrs.frozen
class Registration:
    """One test that a distribution offers."""

    name: str
    """What users pass to a search. It is also the name of the entry point."""
    factory: "type[CITest]"
    """Called as `factory(table, **options)`. Its keyword arguments are the test's options."""
    summary: str = ""
    """When the test fits, in one line."""
    protocol: int = attrs.field(
        default=1, kw_only=True, validator=attrs.validators.instance_of(int)
    )
    """The version of the test protocol that the plugin was written for."""


@hookspec
def andrey_ci_tests() -> list[Registration]:
    """Return the tests of this module. Import kernels in a test's constructor, not here."""
    raise NotImplementedError
