"""Searches on a local cluster of worker processes."""

import os
import signal
import sys
from itertools import combinations

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

distributed = pytest.importorskip("distributed")
DATA = simulate_graph(8, 300, 2.5, np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def everything(result):
    return result.graph, [result.deciding_query(*pair) for pair in combinations(range(8), 2)]


@pytest.mark.parametrize(
    ("search", "name"),
    [(ac.pc, "fisherz"), (ac.fci, "rcot"), (ac.gfci, "normal_scores"), (ac.pc, "cmiknn")],
)
def test_a_cluster_gives_the_answers_of_one_thread(client, search, name):
    assert everything(search(DATA, name, client=client)) == everything(search(DATA, name, n_jobs=1))


def test_gaps_and_the_seed_reach_the_workers(client, monkeypatch):
    monkeypatch.setenv("ANDREY_SEED", "9")
    data = np.where(np.random.default_rng(1).random(DATA.shape) < 0.03, np.nan, DATA)
    options = {"missing": "testwise", "test_options": {"n_permutations": 63}}
    there, here = (ac.pc(data, "cmiknn", client=c, **options) for c in (client, None))
    assert everything(there) == everything(here)


def test_a_worker_without_the_plugin_says_so(client):
    def hide():
        hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if "ci_rcot" in name}
        sys.modules["andrey_ci_rcot"] = None
        return len(hidden)

    client.run(hide)
    try:
        with pytest.raises(ac.PluginError, match="worker cannot load the test rcot"):
            ac.pc(DATA, "rcot", client=client)
    finally:
        client.run(lambda: sys.modules.pop("andrey_ci_rcot"))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    fisherz, home, marker = ac.FisherZ(DATA), os.getpid(), tmp_path / "killed"

    def test(x, y, given):
        if len(given) == 1 and os.getpid() != home and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return fisherz(x, y, given)

    assert everything(ac.pc(DATA, test, client=client)) == everything(ac.pc(DATA, test))
    assert marker.exists()
