"""Files, checks, pictures, reports and the command line of andrey-ci."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from andrey_ci_workbench.checking import check
    from andrey_ci_workbench.drawing import draw
    from andrey_ci_workbench.reading.covariances import read_covariance
    from andrey_ci_workbench.reading.graphs import read_graph
    from andrey_ci_workbench.reading.knowledge import read_knowledge
    from andrey_ci_workbench.reading.tables import read_table
    from andrey_ci_workbench.reporting import report
    from andrey_ci_workbench.writing import write

__all__ = [
    "check",
    "draw",
    "read_covariance",
    "read_graph",
    "read_knowledge",
    "read_table",
    "report",
    "write",
]

_MODULES = {
    "check": "checking",
    "draw": "drawing",
    "read_covariance": "reading.covariances",
    "read_graph": "reading.graphs",
    "read_knowledge": "reading.knowledge",
    "read_table": "reading.tables",
    "report": "reporting",
    "write": "writing",
}


def __getattr__(name: str) -> Any:
    # Imported on use, so that the command line loads only what its command needs.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
