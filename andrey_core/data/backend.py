"""The choice between the CPU and a GPU, for plugins that have both."""

import os
from functools import cache
from typing import Any, NamedTuple

from andrey_core.errors import InputError, require_choice

_ALSO_THE_CPU = ("numpy", "none", "mps", "metal")
"""Another package reads the same variable, and has these values too."""


class _Probe(NamedTuple):
    module: Any
    reason: str
    present: bool
    """Whether CuPy is installed and a GPU may be there, usable or not."""


def requested_backend() -> str:
    """`ANDREY_BACKEND`: "auto" (the default), "cpu" or "cuda"."""
    backend = os.environ.get("ANDREY_BACKEND", "").strip().lower() or "auto"
    backend = "cpu" if backend in _ALSO_THE_CPU else backend
    require_choice("ANDREY_BACKEND", backend, ("auto", "cpu", "cuda"))
    return backend


def cupy() -> Any:
    """The CuPy module, or an error that says why no GPU can be used."""
    module, reason, _ = _probe()
    if module is None:
        raise InputError(
            f"ANDREY_BACKEND is 'cuda', but no GPU can be used ({reason}). Install the plugin's "
            "cuda12 or cuda13 extra on a machine with an NVIDIA driver, or set ANDREY_BACKEND=cpu."
        )
    return module


def gpu_fault() -> str | None:
    """Why a GPU that is there cannot be used; None if it can, or if there is simply none."""
    module, reason, present = _probe()
    return reason if present and module is None else None


@cache
def _probe() -> _Probe:
    try:
        import cupy

        cupy.zeros(1).sum().get()
    except Exception as error:  # CuPy reports a missing driver, device or compiler in many ways.
        text = " ".join(str(error).split())
        return _Probe(None, f"{type(error).__name__}: {text[:200]}", not _means_no_gpu(error))
    return _Probe(cupy, "", True)


def _means_no_gpu(error: Exception) -> bool:
    if "cudaErrorInsufficientDriver" in str(error):  # A driver that is too old, or none.
        import cupy

        return not cupy.cuda.runtime.driverGetVersion()
    uninstalled = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
    return uninstalled or "cudaErrorNoDevice" in str(error)
