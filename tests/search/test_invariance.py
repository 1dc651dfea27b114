"""The same data gives the same answer."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.execution import runner
from andrey_core.testing.simulate import as_categories, simulate_graph, simulate_query

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TESTS = [
    ("fisherz", {}),
    ("normal_scores", {}),
    ("rcot", {}),
    ("rcot", {"residualize": False, "n_features_cond": 25}),
    ("cmiknn", {"n_permutations": 150}),
    ("cmiknn", {"n_permutations": 150, "residualize": False}),
]


def table(seed, columns=6, rows=250):
    rng = np.random.default_rng(seed)
    data = simulate_graph(columns, rows, 2.5, rng, lambda v: v + np.sin(v))[0]
    data[:, 1], data[:, 2] = data[:, 1].round(), data[:, 2] > np.median(data[:, 2])
    data[:, 3] = data[:, 3] > np.median(data[:, 3])
    return pd.DataFrame(data, columns=[f"c{i}" for i in range(columns)])


def disguised(frame, seed):
    rng = np.random.default_rng(seed)
    frame = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])].copy()
    for name in frame.select_dtypes("number"):
        frame[name] = frame[name] * 10 ** rng.uniform(-2, 2) + rng.uniform(-50, 50)
    return frame


def assert_same(first, second):
    assert first.graph.edges() == second.graph.edges()
    assert first.conflicts == second.conflicts
    for a, b in combinations(first.graph.nodes, 2):
        assert first.separating_set(a, b) == second.separating_set(a, b)
        if query := first.deciding_query(a, b):
            assert second.deciding_query(a, b).p_value == pytest.approx(query.p_value, abs=1e-6)


@pytest.mark.parametrize(("name", "options"), TESTS)
def test_p_values_ignore_every_order_and_units(name, options):
    frame, rng = table(0), np.random.default_rng(1)
    queries = [rng.permutation(frame.columns)[: rng.integers(2, 6)].tolist() for _ in range(25)]
    first, second = (ac.make_test(name, f, **options) for f in (frame, disguised(frame, 2)))
    expected = [first(x, y, given) for x, y, *given in queries]
    found = [second(y, x, given[::-1]) for x, y, *given in queries[::-1]]
    assert found[::-1] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rows", [10_000, 34_000])
@pytest.mark.parametrize("seed", range(4))
def test_nearly_equal_conditions_do_not_let_rounding_into_a_p_value(rows, seed):
    frame = pd.DataFrame(
        simulate_query("correlated conditions", rows, 2, np.random.default_rng(seed))
    )
    first, second = (ac.make_test("rcot", f)(0, 1, [2, 3]) for f in (frame, disguised(frame, seed)))
    assert second == pytest.approx(first, abs=1e-6)


@pytest.mark.parametrize(("name", "options"), TESTS)
@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_searches_ignore_order_units_and_threads(search, name, options):
    frame = table(3)
    assert_same(
        search(frame, name, test_options=options, n_jobs=1),
        search(disguised(frame, 4), name, test_options=options, n_jobs=3),
    )


@pytest.mark.parametrize("rule", ["mean_p", "max_p", "majority", "conservative", "sepset"])
@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_noisy_searches_ignore_order_and_chunking(search, rule, monkeypatch):
    for seed in range(8):
        frame = table(seed, columns=22, rows=120).iloc[:, :19]
        options = {"collider_rule": rule, "alpha": 0.1}
        first = search(frame, "fisherz", n_jobs=1, **options)
        with monkeypatch.context() as patch:
            patch.setattr(runner, "_MOST_QUERIES", 7)
            assert_same(first, search(disguised(frame, seed), "fisherz", n_jobs=3, **options))


@pytest.mark.parametrize("name", ["fisherz", "rcot", "cmiknn"])
def test_an_array_with_shuffled_columns_gives_the_same_graph(name):
    data = simulate_graph(6, 200, 2.5, np.random.default_rng(5))[0]
    order = np.random.default_rng(6).permutation(6).tolist()
    moved = ac.pc(data[:, order], name).graph.edges()
    renamed = ac.Graph(range(6), [(order[a], mark, order[b]) for a, mark, b in moved])
    assert renamed == ac.pc(data, name).graph


@pytest.mark.parametrize("name", ["normal_scores", "rcot", "cmiknn"])
def test_testwise_deletion_ignores_order_and_units(name):
    frame = table(7, columns=5).mask(
        np.random.default_rng(8).random((250, 5)) < [0.1, 0.1, 0, 0, 0]
    )
    assert_same(*(ac.pc(f, name, missing="testwise") for f in (frame, disguised(frame, 9))))


@pytest.mark.parametrize("search", [ac.pc, ac.gfci, ac.cdnod])
def test_renaming_categories_changes_nothing(search):
    frame = table(10, rows=600)
    frame["c0"] = as_categories(frame["c0"].to_numpy(), 4, np.random.default_rng(0))
    frame["c4"] = pd.qcut(frame["c4"], 6, labels=list("abcdef")).astype(str)
    renamed = disguised(frame, 11).replace(dict(zip("abcdef", "QZAMBY")) | {"level 0": "x"})
    extra = {"context": "c4"} if search is ac.cdnod else {}
    assert_same(search(frame, "rcot", **extra), search(renamed, "rcot", **extra))


def test_tie_ranks_follow_the_columns():
    frame = table(12)
    moved = disguised(frame, 13)
    assert dict(zip(frame, ac.tie_ranks(frame))) == dict(zip(moved, ac.tie_ranks(moved)))
    assert sorted(ac.tie_ranks(frame)) == list(range(6))


def test_the_seed_comes_from_the_argument_then_the_environment(monkeypatch):
    def p(**options):
        return ac.make_test("rcot", table(14), residualize=False, **options)("c0", "c5", ["c4"])

    monkeypatch.delenv("ANDREY_SEED", raising=False)
    unset, seven = p(), p(seed=7)
    assert unset == p(seed=0) != seven
    monkeypatch.setenv("ANDREY_SEED", "7")
    assert (p(), p(seed=0)) == (seven, unset)
    monkeypatch.setenv("ANDREY_SEED", "seven")
    with pytest.raises(ValueError, match=r"ANDREY_SEED.*'seven'"):
        p()
