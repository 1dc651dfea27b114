"""The three hottest kernels on one core, against loops that touch nothing but registers."""

import math
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from andrey_ci_cmiknn.cpu import Cpu
from andrey_ci_cmiknn.layout import LANES

from andrey_core import kernel
from andrey_core.data import aligned
from andrey_core.regression import inner, subtract
from andrey_core.simd import filled, loader, minimum, multiply_add, store
from andrey_core.threads import thread_limit

STEPS = 1_000_000
_floats, _shorts = loader(128), loader(512)


@kernel
def multiply_adds(values: Any) -> None:
    total = _floats(values, 0)
    factor = filled(total, values[0])
    for _ in range(STEPS):
        total = multiply_add(total, factor, factor)
    store(values, 0, total)


@kernel
def integer_pairs(values: Any) -> None:
    total = _shorts(values, 0)
    step = filled(total, values[0])
    for _ in range(STEPS):
        total = minimum(total + step, step)
    store(values, 0, total)


def rate(run: Callable[[], object], operations: float) -> float:
    """Billions of operations a second, at best."""
    run()
    return operations / min(timeit.repeat(run, number=1, repeat=15)) / 1e9


def counting_rate(rows: int) -> float:
    """Operations on 16-bit lanes that the scheme needs, leaving out sorts and guesses that miss."""
    rng, k = np.random.default_rng(0), rows // 10
    x, y, *z = (rng.permutation(rows).astype(np.int16) for _ in range(4))
    conditions = (np.array(z) * 0.4).astype(np.int16)
    sources = rng.integers(rows, size=(8, rows, LANES)).astype(np.int16)
    copies, needed = x[sources[0]], []
    bits = math.ceil(math.log2(rows**0.5))
    for i in range(0, rows, rows // 40):
        in_z = np.abs(conditions - conditions[:, [i]]).max(axis=0)
        in_yz = np.maximum(in_z, np.abs(y - y[i]))
        eps = np.sort(np.maximum(np.abs(copies - copies[i]), in_yz[:, None]), axis=0)[k]
        in_xz = min((in_z < eps.max()).sum(), (in_z >= eps.min()).sum())
        # Eight for a clipped distance; each bit of eps takes two on bytes; five to count in (x, z).
        needed.append((in_yz < eps.max()).sum() * (8 + bits) + in_xz * 5)
    operations = np.mean(needed) * sources.size
    return rate(lambda: Cpu().count(x, sources, y, conditions, k), operations)


def rates() -> None:
    floats, shorts = np.full(128, 0.5), np.ones(512, np.int16)
    float_peak = rate(lambda: multiply_adds(floats), 2 * 128 * STEPS)
    integer_peak = rate(lambda: integer_pairs(shorts), 2 * 512 * STEPS)
    found = [(f"CMIknn counts, {n:,} rows", counting_rate(n), integer_peak) for n in (2000, 10_000)]
    for samples in (1000, 8000):
        basis, rows, weights = aligned((96, samples)), aligned((6, samples)), np.zeros((6, 96))
        basis[:], rows[:] = 1, 1
        for name, run, operations in (
            ("Gram matrix", lambda b=basis: inner(b, b), 96 * 97),
            ("Residuals", lambda b=basis, r=rows, w=weights: subtract(r, w, b), 2 * 6 * 96),
        ):
            found.append((f"{name}, {samples:,} rows", rate(run, operations * samples), float_peak))
    print("| Kernel | Billion operations a second | Peak | Share |\n| --- | --- | --- | --- |")
    for name, reached, peak in sorted(found, key=lambda row: row[0][:4]):
        print(f"| {name} | {reached:.0f} | {peak:.0f} | {reached / peak:.0%} |")


if __name__ == "__main__":
    with thread_limit(1):
        rates()
