import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chi2, norm, rankdata, zscore

import andrey_core as ac
from andrey_core.regression import gaussian_factor
from andrey_core.testing.simulate import simulate_query


def gram(points):
    return np.exp(-cdist(points, points, "sqeuclidean") / 2)


def dense_kci(data, residualize):
    """The statistic, and the weights of its null law, from whole matrices."""
    n, given = len(data), tuple(range(2, data.shape[1]))
    columns = zscore(norm.ppf(rankdata(data, axis=0) / (n + 1)) if residualize else data)
    pair, z = [columns[:, :1], columns[:, 1:2]], columns[:, 2:] / np.sqrt(len(given) or 1)
    shared = np.eye(n) - 1 / n
    if not given:
        a, b = (shared @ gram(v) @ shared for v in pair)
        weights = np.outer(np.linalg.eigvalsh(a)[-30:], np.linalg.eigvalsh(b)[-30:]) / (n - 1) ** 2
        return np.sum(a * b) / n, weights.ravel() * (n - 1) / n
    own, ridge = [shared, shared], 1e-3
    if residualize:
        stage, ridge = ac.RegressionStage(ac.as_table(data)), 1.0
        shared = np.eye(n) - stage.basis(given).rows.T @ stage.basis(given).rows
        pair, own = (
            [stage.residual_scores(i, given)[:, None] for i in (0, 1)],
            [np.eye(n), np.eye(n)],
        )
        for i in (0, 1):
            stage.fit(i, given).remove(own[i])
    maker = ridge * np.linalg.solve(shared @ gram(z) @ shared + ridge * np.eye(n), shared)
    if ac.tie_ranks(data)[0] > ac.tie_ranks(data)[1]:
        pair, own = pair[::-1], own[::-1]
    a = maker @ own[0] @ gram(np.hstack((pair[0], z / 2))) @ own[0] @ maker
    b = maker @ own[1] @ gram(pair[1]) @ own[1] @ maker
    scale = np.sqrt(np.diag(np.linalg.matrix_power(maker, 4))) / np.diag(maker @ maker)
    return np.sum(a * b) / n, np.linalg.eigvalsh(a * b * np.outer(scale, scale)) / n


@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize("n_given", [0, 1, 2, 3])
@pytest.mark.parametrize("strength", [0.0, 0.2])
def test_low_rank_answer_is_the_dense_one(residualize, n_given, strength):
    rng = np.random.default_rng(n_given)
    data = simulate_query("smooth", 400, n_given, rng, "u-shaped", strength)
    test, given = ac.make_test("kci", data, residualize=residualize), range(2, 2 + n_given)
    statistic, weights = dense_kci(data, residualize)
    assert test.statistic(0, 1, given) == pytest.approx(statistic, rel=1e-3)
    first, second, third = (np.sum(weights**k) for k in (1, 2, 3))
    freedom = second**3 / third**2
    matched = chi2.sf((statistic - first) * np.sqrt(freedom / second) + freedom, freedom)
    assert test(0, 1, given) == pytest.approx(matched, abs=2e-3)
    drawn = np.mean(rng.chisquare(1, (5000, len(weights))) @ weights > statistic)
    assert test(0, 1, given) == pytest.approx(drawn, abs=0.01 + 0.1 * drawn)


def test_factor_meets_its_tolerance_with_few_columns():
    points = np.random.default_rng(0).standard_normal((2, 800))
    factor = gaussian_factor(points, 400, mean_error=1e-6)
    assert len(factor) < 200
    assert np.abs(gram(points.T) - factor.T @ factor).mean() < 1e-6


@pytest.mark.parametrize("family", ["periodic", "step", "spread", "binary", "counts"])
def test_level_holds(family):
    rng = np.random.default_rng(1)
    p = [ac.make_test("kci", simulate_query(family, 200, 2, rng))(0, 1, [2, 3]) for _ in range(150)]
    assert np.mean(np.array(p) <= 0.05) <= 0.10


def test_effect_whose_sign_changes_with_the_condition_is_found():
    data = simulate_query("smooth", 500, 1, np.random.default_rng(2), "moderated", 0.5)
    assert ac.make_test("kci", data)(0, 1, [2]) < 1e-3


def test_names_of_categories_do_not_matter():
    rng = np.random.default_rng(3)
    site, group, (x, y) = rng.integers(4, size=300), np.arange(300) % 3, rng.normal(size=(2, 300))
    found = []
    for names in (np.array(list("abcd")), np.array(list("cadb"))):
        data = {"x": x + site, "y": y + site**2, "site": names[site], "group": names[group]}
        test = ac.make_test("kci", data)
        found.append([test("x", "y", ["site"]), test("x", "group", ["y"]), test("site", "group")])
    assert found[0] == pytest.approx(found[1], abs=1e-6)
    assert min(found[0]) > 0.01


def test_15000_rows_need_no_square_matrix():
    data = simulate_query("smooth", 15_000, 2, np.random.default_rng(4), "u-shaped", 0.1)
    tracemalloc.start()
    p = ac.make_test("kci", data)(0, 1, [2, 3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert p < 1e-6
    assert peak < 15_000**2 * 8 / 5


def test_table_past_the_limit_is_refused_naming_a_test_that_scales():
    with pytest.raises(ac.InputError, match=r"at most 100,000 rows.*100,001.*rcot"):
        ac.make_test("kci", np.zeros((100_001, 2)))


@pytest.mark.parametrize(
    "option", [{"width": 0}, {"width": np.nan}, {"max_rank": 1.5}, {"residualize": "no"}]
)
def test_bad_option_is_named(option):
    with pytest.raises(ac.InputError, match=f"{next(iter(option))} must be"):
        ac.make_test("kci", np.eye(5, 3), **option)


def test_column_of_ids_is_refused():
    with pytest.raises(ac.InputError, match="'id' has 100 categories"):
        ac.make_test("kci", {"id": [f"row {i}" for i in range(100)], "x": np.arange(100)})
