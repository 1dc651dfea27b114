"""Standardized columns and the canonical order, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats

from andrey_core.data.canonical import rank_by
from andrey_core.data.linear import correlation_of
from andrey_core.data.summaries import summarize


@pytest.mark.parametrize("shift", [0.0, -4.0, 2.0**40, -(2.0**50)])
def test_figures_are_those_of_the_observed_values_however_far_from_zero(shift):
    rng = np.random.default_rng(0)
    values = rng.poisson(3, (3, 1001)).astype(float)
    values[1, rng.random(1001) < 0.2] = np.nan
    values[2, 0] = -np.nan
    found = summarize(values + shift)
    expected = stats.zscore(values, axis=1, nan_policy="omit")
    np.testing.assert_allclose(found.standardized, np.nan_to_num(expected), atol=1e-12)
    assert (found.block(slice(1, 3), slice(5, 900, 7)) == found.standardized[1:3, 5:900:7]).all()
    np.testing.assert_allclose(found.skewness, np.nanmean(expected**3, axis=1))
    np.testing.assert_allclose(found.kurtosis, np.nanmean(expected**4, axis=1))
    np.testing.assert_allclose(found.mean_deviation, np.nanmean(np.abs(expected), axis=1))
    lagged = np.nansum(expected[:, 1:] * expected[:, :-1], axis=1)
    np.testing.assert_allclose(found.autocorrelation, lagged / np.isfinite(values).sum(axis=1))


def test_a_small_tables_products_are_its_correlations():
    values = np.random.default_rng(1).standard_normal((6, 300)).cumsum(axis=0)
    moved = values * 10.0 ** np.arange(-150, 150, 50)[:, None]
    np.testing.assert_allclose(correlation_of(summarize(moved)), np.corrcoef(values), atol=1e-14)


def test_signatures_tell_copies_from_columns_with_the_same_values():
    rare = np.eye(2000)
    signatures = summarize(np.vstack((rare, 7 - 3 * rare))).signature
    np.testing.assert_allclose(signatures[:2000], signatures[2000:], atol=1e-12)
    assert len(np.unique(np.round(signatures[:2000], 6))) > 1800


def test_constant_and_empty_columns_have_no_figures():
    found = summarize(
        np.array([[3.0, 3, np.nan], [np.nan] * 3, [0.0, -0.0, 0], [0.3, 0.1 * 3, 0.3]])
    )
    assert not np.column_stack((found.standardized, found.varies, found.kurtosis)).any()


@pytest.mark.parametrize("seed", range(20))
def test_columns_are_ranked_by_each_key_within_rounding_and_then_by_label(seed):
    rng = np.random.default_rng(seed)
    keys, labels = rng.integers(3, size=(2, 30)), rng.permutation(30)
    expected = np.lexsort((labels, keys[1], keys[0])).argsort()
    rounded = keys + rng.uniform(0, 1e-9, keys.shape)
    assert rank_by(list(rounded), labels.tolist()).tolist() == expected.tolist()
