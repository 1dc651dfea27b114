"""Where the neighbours are counted."""

import os
import warnings
from functools import cache
from typing import Any, Protocol

import numpy as np

from andrey_ci_cmiknn.cpu import Cpu
from andrey_ci_cmiknn.cuda import Cuda
from andrey_ci_cmiknn.layout import LANES
from andrey_core import InputError, PluginError
from andrey_core.data import Floats, Ints, cupy, gpu_fault, requested_backend

GPU_THRESHOLD = 1_000_000
"""Rows squared from which "auto" uses a GPU."""


class Counter(Protocol):
    """Counts neighbours for a batch of copies of x. Every counter gives the same numbers."""

    first_batch: int
    """How many blocks to count before the first chance to stop."""

    def count(self, x: Ints, sources: Ints, y: Ints, z: Ints, k: int) -> tuple[Ints, Floats]:
        """For each copy `x[sources[block, :, lane]]`: the sum over rows of `psi(k_z) - psi(k_xz)
        - psi(k_yz)` in integer units, and the chi-squared of its trend with y."""
        ...


def choose_counter(rows: int) -> Counter:
    """The counter that `ANDREY_BACKEND` and `ANDREY_CMIKNN_GPU_THRESHOLD` ask for."""
    backend = requested_backend()
    if backend == "cpu" or (backend == "auto" and rows * rows < _threshold()):
        return Cpu()
    try:
        gpu = _checked_gpu(cupy())
    except InputError:
        if backend == "cuda":
            raise
        if fault := gpu_fault():
            report_fallback(f"The GPU cannot be used ({fault})")
        return Cpu()
    if not isinstance(gpu, str):
        return gpu if backend == "cuda" else _WhileItFits(gpu)
    if backend == "cuda":
        raise PluginError(f"{gpu}. Set ANDREY_BACKEND=cpu.")
    report_fallback(gpu)
    return Cpu()


class _WhileItFits:
    """A GPU until its memory runs out, and then the CPU."""

    def __init__(self, gpu: Counter) -> None:
        self.counter, self.first_batch = gpu, gpu.first_batch

    def count(self, x: Ints, sources: Ints, y: Ints, z: Ints, k: int) -> tuple[Ints, Floats]:
        counter = self.counter
        try:
            return counter.count(x, sources, y, z, k)
        except Exception as error:
            if isinstance(counter, Cpu) or not _is_out_of_memory(error):
                raise
        self.counter = Cpu()
        report_fallback("cmiknn has run out of GPU memory")
        return self.counter.count(x, sources, y, z, k)


@cache
def report_fallback(cause: str) -> None:
    """Say, once for each cause, why "auto" has left a GPU for the CPU."""
    warnings.warn(f"{cause}, so the CPU is used. ANDREY_BACKEND=cpu chooses that.", stacklevel=2)


def _is_out_of_memory(error: Exception) -> bool:
    """Whether CuPy's pool, CUDA's runtime or its driver has said that the device is full."""
    codes = ("cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY")
    return isinstance(error, MemoryError) or any(code in str(error) for code in codes)


def _threshold() -> float:
    text = os.environ.get("ANDREY_CMIKNN_GPU_THRESHOLD", "").strip() or str(GPU_THRESHOLD)
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"ANDREY_CMIKNN_GPU_THRESHOLD must be a count of rows squared; got {text!r}.")


@cache
def _checked_gpu(xp: Any) -> Cuda | str:
    """The GPU, if a small query gives the CPU's counts on it; else why it cannot be used."""
    rng, rows = np.random.default_rng(0), 203
    x, y, *z = (rng.permutation(rows).astype(np.int16) for _ in range(4))
    query = x, rng.integers(rows, size=(2, rows, LANES)).astype(np.int16), y, np.array(z), 20
    try:
        gpu = Cuda(xp)
        if all(map(np.array_equal, gpu.count(*query), Cpu().count(*query))):
            return gpu
        reason = "its counts differ from the CPU's"
    except Exception as error:  # The compiler and the driver have many errors of their own.
        reason = f"{type(error).__name__}: {error}"
    return f"cmiknn cannot use this GPU ({reason})"
