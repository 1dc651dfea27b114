import itertools
import shutil
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.citest.fisherz import partial_correlation
from andrey_core.search.skeleton import shortcut
from andrey_core.testing.simulate import simulate_graph


class Listing(ac.FisherZ):
    def speedups(self):
        return ac.Speedups()


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(shortcut, "_WORTH_A_DEPTH", 0)
    monkeypatch.setattr(shortcut, "_WORTH_AN_EDGE", 2)


def sizes_of_separators(result, columns):
    pairs = itertools.combinations(range(columns), 2)
    return [len(s) if (s := result.separating_set(*pair)) is not None else None for pair in pairs]


@pytest.mark.parametrize("degree", [0, 1, 4])
@pytest.mark.parametrize("size", [1, 2, 3, 5, 8])
def test_a_set_is_found_exactly_when_one_exists(size, degree):
    rng = np.random.default_rng([size, degree])
    pool, found = np.arange(2, 13, dtype=np.int32), set()
    subsets = np.array(list(itertools.combinations(pool, size)), np.int32)
    pair = np.array([[0, 1]], np.int32)
    every = ac.Queries(
        pair.repeat(len(subsets), 0), subsets, np.arange(len(subsets) + 1, dtype="i4")
    )
    for _ in range(60):
        test = ac.FisherZ(simulate_graph(13, 150, degree, rng)[0])
        if 1e-200 < (best := ac.Asker(test).ask(every).p.max()) < 0.99:
            for alpha in (best * 0.999, best * 1.001):
                sets, settled = test.speedups().seek(
                    pair, np.array([0, 11]), pool, size, alpha, 1 << 20
                )
                assert settled[0]
                assert len(set(sets[0]) & set(pool)) == size
                assert (test(0, 1, sets[0].tolist()) > alpha) == (best > alpha)
                found.add(best > alpha)
    assert found == {False, True}


@pytest.mark.usefixtures("always")
@pytest.mark.parametrize("case", ["plain", "tiers", "collinear", "short"])
@pytest.mark.parametrize("seed", range(3))
def test_the_skeleton_is_that_of_listing_every_subset(case, seed, monkeypatch):
    # What follows the skeleton may replace a set, and the two need not have recorded the same one.
    monkeypatch.setattr(sys.modules[ac.pc.__module__], "make_consistent", lambda _, edges: edges)
    data = simulate_graph(30, 9 if case == "short" else 400, 5, np.random.default_rng(seed))[0]
    if case == "collinear":
        data[:, :3] = data[:, 3:15].reshape(-1, 3, 4).sum(axis=2)
    tiers = [range(5), range(5, 12), range(12, 20)] if case == "tiers" else []
    options = {"alpha": 0.3, "knowledge": ac.Knowledge(tiers=tiers)}
    ours, listed = (ac.pc(data, test(data), **options) for test in (ac.FisherZ, Listing))
    assert sizes_of_separators(ours, 30) == sizes_of_separators(listed, 30)


@pytest.mark.usefixtures("always")
def test_the_order_of_columns_changes_nothing():
    rng = np.random.default_rng(4)
    columns = dict(enumerate(simulate_graph(40, 500, 5, rng)[0].T))
    first = ac.pc(columns, "fisherz", alpha=0.3)
    second = ac.pc({c: 3 * columns[c] for c in rng.permutation(40).tolist()}, "fisherz", alpha=0.3)
    assert first.graph == second.graph
    for pair in itertools.combinations(range(40), 2):
        assert set(first.separating_set(*pair) or ()) == set(second.separating_set(*pair) or ())


def test_many_weak_neighbours_are_no_hub_but_strong_ones_are():
    causes = np.random.default_rng(0).standard_normal((20_000, 41))
    causes[:, 0] += 0.1 * causes[:, 1:].sum(axis=1)
    assert len(ac.pc(causes, "fisherz", alpha=1e-6).graph.edges()) == 40
    children = np.random.default_rng(1).standard_normal((20_000, 31))
    children[:, 1:] += children[:, :1]
    with pytest.raises(ac.BudgetError, match=r"0 is a hub.*max_depth"):
        ac.pc(children, "fisherz")


@pytest.mark.usefixtures("always")
def test_a_checkpoint_spares_the_searches_that_it_holds(tmp_path, monkeypatch):
    data = simulate_graph(25, 400, 5, np.random.default_rng(0))[0]
    calls, seek = [], partial_correlation.seek
    monkeypatch.setattr(partial_correlation, "seek", lambda *args: calls.append(1) or seek(*args))
    whole = ac.pc(data, "fisherz", alpha=0.3, checkpoint=(path := tmp_path / "run.db"))
    assert calls
    calls.clear()
    assert ac.pc(data, "fisherz", alpha=0.3, checkpoint=path).graph == whole.graph
    assert not calls
    for kept in range(12, -1, -2):
        with sqlite3.connect(path) as database:
            database.execute("DELETE FROM work WHERE rowid > ?", (kept,))
        database.close()
        resumed = ac.pc(data, "fisherz", alpha=0.3, checkpoint=path)
        assert sizes_of_separators(resumed, 25) == sizes_of_separators(whole, 25)
        assert resumed.graph == whole.graph


def test_a_stored_checkpoint_of_format_2_resumes(tmp_path):
    fixtures = Path(__file__).parents[1] / "fixtures"
    path = shutil.copy(fixtures / "checkpoint-v2.db", tmp_path)
    data = np.loadtxt(fixtures / "checkpoint-v2.csv", delimiter=",")
    with pytest.warns(UserWarning, match="older format"):
        resumed = ac.pc(data, "fisherz", alpha=0.3, checkpoint=path)
    listed = ac.pc(data, Listing(data), alpha=0.3)
    assert sizes_of_separators(resumed, 14) == sizes_of_separators(listed, 14)
