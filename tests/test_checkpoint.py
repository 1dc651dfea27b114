import shutil
import signal
import sqlite3
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.execution import runner
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.workers import Threads
from andrey_core.testing.simulate import simulate_graph

DATA = simulate_graph(14, 400, 3, np.random.default_rng(0))[0][:, :12]


def everything(result):
    pairs = combinations(result.graph.nodes, 2)
    return (
        result.graph,
        result.conflicts,
        result.untestable,
        [result.deciding_query(*p) for p in pairs],
    )


class Counting:
    """Fisher-Z as a function that counts its calls, and ends the search at one of them."""

    def __init__(self, stop_at=None):
        self.test, self.calls, self.stop_at = ac.FisherZ(DATA), 0, stop_at

    def __call__(self, x, y, given):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        if (x + y + sum(given)) % 11 == 0:
            raise ac.UntestableError
        return self.test(x, y, given)


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
def test_an_interrupted_search_goes_on_where_it_was(search, tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoint, "due", True)
    # Chunks of one size on any machine, so that the count of calls is too.
    monkeypatch.setattr(runner, "_MOST_QUERIES", 16)
    monkeypatch.setattr(runner, "_LONGEST_SECONDS", 1e6)
    monkeypatch.setattr(Threads, "chunk_seconds", 1e6)
    options = {"n_jobs": 1} | ({"context": 0} if search is ac.cdnod else {})
    whole = Counting()
    expected = everything(search(DATA, whole, **options))
    for stop_at in (3, whole.calls // 2, whole.calls - 2):
        options["checkpoint"] = tmp_path / f"{stop_at}.db"
        with pytest.raises(KeyboardInterrupt):
            search(DATA, Counting(stop_at), **options)
        assert everything(search(DATA, rest := Counting(), **options)) == expected
        assert rest.calls < whole.calls or stop_at == 3
    assert everything(search(DATA, none := Counting(), **options)) == expected
    assert none.calls == 0


KILLED = """
import os, signal, sys, time, numpy as np, andrey_core as ac
data, calls = np.load(sys.argv[1]), iter(range(10**9))
fisherz = ac.FisherZ(data)
def test(x, y, given):
    time.sleep(0.006)
    print(x, y, given, flush=True)
    if next(calls) == 450:
        os.kill(os.getpid(), signal.SIGKILL)
    return fisherz(x, y, given)
ac.fci(data, test, checkpoint=sys.argv[2], n_jobs=1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_a_search_killed_again_and_again_finishes_with_the_same_result(tmp_path):
    np.save(tmp_path / "data.npy", DATA)
    command = [sys.executable, "-c", KILLED, tmp_path / "data.npy", tmp_path / "run.db"]
    codes = []
    while 0 not in codes and len(codes) < 12:
        codes.append(subprocess.run(command, stdout=subprocess.DEVNULL).returncode)
    assert codes[:2] == [-signal.SIGKILL] * 2
    assert codes[-1] == 0
    fisherz = ac.FisherZ(DATA)

    def test(x, y, given):
        return fisherz(x, y, given)

    resumed = ac.fci(DATA, test, checkpoint=tmp_path / "run.db")
    assert everything(resumed) == everything(ac.fci(DATA, test))


def test_bounds_from_an_early_stop_survive(tmp_path):
    first, again = (ac.pc(DATA[:150, :5], "cmiknn", checkpoint=tmp_path / "run.db") for _ in "12")
    assert everything(again) == everything(first)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": DATA + (np.arange(400) == 399)[:, None]}, "data"),
        ({"indep_test": "fisherz"}, "test"),
        ({"alpha": 0.01}, "alpha"),
        ({"seed": 5}, "seed"),
        ({"test_options": {"n_features": 4}}, "test_options"),
        ({"knowledge": ac.Knowledge(forbidden=[(0, 1)])}, "knowledge"),
        ({"max_depth": 1}, "max_depth"),
    ],
)
def test_another_searchs_checkpoint_is_refused_and_untouched(change, named, tmp_path):
    call = {"data": DATA, "indep_test": "rcot", "max_depth": 0, "checkpoint": tmp_path / "run.db"}
    ac.pc(**call)
    before = call["checkpoint"].read_bytes()
    with pytest.raises(ac.CheckpointError, match=f"differs in {named}"):
        ac.pc(**call | change)
    assert call["checkpoint"].read_bytes() == before


def test_other_files_are_refused_and_untouched(tmp_path):
    text, foreign, newer = (tmp_path / name for name in ("data.csv", "other.db", "newer.db"))
    text.write_text("a,b\n1,2\n")
    ac.pc(DATA, "fisherz", checkpoint=newer)
    for path, statement in ((foreign, "CREATE TABLE t (a)"), (newer, "PRAGMA user_version = 99")):
        database = sqlite3.connect(path)
        database.execute(statement)
        database.close()
    for path, message in ((text, "not a database"), (foreign, "not an andrey-ci"), (newer, "99")):
        before = path.read_bytes()
        with pytest.raises(ac.CheckpointError, match=message):
            ac.pc(DATA, "fisherz", checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(ac.CheckpointError, match="cannot be opened"):
        ac.pc(DATA, "fisherz", checkpoint=tmp_path / "absent" / "run.db")


def test_a_full_disk_is_a_clear_error_and_the_checkpoint_stays_usable(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def cramped(*args, **kwargs):
        database = connect(*args, **kwargs)
        database.execute("PRAGMA max_page_count = 7")  # SQLite then fails as on a full disk.
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(ac.CheckpointError, match=r"disk is full.*intact"):
            ac.pc(DATA, "fisherz", checkpoint=tmp_path / "run.db")
    resumed = ac.pc(DATA, "fisherz", checkpoint=tmp_path / "run.db")
    assert everything(resumed) == everything(ac.pc(DATA, "fisherz"))


def stored_search(**options):
    """The search whose half-finished checkpoint is in the fixtures. Its data is exact."""
    noise = (np.arange(1, 1801).reshape(300, 6) ** 3 % 1009).astype(float)
    return ac.fci(noise.cumsum(axis=1), "fisherz", n_jobs=1, seed=0, **options)


def test_a_stored_checkpoint_of_format_1_resumes(tmp_path):
    path = shutil.copy(Path(__file__).with_name("fixtures") / "checkpoint-v1.db", tmp_path)
    resumed, fresh = stored_search(checkpoint=path), stored_search()
    assert resumed.graph == fresh.graph
    assert len(resumed.graph.edges()) == 5
    for pair in combinations(range(6), 2):
        assert resumed.separating_set(*pair) == fresh.separating_set(*pair)
