"""Searches on a local cluster of worker processes."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import combinations

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

distributed = pytest.importorskip("distributed")
DATA = simulate_graph(8, 300, 2.5, np.random.default_rng(0))[0]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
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


def test_chunks_reach_every_worker(client, tmp_path):
    def test(x, y, given):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.02)
        return 1.0

    client.wait_for_workers(2)
    ac.pc(DATA, test, client=client)
    assert len(list(tmp_path.iterdir())) == 2


WITHOUT_US = "import sys; sys.modules['andrey_core'] = None; "
DASK = "from dask.__main__ import main; main()"
LOCAL_PAGES = "--dashboard-address=127.0.0.1:0"
ENDLESS = """
import pathlib, sys, time, distributed, numpy as np, andrey_core as ac
class Slow(ac.CITest):
    def p_value(self, x, y, given, marker=sys.argv[2]):
        pathlib.Path(marker).touch()
        time.sleep(0.1)
        return 0.0
test, client = Slow(np.random.default_rng(0).random((50, 12))), distributed.Client(sys.argv[1])
ac.pc(None, test, client=client)
"""


def soon(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Processes(ExitStack):
    """A scheduler that cannot import andrey-ci, and what joins it, each in its own process."""

    def start(self, *args):
        process = subprocess.Popen([sys.executable, "-c", *args], stderr=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def worker(self, prefix=""):
        options = "--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"
        self.start(prefix + DASK, "worker", self.address, *options, LOCAL_PAGES)


@pytest.fixture
def apart():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with Processes() as group:
        group.address = f"tcp://127.0.0.1:{port}"
        options = "--no-dashboard", LOCAL_PAGES, f"--host={group.address}"
        group.scheduler = group.start(WITHOUT_US + DASK, "scheduler", *options)
        group.client = distributed.Client(group.address, set_as_default=False, timeout=60)
        group.callback(group.client.close, timeout=2)
        yield group


def test_the_scheduler_needs_nothing_of_ours_and_keeps_nothing(apart, tmp_path):
    def held():
        return apart.client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.tasks, *dask_scheduler.worker_plugins]
        )

    apart.worker()
    client, before = apart.client, held()
    assert ac.pc(DATA, "fisherz", client=client).graph == ac.pc(DATA, "fisherz").graph
    there, here = (
        ac.stability(ac.pc, DATA, "fisherz", n_subsamples=5, client=c) for c in (client, None)
    )
    assert there == here
    with pytest.raises(ac.PluginError, match="ZeroDivisionError"):
        ac.pc(DATA, lambda x, y, given: 1 / 0, client=client)
    soon(lambda: held() == before)
    doomed = apart.start(ENDLESS, apart.address, tmp_path / "began")
    soon((tmp_path / "began").exists)
    assert held() != before
    doomed.kill()
    soon(lambda: held() == before and not any(client.has_what().values()))


@pytest.mark.parametrize("call", [ac.pc, lambda *args, **kw: ac.stability(ac.pc, *args, **kw)])
def test_a_worker_without_the_package_and_a_lost_scheduler_are_named(apart, call):
    apart.worker(WITHOUT_US)
    with pytest.raises(ac.PluginError, match=r"worker cannot load .*andrey_core"):
        call(DATA, "fisherz", client=apart.client)
    apart.client.retire_workers(close_workers=True)
    threading.Timer(1, apart.scheduler.kill).start()
    with pytest.raises(ac.AndreyError, match="scheduler has stopped"):
        call(DATA, "fisherz", client=apart.client)
