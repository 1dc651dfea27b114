"""How often CD-NOD's third phase directs an edge rightly and wrongly."""

import argparse
import warnings
from collections.abc import Callable

import numpy as np

import andrey_core as ac

ROWS = 3000
Draw = Callable[[], np.ndarray]


def system(name: str, shift: Draw, noise: Draw) -> dict[str, np.ndarray]:
    """a causes b. Each call of `shift` is one more quantity that changes with the context."""
    z, a, e = shift() + noise(), shift() + noise(), noise()
    return {
        "slope": {"a": a, "b": (1 + 0.4 * shift()) * a + e},
        "level": {"a": a, "b": a + 0.25 * shift() + e},
        "noise": {"a": a, "b": a + np.exp(0.3 * shift()) * e},
        "curved": {"a": a, "b": 2 * np.tanh(a) + shift() + 0.5 * e},
        "confounded": {"z": z, "a": a + z, "b": (0.7 + 0.3 * shift()) * (a + z) + z + e},
        "no direction shows": {"z": z, "a": a + z, "b": 0.7 * (a + z) + z + shift() + e},
    }[name]


def shares(name: str, sites: int | None, runs: int, rng: np.random.Generator) -> str:
    """Percent right and wrong; without `sites`, the context is time."""
    time, site = np.arange(ROWS) / ROWS, np.arange(ROWS) % (sites or 1)

    def shift() -> np.ndarray:
        if sites:
            return rng.standard_normal(sites)[site]
        waves = np.sin(2 * np.pi * (rng.uniform(0.3, 4, (3, 1)) * time + rng.random((3, 1))))
        return 0.8 * rng.standard_normal(3) @ waves

    marks = []
    for _ in range(runs):
        data = system(name, shift, lambda: rng.standard_normal(ROWS))
        data["context"] = site.astype(str) if sites else time
        # Every pair depends, so that only the third phase is measured.
        marks.append(ac.cdnod(data, lambda *_: 0.0, context="context").graph.edge("a", "b"))
    return " / ".join(f"{marks.count(mark) / runs:.0%}" for mark in ("-->", "<--"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="data sets for each cell")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(args.seed)
    print("| System | 5 sites | 8 sites | 20 sites | Time |\n" + "| --- " * 5 + "|")
    for name in ("slope", "level", "noise", "curved", "confounded", "no direction shows"):
        cells = [shares(name, sites, args.runs, rng) for sites in (5, 8, 20, None)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
