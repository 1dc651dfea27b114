import tracemalloc

import numpy as np
import pytest
from andrey_ci_gpdc.distance import Ranked, distance_test
from andrey_ci_gpdc.process import NOISE_RATIOS, Process, kernel_factor
from andrey_ci_gpdc.residuals import LENGTHS
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.stats import rankdata, zscore

import andrey_core as ac
from andrey_core.testing.simulate import simulate_query


def centred_distances(values):
    ranks = rankdata(values) / len(values)
    d = np.abs(ranks[:, None] - ranks)
    return d - d.mean(axis=0) - d.mean(axis=1)[:, None] + d.mean()


def naive_correlation(x, y):
    a, b = centred_distances(x), centred_distances(y)
    return np.sqrt(np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b)))


def dense_residual(y, z, basis):
    """The best process on the grid, from whole matrices, with the mean integrated out."""
    contrasts = null_space(basis)
    v, fits = contrasts.T @ y, []
    for length in LENGTHS:
        kernel = contrasts.T @ np.exp(-cdist(z, z, "sqeuclidean") / (2 * length**2)) @ contrasts
        for noise in NOISE_RATIOS:
            covariance = kernel + noise * np.eye(len(v))
            solved = np.linalg.solve(covariance, v)
            cost = len(v) * np.log(v @ solved) + np.linalg.slogdet(covariance)[1]
            fits.append((cost, noise * contrasts @ solved))
    return min(fits, key=lambda fit: fit[0])[1]


@pytest.mark.parametrize("rows", [4, 33, 256])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_distance_correlation_and_its_traces_equal_the_quadratic_ones(rows, digits):
    x, y = np.random.default_rng(rows).standard_normal((2, rows))
    x, y = (2 * x).round(digits), (y + x**2).round(digits)
    assert distance_test(Ranked(x), Ranked(y))[0] == pytest.approx(naive_correlation(x, y))
    values = np.linalg.eigvalsh(-centred_distances(x) / rows)
    assert Ranked(x).traces == pytest.approx([np.sum(values**k) for k in (1, 2, 3)])


@pytest.mark.parametrize("digits", [0, 9])
def test_p_value_is_near_that_of_shuffles(digits):
    rng = np.random.default_rng(5)
    x, y = rng.standard_normal((2, 100))
    x, y = x.round(digits), (y + 0.2 * x).round(digits)
    a, b = centred_distances(x), centred_distances(y)
    orders = (rng.permutation(100) for _ in range(4000))
    shuffled = np.mean([np.vdot(a[i][:, i], b) >= np.vdot(a, b) for i in orders])
    assert 0.002 < shuffled < 0.5
    found = ac.make_test("gpdc", np.column_stack((x, y)))(0, 1)
    assert found == pytest.approx(shuffled, rel=0.15, abs=0.005)


@pytest.mark.parametrize("n_given", [1, 2])
def test_plain_method_equals_dense_regression_then_quadratic_correlation(n_given):
    data = simulate_query("periodic", 120, n_given, np.random.default_rng(0), strength=0.3)
    x, y, *z = zscore(data).T
    z = np.transpose(z) / np.sqrt(n_given)
    residuals = [dense_residual(v, z, np.ones((1, 120))) for v in (x, y)]
    found = ac.make_test("gpdc", data, residualize=False).statistic(0, 1, range(2, 2 + n_given))
    assert found == pytest.approx(naive_correlation(*residuals), abs=1e-4)


def test_process_with_a_mean_function_equals_the_dense_one():
    z, noise = np.random.default_rng(1).standard_normal((2, 150))
    y = z**2 + np.sin(5 * z) + 0.3 * noise
    basis = np.linalg.qr(np.vander(z, 3))[0].T
    factors = [kernel_factor(z[None], length, 200) for length in LENGTHS]
    assert max(map(len, factors)) < 75
    found = Process(factors, basis).residual(y)[0]
    assert found == pytest.approx(dense_residual(y, z[:, None], basis), abs=1e-6)
    assert np.corrcoef(found, noise)[0, 1] > 0.9


@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize("window", [20, 150])
def test_smoothed_random_walks_get_a_p_value(residualize, window):
    walks = np.random.default_rng(2).standard_normal((3, 700)).cumsum(axis=1)
    data = np.transpose([np.convolve(walk, np.hanning(window), "valid") for walk in walks])
    assert 0 <= ac.make_test("gpdc", data, residualize=residualize)(0, 1, [2]) <= 1


@pytest.mark.parametrize("family", ["periodic", "step", "spread", "binary", "counts"])
def test_level_holds(family):
    rng = np.random.default_rng(1)
    p = [ac.make_test("gpdc", simulate_query(family, 200, 1, rng))(0, 1, [2]) for _ in range(150)]
    assert np.mean(np.array(p) <= 0.05) <= 0.10


def test_15000_rows_need_no_square_matrix():
    data = simulate_query("smooth", 15_000, 2, np.random.default_rng(4), "u-shaped", 0.2)
    tracemalloc.start()
    p = ac.make_test("gpdc", data)(0, 1, [2, 3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert p < 1e-6
    assert peak < 15_000**2 * 8 / 5


def test_table_past_the_limit_is_refused_naming_a_test_that_scales():
    with pytest.raises(ac.InputError, match=r"at most 50,000 rows.*50,001.*rcot"):
        ac.make_test("gpdc", np.zeros((50_001, 2)))


@pytest.mark.parametrize("option", [{"max_rank": 0}, {"residualize": "no"}])
def test_bad_option_is_named(option):
    with pytest.raises(ac.InputError, match=f"{next(iter(option))} must be"):
        ac.make_test("gpdc", np.eye(5, 3), **option)
