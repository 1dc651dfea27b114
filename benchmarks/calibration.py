"""Each test's level and power on simulated queries, as tables and as one figure."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import andrey_core as ac
from andrey_core.data.arrays import Floats
from andrey_core.testing.simulate import DEPENDENCES, FAMILIES, simulate_query
from andrey_core.threads import serial_blas, thread_limit

METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "fisherz": ("fisherz", {}),
    "normal_scores": ("normal_scores", {}),
    "rcot": ("rcot", {}),
    "rcot as published": ("rcot", {"residualize": False}),
    "cmiknn": ("cmiknn", {}),
    "cmiknn as published": ("cmiknn", {"residualize": False}),
    "kci": ("kci", {}),
    "gpdc": ("gpdc", {}),
}
STRENGTH = 0.25
Cell = tuple[str, int, int, str, float]
"""The arguments of `simulate_query`, less the generator."""


def p_values(method: str, args: argparse.Namespace, cell: Cell) -> Floats:
    family, rows, n_given, dependence, strength = cell
    name, options = METHODS[method]
    if name == "cmiknn":
        options = options | {"n_permutations": args.shuffles}
    rng = np.random.default_rng([args.seed, list(FAMILIES).index(family), rows, n_given])
    warnings.simplefilter("ignore", ac.SampleSizeWarning)
    found = np.empty(args.runs)
    with thread_limit(1), serial_blas:
        for run in range(args.runs):
            data = simulate_query(family, rows, n_given, rng, dependence, strength)
            found[run] = ac.make_test(name, data, seed=run, **options)(0, 1, range(2, 2 + n_given))
    return found


def measure(method: str, cells: list[Cell], args: argparse.Namespace) -> Floats:
    with ProcessPoolExecutor(args.jobs) as pool:
        return np.array(list(pool.map(partial(p_values, method, args), cells)))


def level(args: argparse.Namespace) -> None:
    """False rejections at 0.05 for every family and size, and in the tail."""
    sizes = [tuple(map(int, size.split(","))) for size in args.sizes]
    for method in args.methods or ["rcot"]:
        cells = [(family, rows, k, "linear", 0.0) for family in args.families for rows, k in sizes]
        p = measure(method, cells, args).reshape(len(args.families), len(sizes), -1)
        rates = (p <= 0.05).mean(axis=2)
        print(f"{method:26}" + "".join(f"{size:>9}" for size in args.sizes) + "  at 0.01")
        for family, row, tail in zip(args.families, rates, (p <= 0.01).mean(axis=(1, 2))):
            print(f"{family:26}" + "".join(f"{rate:9.3f}" for rate in (*row, tail)))
        for label, row in (("mean", rates.mean(axis=0)), ("worst", rates.max(axis=0))):
            print(f"{label:26}" + "".join(f"{rate:9.3f}" for rate in row))
        print(f"pooled at 0.01: {(p <= 0.01).mean():.4f}; at 0.001: {(p <= 0.001).mean():.4f}")


def figure(args: argparse.Namespace) -> None:
    """Level and power of every test at 500 rows and two conditions."""
    import matplotlib.pyplot as plt

    methods = args.methods or list(METHODS)
    panels = {
        "False rejections at alpha 0.05, by kind of null": {
            family: (family, 500, 2, "linear", 0.0) for family in FAMILIES
        },
        "Power, by kind of dependence": {
            kind: ("gaussian", 500, 2, kind, STRENGTH) for kind in DEPENDENCES
        },
    }
    heights = [len(cells) for cells in panels.values()]
    canvas, axes = plt.subplots(2, figsize=(8, 9.5), height_ratios=heights, layout="constrained")
    for axis, (title, cells), colours, span in zip(
        axes, panels.items(), ("Reds", "Blues"), ((0.07, 0.6), (0.1, 1.3))
    ):
        rates = np.array([(measure(m, [*cells.values()], args) <= 0.05).mean(1) for m in methods]).T
        axis.imshow(rates, cmap=colours, vmin=span[0], vmax=span[1], aspect="auto")
        for (row, column), rate in np.ndenumerate(rates):
            ink = "white" if rate > 0.65 * span[1] else "black"
            axis.text(column, row, f"{rate:.2f}", ha="center", va="center", color=ink, size=9)
        axis.set_xticks(range(len(methods)), [m.replace(" as ", " as\n") for m in methods], size=9)
        axis.set_yticks(range(len(cells)), list(cells), size=9)
        axis.set_title(title, loc="left", weight="bold")
        axis.tick_params(top=False, bottom=False, left=False, labeltop=True, labelbottom=False)
        for method, column in zip(methods, rates.T):
            print(f"{title}: {method}: mean {column.mean():.3f}, largest {column.max():.3f}")
    canvas.savefig(args.out, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("level", "figure"))
    parser.add_argument("--methods", nargs="+", choices=METHODS)
    parser.add_argument(
        "--sizes", nargs="+", default=["100,2", "500,1", "500,3", "1000,6", "3000,3"]
    )
    parser.add_argument("--runs", type=int, default=400, help="data sets for each cell")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--shuffles", type=int, default=99, help="for cmiknn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, default=Path("docs/images/calibration.png"))
    arguments = parser.parse_args()
    {"level": level, "figure": figure}[arguments.part](arguments)
