import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from andrey_ci_discrete.statistic import mean_deviance
from scipy import special, stats
from scipy.stats import chi2, chi2_contingency
from scipy.stats.contingency import crosstab
from shared_data import shared

import andrey_core as ac

BOTH = pytest.mark.parametrize("name", ["chisq", "gsq"])


def scipy_test(name, x, y):
    power = {"chisq": "pearson", "gsq": "log-likelihood"}[name]
    return chi2_contingency(crosstab(x, y).count, correction=False, lambda_=power)


def naive(name, data):
    strata = np.unique(data[:, 2:], axis=0, return_inverse=True)[1].ravel()
    parts = [scipy_test(name, *data[strata == s, :2].T) for s in range(strata.max() + 1)]
    statistic = sum(part.statistic for part in parts)
    return statistic, chi2.sf(statistic, sum(part.dof for part in parts))


def skewed(rows, levels, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.choice(k, rows, p=rng.dirichlet([2] * k)) for k in levels])


@BOTH
@pytest.mark.parametrize("levels", [(2, 2), (3, 7), (16, 17), (40, 2)])
@pytest.mark.parametrize("rows", [63, 512, 2001])
def test_unconditional_p_value_equals_scipys(name, levels, rows):
    data = skewed(rows, levels, rows)
    expected = scipy_test(name, *data.T).pvalue
    assert ac.make_test(name, data)(0, 1) == pytest.approx(expected, rel=1e-9)


# Few cells are counted from bits; many strata, many cells or many levels from sorted rows.
@BOTH
@pytest.mark.parametrize(
    "levels",
    [(2, 3, 2), (3, 3, 4, 3, 2), (2, 2, 7, 7, 7), (16, 16, 5, 5), (20, 3, 2), (2, 3, 30, 2)],
)
def test_textbook_sum_equals_scipys_over_the_strata_that_occur(name, levels):
    data = skewed(700, levels, 1)
    test, given = ac.make_test(name, data, correct_sparse=False), range(2, len(levels))
    assert (test.statistic(0, 1, given), test(0, 1, given)) == pytest.approx(naive(name, data))


@BOTH
def test_well_filled_strata_are_not_corrected(name):
    data = np.random.default_rng(0).integers(3, size=(5000, 4))
    assert ac.make_test(name, data)(0, 1, [2, 3]) == pytest.approx(naive(name, data)[1])


@BOTH
def test_thin_stratum_has_its_degrees_of_freedom_as_its_mean_over_all_shuffles(name):
    x, y, z = [0, 0, 1, 1, 1, 2, 0], (0, 0, 0, 1, 1, 2), [0] * 6 + [1]
    tables = [np.column_stack((x, [*order, 0], z)) for order in set(permutations(y))]
    mean = np.mean([ac.make_test(name, data).statistic(0, 1, [2]) for data in tables])
    assert mean == pytest.approx(4)


@pytest.mark.parametrize(("a", "b"), [(3, 500), (90, 200), (130, 640), (300, 330), (900, 1500)])
def test_a_cells_mean_deviance_equals_the_sum_over_its_law(a, b):
    total, seen = 2000, np.arange(a + 1)
    expected = a * b / total
    deviances = 2 * (special.xlogy(seen, seen / expected) - seen + expected)
    exact = stats.hypergeom.pmf(seen, total, a, b) @ deviances
    log_factorials = special.gammaln(np.arange(1.0, total + 2))
    assert mean_deviance(a, b, total, log_factorials) == pytest.approx(exact, rel=2e-4)


@BOTH
def test_level_holds_on_sparse_tables_where_the_textbook_sum_fails(name):
    rng = np.random.default_rng(2)
    tables = [rng.integers(3, size=(1000, 6)) for _ in range(200)]
    default, textbook = (
        np.mean([ac.make_test(name, data, **options)(0, 1, range(2, 6)) <= 0.05 for data in tables])
        for options in ({}, {"correct_sparse": False})
    )
    assert default <= 0.07
    assert textbook > 0.15


@BOTH
def test_relabelling_changes_no_p_value_and_no_graph(name):
    codes = skewed(400, (3, 3, 3, 3), 3)
    codes[:250, 1], codes[150:, 2] = codes[:250, 0], codes[150:, 0]
    tables = [codes, np.array([40, -1, 0.5])[codes], np.array(["low", "high", "mid"])[codes]]
    p = [ac.make_test(name, data)(1, 3, [0]) for data in tables]
    assert p == pytest.approx([p[0]] * 3, rel=1e-9)
    graphs = [ac.gfci(data, name).graph.edges() for data in tables]
    assert graphs[0]
    assert graphs == [graphs[0]] * 3


@BOTH
def test_continuous_column_is_refused_with_its_number_of_values(name):
    data = {"arm": np.arange(200) % 2, "dose": np.random.default_rng(0).random(200)}
    with pytest.raises(ac.InputError, match="'dose' holds 200 distinct"):
        ac.pc(data, name)


@BOTH
def test_stratum_for_every_row_is_untestable_in_memory_that_follows_the_rows(name):
    test = ac.make_test(name, np.random.default_rng(0).integers(10, size=(2000, 18)))
    assert 0 < test(0, 1, [2, 3]) <= 1
    tracemalloc.start()
    with pytest.raises(ac.UntestableError):
        test(0, 1, range(2, 18))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 2000


def test_many_text_categories_are_counted_and_ids_are_refused():
    codes = skewed(3000, (600, 2), 4)
    found = ac.make_test("chisq", codes.astype(str))(0, 1)
    assert found == pytest.approx(scipy_test("chisq", *codes.T).pvalue)
    with pytest.raises(ac.InputError, match="'id' has 3,000 categories"):
        ac.make_test("chisq", {"id": np.arange(3000).astype(str), "x": codes[:, 1]})


def test_gaps_give_the_answer_of_the_complete_rows():
    data = skewed(300, (3, 3, 2), 5).astype(float)
    data[:40, 0] = data[30:60, 2] = np.nan
    found = ac.make_test("chisq", data, missing="testwise")(0, 1, [2])
    assert found == pytest.approx(ac.make_test("chisq", data[60:])(0, 1, [2]))


def recorded(network):
    data = np.loadtxt(shared(f"peer-outputs/{network}/{network}.txt"), skiprows=1)
    marks = np.loadtxt(shared(f"peer-outputs/{network}/{network}_pc_chisq_0.05_stable_0_-1.txt"))
    found = {tuple(sorted((a, b))) for a, _, b in ac.pc(data, "chisq").graph.edges()}
    return data, found, set(map(tuple, np.argwhere(np.triu(marks)).tolist()))


def test_alarm_has_the_recorded_adjacencies():
    _, found, expected = recorded("alarm")
    # Plain PC loses this true edge to a circle of separations.
    assert found == expected | {(16, 30)}
    assert "X17 --> X31" in shared("peer-outputs/alarm/alarm.graph.txt").read_text()


def test_asia_also_keeps_the_two_true_edges_of_its_determined_column():
    data, found, expected = recorded("asia")
    assert found == expected | {(5, 6), (5, 7)}
    truth = shared("peer-outputs/asia/asia.graph.txt").read_text()
    for child in (6, 7):
        assert f"X6 --> X{child + 1}" in truth
        with pytest.raises(ac.UntestableError, match="determine"):
            ac.make_test("chisq", data)(5, child, [1, 3])
