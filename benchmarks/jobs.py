"""The jobs of the speed suite, and the tables that they run on."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from andrey_core.data.arrays import Floats
from andrey_core.testing.simulate import simulate_graph, simulate_query

Rng = np.random.Generator


def _curved(columns: int, rows: int, rng: Rng) -> Floats:
    return simulate_graph(columns, rows, 2, rng, lambda v: 1.5 * np.tanh(v))[0]


def _hub(columns: int, rows: int, rng: Rng) -> Floats:
    data = simulate_graph(columns, rows, 1, rng)[0]
    data[:, 1:] += data[:, :1]
    return data


def _sites(columns: int, rows: int, rng: Rng) -> Floats:
    data, site = _curved(columns, rows, rng), np.arange(rows) % 2
    data[:, :3] += site[:, None]
    data[:, -1] = site
    return data


def _gaps(columns: int, rows: int, rng: Rng) -> Floats:
    return np.where(rng.random((rows, columns)) < 0.1, np.nan, _curved(columns, rows, rng))


SHAPES: dict[str, Callable[[int, int, Rng], Floats]] = {
    "kinked": lambda columns, rows, rng: simulate_query("kinked", rows, columns - 2, rng),
    "linear": lambda columns, rows, rng: simulate_graph(columns, rows, 2.5, rng)[0],
    "dense": lambda columns, rows, rng: simulate_graph(columns, rows, 8, rng)[0],
    "curved": _curved,
    "ties": lambda columns, rows, rng: _curved(columns, rows, rng).round().clip(-2, 2),
    "hub": _hub,
    "sites": _sites,
    "gaps": _gaps,
}
REAL = {
    "sachs": "sachs/sachs.2005.continuous.txt",
    "airfoil": "airfoil/airfoil-self-noise.continuous.txt",
    "alarm": "peer-outputs/alarm/alarm.txt",
    "infarction": "myocardial-infarction/myocarcial-infaraction-complications.continuous.txt",
}


class Job(NamedTuple):
    call: str
    """A search, "query", or a step of the workbench."""
    test: str
    shape: str
    columns: int = 0
    rows: int = 0
    max_depth: int | None = None

    def __str__(self) -> str:
        size = f" {self.columns:,} x {self.rows:,}" * bool(self.rows)
        depth = f", depth {self.max_depth}" * bool(self.max_depth)
        return f"{self.call} {self.test}, {self.shape}{size}{depth}"

    def table(self, seed: int, folder: Path) -> Floats | None:
        """The job's data; None for a real table that is not in `folder`."""
        if self.shape in SHAPES:
            return SHAPES[self.shape](self.columns, self.rows, np.random.default_rng(seed))
        path = folder / REAL[self.shape]
        return np.genfromtxt(path, skip_header=1) if path.exists() else None


RACES = [
    Job("query", "rcot", "kinked", 4, 200),
    Job("query", "rcot", "kinked", 4, 10_000),
    Job("query", "rcot", "kinked", 4, 1_000_000),
    Job("query", "cmiknn", "kinked", 3, 200),
    Job("query", "cmiknn", "kinked", 5, 1500),
    Job("query", "kci", "kinked", 3, 2000),
    Job("query", "gpdc", "kinked", 3, 1200),
    Job("pc", "fisherz", "linear", 5, 200),
    Job("pc", "fisherz", "linear", 100, 1000),
    Job("pc", "fisherz", "linear", 30, 1_000_000),
    Job("pc", "fisherz", "linear", 2000, 500),
    Job("pc", "fisherz", "dense", 100, 5000, 3),
    Job("pc", "fisherz", "hub", 60, 3000, 3),
    Job("pc", "fisherz", "gaps", 40, 3000),
    Job("pc", "fisherz", "sachs"),
    Job("pc", "normal_scores", "ties", 100, 5000),
    Job("pc", "normal_scores", "infarction"),
    Job("pc", "rcot", "curved", 5, 300),
    Job("pc", "rcot", "curved", 30, 1000),
    Job("pc", "rcot", "curved", 10, 50_000),
    Job("pc", "rcot", "ties", 15, 3000),
    Job("pc", "rcot", "hub", 12, 1000, 3),
    Job("pc", "rcot", "gaps", 15, 1500),
    Job("pc", "rcot", "airfoil"),
    Job("pc", "rcot", "sachs"),
    Job("pc", "cmiknn", "curved", 7, 400),
    Job("pc", "kci", "curved", 8, 500),
    Job("pc", "gpdc", "curved", 6, 400),
    Job("pc", "chisq", "alarm"),
    Job("pc", "gsq", "ties", 40, 20_000),
    Job("fci", "fisherz", "linear", 200, 3000),
    Job("fci", "fisherz", "dense", 40, 5000, 3),
    Job("fci", "rcot", "curved", 15, 1500),
    Job("gfci", "fisherz", "linear", 300, 3000),
    Job("gfci", "fisherz", "dense", 40, 5000, 3),
    Job("gfci", "rcot", "curved", 15, 1500),
    Job("cdnod", "fisherz", "sites", 50, 4000),
    Job("cdnod", "rcot", "sites", 12, 2000),
]
GROWTH = [
    *(Job("pc", "fisherz", "linear", 20, rows) for rows in (10_000, 100_000, 1_000_000)),
    Job("pc", "fisherz", "linear", 1000, 2000),
    Job("pc", "fisherz", "linear", 5000, 2000),
    *(
        Job("query", "rcot", shape, 5, rows)
        for shape in ("linear", "kinked")
        for rows in (10_000, 100_000, 1_000_000)
    ),
    *(Job("query", "cmiknn", "kinked", 4, rows) for rows in (5000, 50_000)),
]
LONG = [Job("pc", "rcot", "curved", 20, 1_000_000)]
WORKBENCH = [
    Job("cli", "fisherz", "linear", 5, 200),
    Job("cli", "rcot", "curved", 10, 1000),
    Job("cli", "cmiknn", "curved", 6, 500),
    Job("cli", "fisherz", "linear", 20, 1_000_000),
    Job("read", "csv", "linear", 20, 1_000_000),
    Job("read", "csv", "linear", 5000, 200),
    Job("stability", "fisherz", "linear", 50, 2000),
    Job("stability", "rcot", "curved", 10, 1000),
    Job("export", "fisherz", "linear", 1000, 1000),
    Job("report", "fisherz", "linear", 50, 2000),
]
