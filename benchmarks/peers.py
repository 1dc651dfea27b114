"""One timing of another library, through its documented calls. `speed.py` runs this.

It imports nothing of ours, so it can run in an environment that holds only the peers.
"""

import json
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from timing import best_time

Run = Callable[[Any], object] | None


def andrey(call: str, test: str, depth: int | None, gaps: bool) -> Run:
    import andrey

    if gaps or test == "normal_scores":
        return None
    if call == "query":
        where = {"rcot": "kernel.RCoT", "kci": "kernel.KCI", "cmiknn": "cmiknn.CMIknn"}
        module, name = (where | {"gpdc": "gpdc.GPDC"})[test].split(".")
        build = getattr(import_module(f"andrey.core.ci_{module}"), name)
        return lambda data: build(data)(0, 1, range(2, data.shape[1]))
    options = {"indep_test": test, "max_depth": depth}
    if call == "cdnod":
        return lambda data: andrey.cdnod(data[:, :-1], data[:, -1], **options)
    return lambda data: getattr(andrey, call)(data, **options)


def causal_learn(call: str, test: str, depth: int | None, gaps: bool) -> Run:
    from causallearn.search.ConstraintBased import CDNOD, FCI, PC
    from causallearn.utils.cit import CIT

    names = {"fisherz": "fisherz", "kci": "kci", "rcot": "rcit", "chisq": "chisq", "gsq": "gsq"}
    name = ({"fisherz": "mv_fisherz"} if gaps else names).get(test)
    quiet = {"show_progress": False}
    runs: dict[str, Run] = {
        "query": lambda data: CIT(data, name)(0, 1, list(range(2, data.shape[1]))),
        "pc": lambda data: PC.pc(data, indep_test=name, max_k=depth, **quiet),
        "fci": lambda data: FCI.fci(data, name, depth=depth or -1, **quiet),
        "cdnod": lambda data: CDNOD.cdnod(data[:, :-1], data[:, -1:], indep_test=name, **quiet),
    }
    return runs.get(call) if name else None


def tigramite(call: str, test: str, depth: int | None, gaps: bool) -> Run:
    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    where = {
        "fisherz": "parcorr.ParCorr",
        "normal_scores": "robust_parcorr.RobustParCorr",
        "cmiknn": "cmiknn.CMIknn",
        "gpdc": "gpdc.GPDC",
    }
    if gaps or test not in where:
        return None
    module, name = where[test].split(".")
    build = getattr(import_module(f"tigramite.independence_tests.{module}"), name)
    options = {"knn": 0.1, "sig_samples": 500} if test == "cmiknn" else {}
    runs: dict[str, Run] = {
        "query": lambda data: build(**options).run_test_raw(data[:, :1], data[:, 1:2], data[:, 2:]),
        "pc": lambda data: PCMCI(DataFrame(data), build(**options)).run_pcalg_non_timeseries_data(
            pc_alpha=0.05, max_conds_dim=depth
        ),
    }
    return runs.get(call)


def tetrad_port(call: str, test: str, depth: int | None, gaps: bool) -> Run:
    import pandas as pd
    from tetrad_port import TetradPort

    if gaps or test != "fisherz" or call not in ("pc", "fci", "gfci"):
        return None
    options = {"depth": depth or -1} | ({"initial_algorithm": "pc"} if call == "fci" else {})
    search = getattr(TetradPort(), f"run_{call}")
    return lambda data: search(pd.DataFrame(data).add_prefix("x"), **options)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, path, call, test, depth = json.loads(sys.argv[1])
    table = np.load(path)
    libraries = {f.__name__: f for f in (andrey, causal_learn, tigramite, tetrad_port)}
    if run := libraries[peer](call, test, depth, bool(np.isnan(table).any())):
        best_time(run, table)
