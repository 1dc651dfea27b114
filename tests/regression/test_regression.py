import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline

import andrey_core as ac
from andrey_core.data.ranks import order_and_ranks
from andrey_core.regression import gaussian_factor, shapes, three_cumulant_tail
from andrey_core.regression.design import Design, evaluate
from andrey_core.regression.rows import inner, orthonormalize, remove
from andrey_core.testing.simulate import as_categories, simulate_query


@pytest.mark.parametrize("samples", [30, 1500, 40_001])
@pytest.mark.parametrize(("m", "k"), [(1, 1), (3, 6), (7, 27)])
def test_row_algebra_equals_numpy(samples, m, k):
    rng = np.random.default_rng(samples)
    a, b = rng.standard_normal((m, samples)), rng.standard_normal((k, samples))
    np.testing.assert_allclose(inner(a, b), a @ b.T, atol=1e-9)
    np.testing.assert_allclose(inner(b, b), b @ b.T, atol=1e-9)
    basis = orthonormalize(np.vstack((b[:1], 2 * b[:1], b[1:], b.sum(axis=0))), 0.0)
    np.testing.assert_allclose(basis @ basis.T, np.eye(k), atol=1e-9)
    expected = a - np.linalg.lstsq(b.T, a.T)[0].T @ b
    remove(a, basis)
    np.testing.assert_allclose(a, expected, atol=1e-8)


def test_splines_equal_scipys():
    values, out = np.random.default_rng(0).uniform(-3, 3, 200), np.empty((9, 200))
    shapes.splines(values, -2.0, 2.0, out)
    knots = np.linspace(-4, 4, 13)
    expected = BSpline.design_matrix(values.clip(-2, 2), knots, 3, extrapolate=True).toarray()
    np.testing.assert_allclose(out / 6, expected.T, atol=1e-12)


@pytest.mark.parametrize("shift", [0, 1e9, 1e15])
def test_ranks_equal_scipys(shift):
    rng = np.random.default_rng(1)
    values = np.vstack((rng.standard_normal((2, 3000)), rng.poisson(2, 3000) * -1.0)) * 50 + shift
    values[0, :2] = 0.0, -0.0
    ranks = order_and_ranks(values)[1]
    np.testing.assert_array_equal(ranks, 2 * stats.rankdata(values, axis=1) - 2)


@pytest.mark.parametrize(
    "effect",
    [
        lambda z, e: np.cos(2 * z[0]) + 3 * (z[1] > 0.3) + e,
        lambda z, e: np.exp(z[0] + z[1] + e),
        lambda z, e: 2 * z[0] * np.tanh(z[4]) + e,
        lambda z, e: z[0] - z[1] + 1e-3 * e,
    ],
)
def test_the_residual_recovers_the_noise(effect):
    *z, e = np.random.default_rng(2).standard_normal((6, 6000))
    stage = ac.RegressionStage(ac.as_table(np.column_stack([*z, effect(z, e)])))
    scores = stage.residual_scores(5, (0, 1, 2, 3, 4))
    assert np.corrcoef(scores, e)[0, 1] > 0.96
    assert stage.residual_scores(5, (0, 1, 2, 3, 4)) is scores


@pytest.mark.parametrize(
    "family", ["tied conditions", "zero-inflated conditions", "heavy conditions"]
)
def test_the_basis_is_orthonormal_on_awkward_conditions(family):
    rng = np.random.default_rng(3)
    for _ in range(100):
        n_given = int(rng.integers(1, 5))
        table = ac.as_table(simulate_query(family, int(rng.integers(40, 800)), n_given, rng))
        rows = ac.RegressionStage(table).basis(tuple(range(2, 2 + n_given))).rows
        np.testing.assert_allclose(rows @ rows.T, np.eye(len(rows)), atol=2e-5)


@pytest.mark.parametrize("family", ["smooth", "tied conditions", "zero-inflated conditions"])
def test_a_streamed_basis_removes_what_the_stored_one_does(family):
    rng = np.random.default_rng(4)
    data = simulate_query(family, 40_001, 3, rng)
    columns = {**dict(enumerate(data.T)), 4: as_categories(data[:, 4], 4, rng)}
    basis = ac.RegressionStage(ac.as_table(columns)).basis((2, 3, 4))
    assert not isinstance(basis.span, np.ndarray)
    assert len(basis.span) == len(basis.rows)
    rows = data.T[:2]
    expected = rows - rows @ basis.rows.T @ basis.rows
    remove(rows, basis.span)
    np.testing.assert_allclose(rows, expected, atol=1e-6)


@pytest.mark.parametrize("samples", [300, 40_001])
def test_a_steps_weight_is_the_reciprocal_of_what_the_basis_leaves_of_it(samples):
    values = np.random.default_rng(5).exponential(size=(samples, 1))
    basis = ac.RegressionStage(ac.as_table(values)).basis((0,))
    (weights,) = basis.candidates.step_weights
    for place in (5, samples // 3, samples - 9):
        step = 1.0 * (values[:, 0] <= np.sort(values[:, 0])[place])
        left = step - basis.rows @ step @ basis.rows
        assert weights[place] == pytest.approx(1 / (left @ left), rel=1e-3)


@pytest.mark.parametrize("knot", [-1.5, 0.0, 0.9])
def test_a_kink_is_chosen_exactly_when_it_gains_more_than_the_step(knot):
    z, e = np.random.default_rng(6).standard_normal((2, 40_001))
    basis = ac.RegressionStage(ac.as_table(z[:, None])).basis((0,))
    rows = np.array([np.abs(z - knot) + 0.01 * e, np.abs(z - knot)])
    remove(rows, basis.span)
    residual, true_kink = rows
    gain, (column,) = (residual @ true_kink) ** 2 / (true_kink @ true_kink), basis.columns
    column.kinks.write_if_better(residual, 1.05 * gain, out := np.zeros(len(z)))
    assert not out.any()
    column.kinks.write_if_better(residual, 0.95 * gain, out)
    assert z[out > 0].min() == pytest.approx(knot, abs=0.03)


def test_a_long_table_takes_one_function_for_each_kink_or_jump():
    *z, e = np.random.default_rng(7).standard_normal((4, 100_000))
    y = np.abs(z[0]) + np.maximum(z[1], 0.5) + (z[2] > 0.3) + 0.08 * e
    stage = ac.RegressionStage(ac.as_table(np.column_stack([*z, y])))
    fit = stage.fit(3, (0, 1, 2))
    link_splines = 6
    assert len(y) - fit.freedom - len(fit.basis.span) == 3 + link_splines


@pytest.mark.parametrize("likeness", [0.0, 0.9999])
def test_kinks_ignore_the_order_of_rows_and_units(likeness):
    rng = np.random.default_rng(8)
    x, y, a, b = rng.standard_normal((4, 50_000))
    b = likeness * a + np.sqrt(1 - likeness**2) * b
    data = np.column_stack((x + 9 * np.abs(a), y + 9 * np.abs(a) - 6 * np.abs(b - 1), a, b))
    moved = rng.permutation(data) * [3, 1e-4, 7e5, 0.1] + [1, 0, -40, 2]
    first, second = (ac.make_test("rcot", table)(0, 1, [2, 3]) for table in (data, moved))
    assert first > 0.001
    assert second == pytest.approx(first, abs=1e-6)


def test_interactions_are_made_of_orthonormal_polynomials():
    values = np.random.default_rng(6).poisson(3, (500, 1))
    column = ac.RegressionStage(ac.as_table(values)).column(0)
    shape, numbers = column.part(4, interacting=True)
    terms = np.outer([0, *range(3 + shape.atoms, 1 + shape.factors)], (1, 0, 0))
    design = Design(column.sources, np.array([shape]), np.concatenate(numbers), terms)
    polynomials = evaluate(design)[:7]
    np.testing.assert_allclose(polynomials @ polynomials.T / 500, np.eye(7), atol=1e-9)


@pytest.mark.parametrize("statistic", [0.0, 1.0, 9.0, 200.0])
def test_the_tail_is_exact_for_equal_weights(statistic):
    sums = (7 * 0.3**power for power in (1, 2, 3))
    expected = stats.chi2.sf(statistic / 0.3, 7)
    assert three_cumulant_tail(statistic, *sums) == pytest.approx(expected, rel=1e-9)
    assert three_cumulant_tail(statistic, 0.0, 0.0, 0.0) == 1


@pytest.mark.parametrize("limits", [{}, {"largest_error": 1e-9}])
def test_the_factor_gives_the_gaussian_kernel_matrix_of_tied_points(limits):
    points = np.random.default_rng(9).standard_normal((1, 300)).round(1)
    factor = gaussian_factor(points, 300, **limits)
    assert len(factor) < 40
    expected = np.exp(-0.5 * (points - points.T) ** 2)
    np.testing.assert_allclose(factor.T @ factor, expected, atol=2e-9)
