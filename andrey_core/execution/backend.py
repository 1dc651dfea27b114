"""The choice between the CPU and a GPU, for plugins that have both."""

import os
import warnings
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


def report_unusable_gpu() -> None:
    """For "auto", where `cupy` has failed: say why, unless there is simply no GPU."""
    _, reason, present = _probe()
    if present:
        report_fallback(f"The GPU cannot be used ({reason})")


@cache
def report_fallback(cause: str) -> None:
    """Say, once for each cause, why "auto" has left a GPU for the CPU."""
    warnings.warn(f"{cause}, so the CPU is used. ANDREY_BACKEND=cpu chooses that.", stacklevel=2)


def is_out_of_memory(error: Exception) -> bool:
    """Whether CuPy's pool, CUDA's runtime or its driver has said that the device is full."""
    codes = ("cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY")
    return isinstance(error, MemoryError) or any(code in str(error) for code in codes)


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
