"""The choice between the CPU and a GPU, for plugins that have both."""

import os
from functools import cache
from typing import Any

from andrey_core.errors import InputError, require_choice


def requested_backend() -> str:
    """`ANDREY_BACKEND`: "auto" (the default), "cpu" or "cuda"."""
    backend = os.environ.get("ANDREY_BACKEND", "").strip().lower() or "auto"
    require_choice("ANDREY_BACKEND", backend, ("auto", "cpu", "cuda"))
    return backend


def cupy() -> Any:
    """The CuPy module, or an error that says why no GPU can be used."""
    module, reason = _probe()
    if module is None:
        raise InputError(
            f"ANDREY_BACKEND is 'cuda', but no GPU can be used ({reason}). Install the plugin's "
            "cuda12 or cuda13 extra on a machine with an NVIDIA driver, or set ANDREY_BACKEND=cpu."
        )
    return module


@cache
def _probe() -> tuple[Any, str]:
    try:
        import cupy

        cupy.zeros(1).sum().get()
    except Exception as error:  # CuPy reports a missing driver, device or compiler in many ways.
        return None, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return cupy, ""
