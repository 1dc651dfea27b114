"""Write plants.csv: simulated field plots with known, partly nonlinear causes.

    sunlight --> temperature --> growth --> height
    rainfall --> moisture --> growth <-- fertilizer

Growth peaks at a middling temperature, so the two are uncorrelated and a linear test misses
that edge. plants.graph.txt gets the true graph.
"""

from pathlib import Path

import numpy as np

ROWS = 1_000
EDGES = [
    ("sunlight", "temperature"),
    ("rainfall", "moisture"),
    ("temperature", "growth"),
    ("moisture", "growth"),
    ("fertilizer", "growth"),
    ("growth", "height"),
]


def simulate(seed: int = 0) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    sunlight = rng.uniform(3, 13, ROWS)  # Hours a day.
    rainfall = rng.gamma(6, 10, ROWS)  # Millimetres a month.
    fertilizer = rng.uniform(0, 120, ROWS)  # Kilograms a hectare.
    temperature = 10 + 1.4 * sunlight + rng.normal(0, 3, ROWS)
    moisture = 45 * np.tanh(rainfall / 80) + rng.normal(0, 4, ROWS)
    growth = (  # Millimetres a day.
        6 * np.exp(-(((temperature - 21.2) / 6) ** 2))
        + 0.2 * moisture
        + 4 * (1 - np.exp(-fertilizer / 40))
        + rng.normal(0, 1, ROWS)
    )
    height = 22 * np.sqrt(growth) + rng.normal(0, 6, ROWS)  # Centimetres.
    return {
        "sunlight": sunlight,
        "rainfall": rainfall,
        "fertilizer": fertilizer,
        "temperature": temperature,
        "moisture": moisture,
        "growth": growth,
        "height": height,
    }


def main() -> None:
    folder, columns = Path(__file__).parent, simulate()
    table = np.column_stack(list(columns.values()))
    np.savetxt(folder / "plants.csv", table, "%.2f", ",", header=",".join(columns), comments="")
    (folder / "plants.graph.txt").write_text("".join(f"{a} --> {b}\n" for a, b in EDGES))


if __name__ == "__main__":
    main()
