import warnings

import numpy as np
import pytest
from andrey_ci_rcot import RCoT
from andrey_ci_rcot.moments import product_moments, quadratic_tests
from scipy import stats
from scipy.spatial.distance import pdist

import andrey_core as ac
from andrey_core.testing.simulate import DEPENDENCES, FAMILIES, as_categories, simulate_query


def hall_buckley_eagleson(weights, statistic):
    k1, k2, k3 = weights.sum(), 2 * (weights**2).sum(), 8 * (weights**3).sum()
    freedom = 8 * k2**3 / k3**2
    return stats.chi2.sf(np.sqrt(2 * freedom / k2) * (statistic - k1) + freedom, freedom)


def naive_rcot(test, x, y, given):
    """The published method, with explicit ridge regression and eigenvalues."""
    data, rows = test.columns.T, test.table.n_rows
    given = sorted(given, key=test.ranks.__getitem__)

    def features(columns, count, rng):
        points = stats.qmc.Halton(len(columns) + 1, seed=rng).random(count)
        frequencies = stats.norm.ppf(points[:, :-1]) / np.median(pdist(data[:500, columns]))
        angles = data[:, columns] @ frequencies.T + 2 * np.pi * points[:, -1]
        return stats.zscore(np.sqrt(2) * np.cos(angles))

    a, b = (features([v], 5, test.rng("variable", v, *given)) for v in (x, y))
    if given:
        c = features(given, 100, test.rng("conditions", *given))
        ridged = np.vstack((c, np.sqrt(1e-10 * rows) * np.eye(100)))
        a, b = (
            f - c @ np.linalg.lstsq(ridged, np.vstack((f, np.zeros((100, 5)))))[0] for f in (a, b)
        )
    statistic = rows * np.sum((a.T @ b / rows) ** 2)
    products = (a[:, :, None] * b[:, None]).reshape(rows, -1)
    weights = np.linalg.eigvalsh(np.cov(products.T, bias=True))
    return statistic, hall_buckley_eagleson(weights, statistic)


@pytest.mark.parametrize("n_given", [0, 1, 2, 4])
def test_the_published_method_equals_its_naive_twin(n_given):
    data = simulate_query("smooth", 700, n_given, np.random.default_rng(n_given), strength=0.05)
    test, given = RCoT(data, residualize=False), range(2, 2 + n_given)
    statistic, p = naive_rcot(test, 0, 1, given)
    assert test.statistic(0, 1, given) == pytest.approx(statistic, rel=1e-5)
    assert test(0, 1, given) == pytest.approx(p, rel=1e-4)


@pytest.mark.parametrize("rows", [5, 777, 40_000])
def test_the_kernel_equals_plain_array_code(rows):
    rng = np.random.default_rng(rows)
    a, b, moderators = (rng.standard_normal((n, rows)) for n in (3, 2, 2))
    weights, scales = rng.uniform(1, 2, rows), rng.uniform(0.3, 1, 8)
    terms = [(i, j, -1, 0) for i in range(3) for j in range(2)] + [(0, 0, 0, 6), (0, 0, 1, 6)]
    products = np.array([a[i] * b[j] * (moderators[k] if k >= 0 else 1) for i, j, k, _ in terms])
    products *= scales[:, None]
    moments = product_moments([a], [b], moderators, weights, np.array(terms))
    ((total, p_values),) = quadratic_tests(moments, scales, np.array([0, 6, 8]))
    assert total == pytest.approx(np.sum(products.sum(axis=1) ** 2))
    for span, p in zip((slice(0, 6), slice(6, 8)), p_values, strict=True):
        statistic = np.sum(products[span].sum(axis=1) ** 2)
        spectrum = np.linalg.svd(products[span] * weights, compute_uv=False) ** 2
        assert p == pytest.approx(hall_buckley_eagleson(spectrum, statistic))


def rejections(draw, runs, **options):
    rng = np.random.default_rng(1)
    tests = (RCoT(draw(rng), **options) for _ in range(runs))
    return np.mean([test(0, 1, range(2, test.table.n_columns)) <= 0.05 for test in tests])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_level_holds_by_default(family):
    assert rejections(lambda rng: simulate_query(family, 1000, 2, rng), 250) <= 0.10


@pytest.mark.parametrize(("family", "n_given"), [("periodic", 3), ("step", 1)])
def test_the_published_method_does_not_hold_it(family, n_given):
    def draw(rng):
        return simulate_query(family, 1500, n_given, rng)

    assert rejections(draw, 30, residualize=False) > 0.4


@pytest.mark.parametrize(("rows", "n_given"), [(100, 2), (150, 2), (300, 3)])
def test_the_level_holds_with_many_jumps_in_a_short_table(rows, n_given):
    assert rejections(lambda rng: simulate_query("staircase", rows, n_given, rng), 600) <= 0.10


@pytest.mark.parametrize("levels", [(2, 2, 2), (3, 0, 12), (12, 12, 0), (7, 4, 5), (0, 0, 12)])
def test_the_level_holds_on_mixed_columns(levels):
    def draw(rng):
        z, w, *noise = rng.standard_normal((4, 800))
        site = as_categories(z, levels[2], rng) if levels[2] else z
        if levels[2]:
            z = rng.standard_normal(12)[np.unique(site, return_inverse=True)[1]]
        x, y = (z + np.sin(w) + e for e in noise)
        pair = [as_categories(v, n, rng) if n else v for v, n in zip((x, y), levels)]
        return dict(enumerate([*pair, site, w]))

    assert rejections(draw, 250) <= 0.10


def test_it_finds_dependence_between_categories():
    def draw(rng):
        x, y, z = simulate_query("gaussian", 800, 1, rng, strength=0.4).T
        return {0: as_categories(x, 5, rng), 1: as_categories(y, 8, rng), 2: z}

    assert rejections(draw, 40) > 0.8


@pytest.mark.parametrize("dependence", DEPENDENCES)
def test_it_finds_each_kind_of_dependence(dependence):
    assert rejections(lambda rng: simulate_query("smooth", 500, 2, rng, dependence, 0.4), 50) > 0.85


@pytest.mark.parametrize(("residualize", "rows"), [(False, 500), (True, 100)])
def test_few_rows_warn_once_on_the_first_conditional_query(residualize, rows):
    data = np.random.default_rng(0).standard_normal((rows, 4))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        RCoT(data, residualize=residualize)(0, 1, [2])
        short = RCoT(data[1:], residualize=residualize)
        short(0, 1)
        assert not caught
        short(0, 1, [2])
        short(0, 1, [3])
    assert [warning.category for warning in caught] == [ac.SampleSizeWarning]


@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize("option", ["n_features", "n_features_cond"])
def test_feature_counts_matter_and_must_be_positive(option, residualize):
    data = simulate_query("smooth", 600, 2, np.random.default_rng(0))
    default, fewer = (RCoT(data, residualize=residualize, **o) for o in ({}, {option: 1}))
    assert default(0, 1, [2, 3]) != fewer(0, 1, [2, 3])
    with pytest.raises(ValueError, match=option):
        RCoT(data, residualize=residualize, **{option: 0})


def test_an_id_column_is_refused():
    with pytest.raises(ValueError, match="'id' has 100 categories"):
        RCoT({"id": [f"row {i}" for i in range(100)], "x": np.arange(100.0)})


@pytest.mark.parametrize("given", [(), (0,), (0, 1, 2)])
def test_a_batch_of_every_kind_of_column_answers_as_each_pair_alone(given):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((20, 400))
    values[3:] += np.sign(values[0]) + values[1] * values[2] * rng.random((17, 1))
    columns = dict(enumerate(values))
    columns[4], columns[6], columns[9] = values[4] > 0, values[6].round(), 2 * values[0] + 1
    columns[11], columns[12] = as_categories(values[11], 4, rng), np.arange(400) < 9
    pairs = rng.permutation([(x, y) for x in range(3, 20) for y in range(3, x)])
    together = ac.Asker(RCoT(columns)).ask(ac.Queries.sharing(pairs, given))
    for i in range(0, len(pairs), 3):
        alone = ac.Asker(RCoT(columns)).ask(ac.Queries.sharing(pairs[i : i + 1], given))
        assert together.status[i] == alone.status[0]
        assert together.p[i] == pytest.approx(alone.p[0], abs=1e-9)
    assert together.status.any() == bool(given)
