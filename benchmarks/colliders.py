"""Errors (SHD) of PC under each collider rule, on simulated graphs."""

import argparse
from collections.abc import Callable

import numpy as np

import andrey_core as ac
from andrey_core.data.arrays import Floats
from andrey_core.search.study.options import COLLIDER_RULES
from andrey_core.testing.simulate import simulate_graph

CASES: list[tuple[str, str, Callable[[Floats], Floats], int, int, float]] = [
    ("fisherz", "linear", lambda v: v, 50, 200, 2),
    ("fisherz", "linear", lambda v: v, 50, 2000, 3),
    ("fisherz", "linear", lambda v: v, 30, 10_000, 5),
    ("rcot", "tanh", lambda v: 1.5 * np.tanh(v), 15, 600, 3),
    ("rcot", "absolute value", lambda v: 1.5 * np.abs(v), 15, 1000, 2),
    ("rcot", "sine", lambda v: 1.5 * np.sin(2 * v), 15, 1000, 2.5),
    ("cmiknn", "tanh", lambda v: 1.5 * np.tanh(v), 10, 400, 2),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=30, help="data sets for each row")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"| Test | Effects | Columns x rows | Degree | {' | '.join(COLLIDER_RULES)} |")
    print("| --- " * (4 + len(COLLIDER_RULES)) + "|")
    rng = np.random.default_rng(args.seed)
    for name, label, effect, columns, rows, degree in CASES:
        errors = []
        for _ in range(args.graphs):
            data, edges = simulate_graph(columns, rows, degree, rng, effect)
            truth = ac.Graph(range(columns), [(a, "-->", b) for a, b in edges], "dag").to_cpdag()
            test = ac.make_test(name, data)
            found = (ac.pc(None, test, collider_rule=r, progress=False) for r in COLLIDER_RULES)
            errors.append([result.graph.compare(truth).shd for result in found])
        cells = " | ".join(f"{mean:.1f}" for mean in np.mean(errors, axis=0))
        print(f"| {name} | {label} | {columns} x {rows:,} | {degree} | {cells} |", flush=True)
