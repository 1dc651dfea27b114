"""Normal scores against Fisher-Z on distorted Gaussian data: the level, then skeleton errors."""

import argparse
import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import stats

import andrey_core as ac
from andrey_core.data.arrays import Floats
from andrey_core.testing.simulate import simulate_graph, simulate_query

TESTS = ("fisherz", "normal_scores")
MAPS: dict[str, Callable[[Floats], Floats]] = {
    "gauss": lambda v: v,
    "exp": np.exp,
    "cubic": lambda v: v**3,
    "heavy": lambda v: np.sinh(2 * v),
}


def level(runs: int, rng: np.random.Generator) -> bool:
    heads = " | ".join(f"{name} ({', '.join(MAPS)})" for name in TESTS)
    print(f"| Rows | Conditions | {heads} |")
    print("| --- " * 4 + "|")
    held = True
    for rows, n_given in product((200, 500, 2000), (0, 2)):
        rejected = np.zeros((len(TESTS), len(MAPS)))
        for _, (column, distort) in product(range(runs), enumerate(MAPS.values())):
            data = simulate_query("gaussian", rows, n_given, rng)
            data = distort(data / data.std(axis=0))
            for row, name in enumerate(TESTS):
                rejected[row, column] += (
                    ac.make_test(name, data)(0, 1, range(2, 2 + n_given)) <= 0.05
                )
        rates = rejected / runs
        cells = (" ".join(f"{rate:.3f}" for rate in row) for row in rates)
        print(f"| {rows} | {n_given} | {' | '.join(cells)} |", flush=True)
        held &= bool(np.all((rates[1] >= 0.03) & (rates[1] <= 0.07)))
    return held


def skeleton_errors(graphs: int, rng: np.random.Generator) -> bool:
    print("\n| Columns | Rows | Gaussian | exp | mixed monotone |\n" + "| --- " * 5 + "|")
    fewer = True
    for columns, rows in product((10, 20), (500, 2000)):
        differences = []
        for _ in range(graphs):
            data, edges = simulate_graph(columns, rows, 3, rng)
            mixed = np.column_stack([MAPS[rng.choice(list(MAPS))](column) for column in data.T])
            truth = set(map(frozenset, edges))
            found = [
                [{frozenset(edge[::2]) for edge in ac.pc(d, t).graph.edges()} for t in TESTS]
                for d in (data, np.exp(data), mixed)
            ]
            differences.append([len(ours ^ truth) - len(theirs ^ truth) for theirs, ours in found])
        means = np.mean(differences, axis=0)
        widths = stats.t.ppf(0.975, graphs - 1) * stats.sem(differences)
        cells = (f"{mean:+.1f} ± {width:.1f}" for mean, width in zip(means, widths))
        print(f"| {columns} | {rows} | {' | '.join(cells)} |", flush=True)
        fewer &= bool((means[1:] < 0).all())
    return fewer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="data sets for each level")
    parser.add_argument("--graphs", type=int, default=20, help="DAGs for each row of errors")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ac.DataWarning)
    generator = np.random.default_rng(args.seed)
    raise SystemExit(not (level(args.runs, generator) & skeleton_errors(args.graphs, generator)))
