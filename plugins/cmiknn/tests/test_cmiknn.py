import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from andrey_ci_cmiknn import CMIknn, shuffles
from andrey_ci_cmiknn.cpu import Cpu
from andrey_ci_cmiknn.layout import UNIT
from scipy import stats
from scipy.spatial import KDTree
from scipy.special import digamma

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph, simulate_query


def naive_estimate(x, y, z, k):
    def apart(*columns):
        gaps = [np.abs(np.subtract.outer(c, c).astype(float)) for c in columns]
        return np.max([np.zeros((len(x), len(x))), *gaps], axis=0)

    eps = np.sort(apart(x, y, *z), axis=1)[:, [k]]
    k_z, k_xz, k_yz = ((apart(*space) < eps).sum(axis=1) for space in (z, (x, *z), (y, *z)))
    return digamma(k) + np.mean(digamma(k_z) - digamma(k_xz) - digamma(k_yz))


@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize(
    ("rows", "n_given", "k_cmi", "k"),
    [(40, 0, 0.1, 4), (333, 1, 0.1, 33), (257, 2, 1, 1), (120, 3, 0.55, 66), (30, 1, 29, 29)],
)
def test_statistic_equals_the_naive_twin(rows, n_given, k_cmi, k, residualize):
    data = simulate_query("smooth", rows, n_given, np.random.default_rng(rows), strength=0.8)
    x, y, *z = stats.rankdata(data, axis=0).T
    test, given = CMIknn(data, k_cmi=k_cmi, residualize=residualize), range(2, 2 + n_given)
    assert test.statistic(0, 1, given) == pytest.approx(naive_estimate(x, y, z, k), abs=1e-9)
    assert test.statistic(1, 0, given) == test.statistic(0, 1, given)


@pytest.mark.parametrize("rank_type", [np.int16, np.int32])
def test_every_lane_equals_the_naive_twin(rank_type):
    rng, rows = np.random.default_rng(0), 75
    x, y, *z = (rng.permutation(rows).astype(rank_type) for _ in range(4))
    sources = rng.integers(rows, size=(3, rows, 64)).astype(rank_type)
    sources[1] //= 8  # Far nearer neighbours than the block before suggests, then far further.
    z = np.array(z) // 2
    sums, _ = Cpu().count(x, sources, y, z, 9)
    expected = [
        naive_estimate(x[block[:, lane]], y, z, 9) for block in sources for lane in range(64)
    ]
    np.testing.assert_allclose(digamma(9) + sums / UNIT / rows, expected, atol=1e-9)


def test_statistic_equals_the_reference_packages():
    # Recorded from `CMIknn(data).statistic` of andrey-core 0.10.0, which CI does not install.
    data = np.random.RandomState(1).standard_normal((400, 4))[:, ::-1].cumsum(axis=1)[:, ::-1]
    recorded = {(): 0.6505935346807732, (2,): 0.2345986724904514, (2, 3): 0.19016574768218275}
    for given, expected in recorded.items():
        assert CMIknn(data).statistic(0, 1, given) == pytest.approx(expected, abs=1e-9)


def test_more_rows_than_sixteen_bits_hold_take_linear_memory():
    rows, k = 33_000, 5
    data = simulate_query("gaussian", rows, 1, np.random.default_rng(2), strength=0.5)
    ranks = stats.rankdata(data, axis=0)
    eps = KDTree(ranks).query(ranks, k + 1, p=np.inf)[0][:, -1]
    k_z, k_xz, k_yz = (
        KDTree(ranks[:, s]).query_ball_point(ranks[:, s], eps - 0.5, p=np.inf, return_length=True)
        for s in ([2], [0, 2], [1, 2])
    )
    expected = digamma(k) + np.mean(digamma(k_z) - digamma(k_xz) - digamma(k_yz))
    test = CMIknn(data, k_cmi=k)
    tracemalloc.start()
    assert test.statistic(0, 1, [2]) == pytest.approx(expected, abs=1e-9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * 4000


def test_the_published_p_value_counts_the_shuffles_that_estimate_as_much():
    data = simulate_query("smooth", 90, 2, np.random.default_rng(3))
    test = CMIknn(data, n_permutations=70, residualize=False)
    (x, y), given = (sorted(c, key=test.ranks.__getitem__) for c in ([0, 1], [2, 3]))
    z, order = test._engine._conditions(tuple(given))
    ranks = (stats.rankdata(test.ordered.values, axis=1) - 1)[:, order]
    sources = np.hstack(list(test._engine._sources(tuple(given), z, range(2))))
    observed, *null = (naive_estimate(ranks[x][s], ranks[y], z, 9) for s in sources.T[:71])
    assert test(0, 1, [2, 3]) == (1 + np.sum(np.array(null) >= observed - 1e-12)) / 71


def test_shuffles_stay_among_near_rows_and_avoid_those_taken():
    rng, rows = np.random.default_rng(4), 300
    z = np.array([rng.permutation(rows), rng.permutation(rows)])
    apart = np.abs(z[:, :, None] - z[:, None]).max(axis=0)
    near, sources = shuffles.nearest_rows(z, 5), np.empty((rows, 64), np.int16)
    np.testing.assert_array_equal(
        np.sort(np.take_along_axis(apart, near, 1)), np.sort(apart)[:, :5]
    )
    shuffles.draw_block(rng, near, sources)
    assert (sources[:, :, None] == near[:, None]).any(axis=2).all()
    for lane in sources.T:
        counts = np.bincount(lane, minlength=rows)
        # Of the rows that share a source, all but the first found every neighbour taken.
        with_a_choice = np.bincount(lane, (counts[near] == 0).any(axis=1), rows)
        assert with_a_choice.max() <= 1


@pytest.mark.parametrize("residualize", [True, False])
def test_stopping_early_changes_no_decision(residualize):
    stopped = []

    class Early(CMIknn):
        def p_values(self, pairs, given, alpha):
            answers = super().p_values(pairs, given, alpha)
            stopped.extend(np.isin(answers.status, (ac.Status.BOUND, ac.Status.ESTIMATE)))
            return answers

    class Late(CMIknn):
        def p_values(self, pairs, given, alpha):
            return super().p_values(pairs, given, None)

    for seed in range(3):
        data = simulate_graph(6, 150, 2, np.random.default_rng(seed))[0]
        early, late = (ac.pc(None, test(data, residualize=residualize)) for test in (Early, Late))
        assert early.graph == late.graph
        for pair in combinations(range(6), 2):
            assert early.deciding_query(*pair) == late.deciding_query(*pair)
    assert any(stopped)


@pytest.mark.parametrize(
    "options",
    [{"k_cmi": k} for k in (0, 1.0, 50, -0.1, True, "0.1")]
    + [{"k_perm": 0}, {"n_permutations": 0}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        CMIknn(np.random.default_rng(0).random((50, 2)), **options)


def rejections(family, rows, n_given, runs, strength=0.0, **options):
    rng = np.random.default_rng(5)
    tables = (simulate_query(family, rows, n_given, rng, "u-shaped", strength) for _ in range(runs))
    tests = (CMIknn(data, n_permutations=59, **options) for data in tables)
    return np.mean([test(0, 1, range(2, 2 + n_given)) <= 0.05 for test in tests])


@pytest.mark.parametrize("family", ["periodic", "step", "spread", "rounded", "rare binary"])
def test_the_level_holds_by_default(family):
    assert rejections(family, 300, 3, 300) <= 0.10


def test_the_published_method_does_not_hold_it():
    assert rejections("periodic", 500, 3, 100, residualize=False) > 0.15


def test_it_finds_dependence_that_is_not_monotone():
    assert rejections("smooth", 500, 2, 60, strength=0.4) > 0.7


def test_what_is_called_exact_or_shown_was_counted(monkeypatch):
    z, a, b = np.random.default_rng(0).standard_normal((3, 200))
    data, copies, count = {"x": z + a, "y": z + a + 0.1 * b, "z": z}, [], Cpu.count

    def counting(self, x, sources, *rest):
        copies.append(sources.shape[0] * sources.shape[2])
        return count(self, x, sources, *rest)

    monkeypatch.setattr(Cpu, "count", counting)
    test = ac.make_test("cmiknn", data, n_permutations=4999)
    query = ac.Queries.sharing([(0, 1)], [2])
    assert ac.Asker(test).ask(query, 0.05).status[0] == ac.Status.ESTIMATE
    assert sum(copies) == 64
    assert ac.Asker(test).ask(query).status[0] == ac.Status.EXACT
    assert sum(copies) >= 64 + 5000


def test_a_search_marks_an_estimate_as_one():
    class Hasty(ac.CITest):
        def p_values(self, pairs, given, alpha):
            status = ac.Status.EXACT if alpha is None else ac.Status.ESTIMATE
            answers = ac.Answers.blank(len(pairs), status)
            answers.p[:] = 0.002 if alpha is None else 0.001
            return answers

    result = ac.pc(None, Hasty(np.random.default_rng(0).random((50, 3))))
    assert len(result.graph.edges()) == 3
    query = result.deciding_query(0, 1)
    assert (query.p_value, query.estimated) == (0.001, True)


def test_the_published_method_gives_the_p_value_of_the_ranks_despite_a_shared_outlier():
    found = []
    for outlier in (10, 1e9, 1e300):
        data = np.random.default_rng(3).standard_normal((200, 3))
        data[:, :2] += data[:, 2:]
        data[0] = outlier
        found.append(ac.make_test("cmiknn", data, residualize=False)(0, 1, [2]))
    assert found[0] == found[1] == found[2] > 0.01
