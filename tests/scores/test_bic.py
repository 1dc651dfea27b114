"""The scores of the core equal naive twins."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph


def bic(data, child, parents, penalty=1):
    design = np.column_stack([np.ones(len(data)), data[:, list(parents)]])
    left = data[:, child] - design @ np.linalg.lstsq(design, data[:, child])[0]
    return -len(data) * np.log(left.var()) - penalty * len(parents) * np.log(len(data))


@pytest.mark.parametrize("form", ["rows", "covariance", "normal scores"])
def test_every_family_has_the_bic_of_least_squares(form):
    data = simulate_graph(5, 200, 3, np.random.default_rng(0))[0] * [1, 1e3, 1e-3, 2, 5] + 7
    if form == "normal scores":
        score = ac.make_score("normal_scores", data**3, penalty=2)
        data = stats.norm.ppf(stats.rankdata(data, axis=0) / 201)
    else:
        given = data if form == "rows" else ac.Covariance(np.cov(data.T), 200)
        score = ac.make_score("linear", given, penalty=2)
    for child in range(5):
        for size in range(5):
            for parents in combinations(set(range(5)) - {child}, size):
                expected = bic(data, child, parents, 2) - bic(data, child, [])
                assert score.local(child, parents) == pytest.approx(expected)


def test_a_move_with_gaps_is_scored_on_the_rows_that_both_sides_have():
    rng = np.random.default_rng(4)
    data = simulate_graph(5, 300, 3, rng)[0]
    data[rng.random(data.shape) < [0.2, 0, 0.1, 0.3, 0]] = np.nan
    score = ac.LinearBIC(ac.as_table(data))
    for child, parent, candidate in permutations(range(5), 3):
        kept = data[~np.isnan(data[:, [child, parent, candidate]]).any(axis=1)]
        expected = bic(kept, child, [parent, candidate]) - bic(kept, child, [parent])
        assert score.gains(child, [parent], np.array([candidate]))[0] == pytest.approx(expected)


def test_categories_get_the_multinomial_score():
    rng = np.random.default_rng(5)
    a = rng.integers(3, size=400)
    frame = pd.DataFrame({"a": a, "b": (a + rng.poisson(1, 400)) % 4}).astype("category")
    g, _, freedom, _ = stats.chi2_contingency(pd.crosstab(frame.a, frame.b), lambda_=0)
    gain = ac.BasisBIC(ac.as_table(frame), penalty=1).gains(0, [], np.array([1]))[0]
    assert gain == pytest.approx(g - freedom * np.log(400))


def test_a_copy_of_many_categories_has_a_finite_gain():
    codes = (np.arange(400) % 40).astype(str)
    data = {"a": codes, "b": codes, "c": np.random.default_rng(6).standard_normal(400)}
    assert 0 < ac.make_score("basis", data).gains(0, [2], np.array([1]))[0] < np.inf


@pytest.mark.parametrize("penalty", [-1, np.nan, np.inf, "2", None])
def test_a_penalty_that_is_no_amount_is_refused(penalty):
    with pytest.raises(ac.InputError, match="penalty must be a number"):
        ac.make_score("linear", np.random.default_rng(7).random((9, 2)), penalty=penalty)
