"""How a result was made."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import attrs


@attrs.frozen
class Provenance:
    """The search, its settings and its data."""

    search: str
    settings: Mapping[str, Any]
    """Every option that can change the answer, the test's and the seed included."""
    n_rows: int
    digest: str
    """The SHA-256 of the data."""
    versions: Mapping[str, str]

    @property
    def tested(self) -> bool:
        """Whether the search ran a test, and not a score alone."""
        return "test" in self.settings

    @property
    def method(self) -> str:
        """The name of the test or, if there was none, of the score."""
        return self.settings["test" if self.tested else "score"]


def versions_with(plugins: Mapping[str, str]) -> dict[str, str]:
    """The versions of what computes a result: the core, its libraries, and these distributions."""
    return {**_versions(), **plugins}


@cache
def _versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in ("andrey-ci", "numpy", "scipy", "numba"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            found[name] = "unknown"
    return found
