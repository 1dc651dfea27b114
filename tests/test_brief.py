"""Brief stages, which one kernel takes in a row, against the same stages through the runner."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.search import brief
from andrey_core.testing.simulate import simulate_graph

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


class Counting(ac.FisherZ):
    """Its own `answer` has to be called, so every stage goes through the runner."""

    asked = 0

    def answer(self, queries, alpha):
        self.asked += len(queries)
        return super().answer(queries, alpha)


def table(shape, rng):
    columns, rows = int(rng.integers(3, 25)), int(rng.choice([9, 40, 400]))
    data = simulate_graph(columns, rows, 5 if shape == "dense" else 2.5, rng)[0]
    if shape == "sum":
        data[:, 0] = data[:, 1] + data[:, 2]
    elif shape == "constant":
        data[:, 1] = 3
    elif shape == "hub":
        data[:, 1:] += 2 * data[:, :1]
    return data


def assert_alike(search, data, **options):
    test = Counting(data)
    found, twin = search(data, "fisherz", **options), search(data, test, **options)
    assert test.asked
    assert (found.graph, found.conflicts) == (twin.graph, twin.conflicts)
    assert found.untestable == twin.untestable
    for name in ("outcome", "separated", "size", "bound"):
        np.testing.assert_array_equal(getattr(found.evidence, name), getattr(twin.evidence, name))
    np.testing.assert_allclose(found.evidence.p, twin.evidence.p, rtol=1e-10)
    for index in range(len(twin.evidence.p)):
        assert found.evidence.given(index) == twin.evidence.given(index)


@pytest.mark.parametrize("shape", ["sparse", "dense", "sum", "constant", "hub"])
@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_the_result_is_that_of_the_runner(search, shape):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        options = {
            "max_depth": 3 if shape == "hub" else [None, None, 0, 1, 2][seed % 5],
            "collider_rule": ["mean_p", "max_p", "majority", "conservative"][seed % 4],
            "alpha": [0.05, 0.3, 0.001][seed % 3],
        }
        assert_alike(search, table(shape, rng), **options)


def test_votes_keep_to_the_tiers():
    for seed in range(10):
        data = simulate_graph(9, 300, 3, np.random.default_rng(seed))[0]
        knowledge = ac.Knowledge(tiers=[[0, 1, 2], [3, 4], [5, 6]], not_adjacent=[(7, 8)])
        assert_alike(ac.pc, data, knowledge=knowledge)


def test_a_search_goes_on_past_the_deepest_brief_stage():
    rng = np.random.default_rng(0)
    middle = rng.normal(size=(20_000, 1)) + rng.normal(size=(20_000, 7))
    data = np.column_stack((middle, middle.sum(axis=1)[:, None] + rng.normal(size=(20_000, 2))))
    assert len(ac.pc(data, "fisherz").separating_set(7, 8)) > brief._DEEPEST
    assert_alike(ac.pc, data)


def test_a_small_search_never_leaves_the_kernels(monkeypatch):
    data = simulate_graph(8, 300, 2.5, np.random.default_rng(0))[0]
    expected = ac.pc(data, Counting(data)).graph
    monkeypatch.setattr(ac.FisherZ, "ask", None)
    assert ac.pc(data, "fisherz").graph == expected


def test_a_hub_is_refused_with_the_same_advice():
    rng = np.random.default_rng(1)
    causes = rng.normal(size=(20_000, 24))
    data = np.column_stack((causes, causes.sum(axis=1) + rng.normal(size=20_000)))
    messages = []
    for test in (ac.FisherZ(data), Counting(data)):
        test.seeks = False
        with pytest.raises(ac.BudgetError) as caught:
            ac.pc(data, test)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("search", [ac.pc, ac.fci])
def test_a_checkpoint_of_every_stage_resumes_past_the_brief_ones(search, tmp_path, monkeypatch):
    data, path = simulate_graph(20, 2000, 4, np.random.default_rng(2))[0], tmp_path / "run.db"
    for most in (10, 5, 3, 1):
        path.unlink(missing_ok=True)
        with monkeypatch.context() as patch:
            patch.setattr(brief, "_WIDEST", 0)
            whole = search(data, "fisherz", checkpoint=path)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("DELETE FROM state WHERE stage > ?", (most,))
        with monkeypatch.context() as patch:
            patch.setattr(brief, "_DEEPEST", 1)
            resumed = search(data, "fisherz", checkpoint=path)
        assert (resumed.graph, resumed.conflicts) == (whole.graph, whole.conflicts)
        np.testing.assert_allclose(resumed.evidence.p, whole.evidence.p, rtol=1e-10)
