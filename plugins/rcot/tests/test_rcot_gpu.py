"""RCoT's array code: on a GPU where there is one, and behind a stand-in for CuPy always."""

import pickle
import sys

import numpy as np
import pytest
from andrey_ci_rcot import rcot

import andrey_core as ac
from andrey_core.data import cupy
from andrey_core.testing.simulate import as_categories, simulate_query


class DeviceArray(np.ndarray):
    def get(self):
        return np.array(self)


class StandIn:
    """NumPy, making arrays that the library takes for CuPy's."""

    def __getattr__(self, name):
        def call(*args, **kwargs):
            found = getattr(np, name)(*args, **kwargs)
            return found.view(DeviceArray) if isinstance(found, np.ndarray) else found

        return call


@pytest.fixture(params=["host", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "host":
        monkeypatch.setitem(sys.modules, "cupy", stand_in := StandIn())
        monkeypatch.setattr(rcot, "cupy", lambda: stand_in)
        return
    try:
        cupy()
    except ac.InputError:
        pytest.skip("no GPU")


def both_backends(monkeypatch, data, given, **options):
    found = []
    for backend in ("cpu", "cuda"):
        monkeypatch.setenv("ANDREY_BACKEND", backend)
        found.append(ac.make_test("rcot", data, **options)(0, 1, given))
    return found


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize("n_given", [0, 1, 2, 5])
@pytest.mark.parametrize("family", ["smooth", "step", "product", "counts", "tied conditions"])
def test_p_values_agree_with_the_cpus(family, n_given, residualize, monkeypatch):
    data = simulate_query(family, 1500, n_given, np.random.default_rng(n_given), strength=0.03)
    cpu, gpu = both_backends(monkeypatch, data, range(2, 2 + n_given), residualize=residualize)
    assert gpu == pytest.approx(cpu, abs=1e-5)


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("kink", [0, 9])
def test_a_long_table_agrees_with_the_cpus_streamed_basis(kink, monkeypatch):
    data = simulate_query("step", 40_000, 2, np.random.default_rng(0), strength=0.005)
    data[:, :2] += kink * np.abs(data[:, 2:3] + 1)
    cpu, gpu = both_backends(monkeypatch, data, [2, 3])
    assert gpu == pytest.approx(cpu, abs=1e-5)


@pytest.mark.usefixtures("device")
def test_categories_agree_with_the_cpus(monkeypatch):
    rng = np.random.default_rng(0)
    columns = dict(enumerate(simulate_query("gaussian", 1500, 2, rng).T))
    columns[0], columns[3] = as_categories(columns[0], 5, rng), as_categories(columns[3], 9, rng)
    cpu, gpu = both_backends(monkeypatch, columns, [2, 3])
    assert gpu == pytest.approx(cpu, abs=1e-5)


@pytest.mark.parametrize(("client", "worker"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_the_process_that_answers_chooses_the_backend(client, worker, monkeypatch):
    asked = []
    monkeypatch.setattr(rcot, "cupy", lambda: asked.append(1) or np)
    monkeypatch.setenv("ANDREY_BACKEND", client)
    sent = pickle.dumps(ac.make_test("rcot", np.random.default_rng(0).random((200, 2))))
    monkeypatch.setenv("ANDREY_BACKEND", worker)
    assert pickle.loads(sent)(0, 1) > 0
    assert bool(asked) == (worker == "cuda")
