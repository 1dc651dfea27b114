"""How often edges recur over subsamples."""

import numpy as np
import pytest

import andrey_core as ac


@pytest.fixture(scope="module")
def data():
    a, b, e, f = np.random.default_rng(2).normal(size=(4, 400))
    return {"a": a, "b": b, "c": a + b + e, "weak": 0.25 * a + f}


def run(data, test="fisherz", **options):
    return ac.stability(ac.pc, data, test, **{"n_subsamples": 20, **options})


def test_frequencies_are_those_of_the_graphs_of_distinct_rows_and_seeds(data):
    runs = []

    def spy(table, test, **options):
        runs.append((table.values[0], options["seed"], ac.pc(table, test, **options)))
        return runs[-1][-1]

    stable = ac.stability(spy, data, "fisherz", n_subsamples=20)
    assert all(len(set(rows) & set(data["a"])) == len(rows) == 200 for rows, _, _ in runs)
    assert len({frozenset(rows) for rows, _, _ in runs}) == len({seed for _, seed, _ in runs}) == 20
    found = [result.graph.edge("weak", "a") for _, _, result in runs]
    assert 0 < stable.frequency("a", "weak") == sum(map(bool, found)) / 20 < 1
    assert stable.marks("weak", "a") == {t: found.count(t) / 20 for t in found if t}
    assert stable.frequency("c", "a") == 1
    assert stable.marks("c", "a")["<--"] == stable.marks("a", "c")["-->"] > 0.5


def test_order_and_threads_change_nothing_but_the_seed_does(data):
    rows = np.random.default_rng(0).permutation(400)
    shuffled = {name: 3 * data[name][rows] + 1 for name in reversed(data)}
    assert run(shuffled, n_jobs=3) == run(data, n_jobs=1)
    assert run(data, seed=1).counts != run(data).counts


def test_a_built_test_is_built_again_on_each_subsample(data):
    assert run(None, ac.FisherZ(data)) == run(data)
    gappy = {**data, "a": np.where(np.arange(400) < 30, np.nan, data["a"])}
    built = ac.make_test("fisherz", gappy, missing="testwise")
    assert run(gappy, built, n_subsamples=4) == run(gappy, missing="testwise", n_subsamples=4)


def test_dask_gives_the_same_counts(data):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "dashboard_address": "127.0.0.1:0", "n_workers": 1}
    options |= {"host": "127.0.0.1", "protocol": "tcp://"}
    with distributed.Client(**options, threads_per_worker=2) as client:
        assert run(data, client=client) == run(data)


def test_a_subsample_that_is_refused_is_reported_and_not_counted(data):
    twin = data["a"].copy()
    twin[0] += 1
    with pytest.warns(ac.DataWarning, match="of 20 subsamples were refused.*copies"):
        stable = run({**data, "twin": twin})
    assert stable.n_refused > 0
    assert (stable.n_subsamples + stable.n_refused, stable.frequency("b", "c")) == (20, 1)


def test_the_frames_show_frequencies(data):
    stable = run(data)
    assert list(stable.to_frame()["frequency"]) == [stable.frequency(*p) for p in stable.pairs()]
    result = ac.pc(data, "fisherz").with_stability(stable)
    assert result.to_frame()["frequency"][0] == 1
    assert "100% of 20 subsamples of 200 rows" in result.explain("a", "c")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test": lambda x, y, given: 1.0}, "holds its own data"),
        ({"test": None}, "Installed: .*fisherz"),
        ({"n_subsamples": 0}, "n_subsamples"),
        ({"fraction": 1.5}, "1.5"),
        ({"alhpa": 0.1}, "no option 'alhpa'"),
        ({"checkpoint": "a.db"}, "checkpoint"),
    ],
)
def test_bad_arguments(data, options, cause):
    with pytest.raises(ac.InputError, match=cause):
        run(data, **options)
