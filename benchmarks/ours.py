"""One timing of this library. `speed.py` runs this."""

import json
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import best_time

import andrey_core as ac


def prepare(path: Path, call: str, test: str, depth: int | None) -> Callable[[Any], object]:
    """The job as a function of the data. What it takes as given is made here, untimed."""
    options: dict[str, Any] = {"max_depth": depth, "missing": "testwise", "progress": False}
    if call == "query":
        return lambda data: ac.make_test(test, data)(0, 1, range(2, data.shape[1]))
    if call == "cdnod":
        return lambda data: ac.cdnod(data, test, context=data.shape[1] - 1, **options)
    if call == "stability":
        return lambda data: ac.stability(ac.pc, data, test, n_subsamples=100, **options)
    if call in ("pc", "fci", "gfci"):
        return partial(getattr(ac, call), indep_test=test, **options)
    from andrey_ci_workbench import read_table, write

    if call in ("cli", "read"):
        csv = path.with_suffix(".csv")
        command = [sys.executable, "-m", "andrey_ci_workbench", "pc", str(csv), "--test", test]
        if call == "read":
            return lambda _: read_table(csv)
        return lambda _: subprocess.run(command, check=True, capture_output=True)
    result = ac.pc(np.load(path), test, **options)
    suffixes = [".html"] if call == "report" else [".json", ".csv", ".dot", ".dagitty", ".txt"]
    return lambda _: [write(result, path.with_stem("out").with_suffix(s)) for s in suffixes]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _, name, *job = json.loads(sys.argv[1])
    best_time(prepare(Path(name), *job), np.load(name))
