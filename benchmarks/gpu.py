"""Check and time the GPU code: `python benchmarks/gpu.py [PART ...]`, with CuPy installed.

The parts are tests, sanitizer, crossover, cmiknn and rcot. The reference package, andrey-core
with torch, is timed if it is installed.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

import andrey_core as ac
from andrey_core.data import Floats, cupy
from andrey_core.testing.simulate import simulate_graph, simulate_query

PYTEST = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]


def timed(backend: str, run: Callable[[], object], repeats: int = 7) -> tuple[float, object]:
    """The median time of whole runs, building the test included, within about five seconds."""
    os.environ["ANDREY_BACKEND"] = backend
    times: list[float] = []
    while len(times) < repeats and sum(times) < 5:
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), answer


def query(test: str, data: Floats, **options: bool) -> float:
    return ac.make_test(test, data, **options)(0, 1, range(2, data.shape[1]))  # type: ignore[arg-type]


def draw(rows: int, n_given: int = 2) -> Floats:
    return simulate_query("smooth", rows, n_given, np.random.default_rng(rows))


def tests() -> None:
    subprocess.run([*PYTEST, "plugins/cmiknn", "plugins/rcot"], check=True)


def sanitizer() -> None:
    for tool in ("memcheck", "racecheck", "initcheck"):
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        subprocess.run([*command, *PYTEST, "plugins/cmiknn", "-k", "counts_equal"], check=True)


def crossover() -> None:
    for backend in ("cpu", "cuda"):
        timed(backend, partial(query, "cmiknn", draw(200)), 1)
    for rows in (200, 400, 700, 1000, 1500, 2000, 4000):
        data = simulate_graph(8, rows, 2, np.random.default_rng(rows), np.tanh)[0]
        line = f"cmiknn {rows:>6} rows:"
        for name, run in (
            ("query", partial(query, "cmiknn", draw(rows))),
            ("pc", partial(ac.pc, data, "cmiknn", progress=False)),
        ):
            cpu, gpu = (timed(backend, run, 3)[0] for backend in ("cpu", "cuda"))
            line += f"  {name} cpu {cpu * 1e3:7.1f} ms, gpu {gpu * 1e3:7.1f} ms"
        print(line, flush=True)


def cmiknn() -> None:
    for backend in ("cpu", "cuda"):
        timed(backend, partial(query, "cmiknn", draw(200)), 1)
    for rows, residualize in ((10_000, True), (10_000, False), (40_000, True), (100_000, True)):
        run = partial(query, "cmiknn", draw(rows), residualize=residualize)
        cupy().get_default_memory_pool().free_all_blocks()
        seconds, p = timed("cuda", run)
        memory = cupy().get_default_memory_pool().total_bytes() / 1e9
        line = f"cmiknn {rows} rows, {residualize=}: {seconds * 1e3:.1f} ms, {memory:.2f} GB"
        if rows < 50_000:
            cpu, cpu_p = timed("cpu", run, 1)
            line += f"; cpu {cpu * 1e3:.0f} ms, same p-value: {p == cpu_p}"
        print(line, flush=True)
    if find_spec("andrey"):
        from andrey.core.ci_cmiknn import CMIknn

        timed("cuda", lambda: CMIknn(draw(500))(0, 1, [2, 3]), 1)
        seconds, _ = timed("cuda", lambda: CMIknn(draw(10_000))(0, 1, [2, 3]), 3)
        print(f"reference on the GPU, 10000 rows: {seconds * 1e3:.0f} ms", flush=True)


def rcot() -> None:
    for rows in (2000, 100_000, 1_000_000):
        for name, run in (
            ("query", partial(query, "rcot", draw(rows, 3))),
            (
                "pc",
                partial(ac.pc, simulate_graph(10, rows, 2, np.random.default_rng(0))[0], "rcot"),
            ),
        ):
            (cpu, a), (gpu, b) = (timed(backend, run, 3) for backend in ("cpu", "cuda"))
            same = abs(a - b) if name == "query" else a.graph == b.graph  # type: ignore[operator, attr-defined]
            print(f"rcot {name} {rows} rows: cpu {cpu:.3f} s, gpu {gpu:.3f} s ({same})", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tests, sanitizer, crossover, cmiknn, rcot)}
    print(cupy().cuda.runtime.getDeviceProperties(0)["name"].decode(), f"{os.cpu_count()} cores")
    for name in sys.argv[1:] or parts:
        parts[name]()
