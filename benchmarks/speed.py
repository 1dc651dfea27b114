"""Time every test, search and workbench step beside the other libraries, with peak memory.

Each timing is a process of its own, one at a time. Output is Markdown. It needs Linux.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from jobs import GROWTH, LONG, RACES, WORKBENCH, Job

HERE = Path(__file__).parent
PEERS = ("andrey", "causal_learn", "tigramite", "tetrad_port")


def measure(python: str, library: str, job: Job, path: Path, limit: float) -> tuple[float, float]:
    """Seconds and peak gigabytes. The seconds are infinite past `limit`, and NaN with no result."""
    script = HERE / ("peers.py" if library in PEERS else "ours.py")
    task = json.dumps([library, str(path), job.call, job.test, job.max_depth])
    errors = subprocess.DEVNULL if library in PEERS else None
    command = [python, str(script), task]
    try:
        output = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=errors, timeout=limit
        ).stdout
    except subprocess.TimeoutExpired:
        return np.inf, np.nan
    for line in output.splitlines():
        if line.startswith(b'{"seconds"'):
            return json.loads(line)["seconds"], json.loads(line)["gigabytes"]
    return np.nan, np.nan


def shown(seconds: float) -> str:
    if not np.isfinite(seconds):
        return "stopped" if seconds > 0 else ""
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def run_part(jobs: list[Job], peers: tuple[str, ...], args: argparse.Namespace) -> None:
    heads = ["Job (columns x rows)", "Ours", "Peak GB", *peers, *["Lead"] * bool(peers)]
    print(f"\n| {' | '.join(heads)} |\n" + "| --- " * len(heads) + "|")
    for job in jobs:
        if args.only not in str(job) or (table := job.table(args.seed, args.data)) is None:
            continue
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "table.npy"), table)
            if job.call in ("cli", "read"):
                pl.DataFrame(table).write_csv(path.with_suffix(".csv"), float_precision=5)
            del table
            sides = [(sys.executable, "ours", job, path, 1800.0)]
            sides += [(args.peers, peer, job, path, args.limit) for peer in peers]
            rounds = [[measure(*side) for side in sides] for _ in range(args.rounds)]
        (ours, *theirs), (peak, *_) = np.fmin.reduce(rounds).T
        cells = [str(job), shown(ours), f"{peak:.2f}", *map(shown, theirs)]
        if peers:
            best = np.fmin.reduce(theirs)
            cells.append(f"{best / ours:.1f}x" if np.isfinite(best) else "")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["races", "growth", "workbench", "long"])
    parser.add_argument("--only", default="", help="keep the jobs whose name holds this text")
    parser.add_argument("--peers", help="a Python that has the other libraries")
    parser.add_argument("--libraries", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--limit", type=float, default=60, help="seconds for a peer's process")
    parser.add_argument("--rounds", type=int, default=1, help="turns for each library, for noise")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the real tables' folder")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts = {"races": RACES, "growth": GROWTH, "workbench": WORKBENCH, "long": LONG}
    for part in arguments.parts:
        raced = part == "races" and arguments.peers
        run_part(parts[part], tuple(arguments.libraries) if raced else (), arguments)
