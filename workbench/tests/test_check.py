"""`check`: findings, the recommended test and the time."""

import numpy as np
import pandas as pd
import pytest
from andrey_ci_workbench import check, estimating
from shared_data import shared

import andrey_core as ac

A, B, E = np.random.default_rng(0).normal(size=(3, 600))
LINEAR = {"a": A, "b": B, "c": A + B + E}


def kinds(data, **options):
    return {finding.kind: finding.columns for finding in check(data, **options).findings}


@pytest.fixture
def untimed(monkeypatch):
    monkeypatch.setattr("andrey_ci_workbench.checking.estimate_seconds", lambda *_: (None, ""))


def test_clean_data():
    checkup = check(LINEAR)
    assert (checkup.findings, checkup.test) == ((), "fisherz")
    assert "No findings" in str(checkup)
    assert 0 < checkup.seconds < 5


def test_all_faults_are_listed_together(untimed):
    shares = np.random.default_rng(1).dirichlet([5, 5, 5], 600).round(4)
    data = {**LINEAR, "inches": A / 2.54, "k": np.ones(600), "n": np.arange(600)}
    assert kinds(data | dict(zip("xyz", shares.T))) == {
        "copy": ("a", "inches"),
        "collinear": ("x", "y", "z"),
        "constant": ("k",),
        "identifier": ("n",),
    }


def test_a_wide_table_is_not_called_collinear(untimed):
    assert kinds(np.random.default_rng(0).normal(size=(20, 30))) == {}


def test_skew_is_no_finding_for_a_test_on_ranks(untimed):
    pytest.importorskip("andrey_ci_normal_scores")
    assert kinds({**LINEAR, "a": np.exp(A)}) == {"skew": ("a",)}
    assert kinds({**LINEAR, "a": np.exp(A)}, test="normal_scores") == {}


@pytest.mark.parametrize(
    ("change", "test"),
    [
        ({"a": np.exp(A)}, "normal_scores"),
        ({"c": np.cos(1.5 * A) + E / 2}, "rcot"),
        ({"b": np.where(B > 0, "high", "low")}, "rcot"),
    ],
)
def test_the_recommendation_follows_the_data(change, test, untimed):
    assert check(LINEAR | change).test == test


def test_the_estimate_is_near_the_cost_of_a_real_search(monkeypatch):
    asked = []

    class Slow(ac.CITest):
        def p_value(self, x, y, given):
            asked.append((x, y, given))
            return fisher(x, y, given)

    data = np.random.default_rng(0).normal(size=(500, 8)).cumsum(axis=1)
    fisher = ac.FisherZ(data)
    ac.pc(None, Slow(data))
    seconds = len(asked)
    # On this clock each query takes a second.
    clock = type("Clock", (), {"perf_counter": staticmethod(lambda: len(asked))})
    monkeypatch.setattr(estimating, "time", clock)
    monkeypatch.setattr(estimating, "make_test", lambda name, table, missing: Slow(table))
    assert seconds / 2 < check(data).seconds < seconds * 2


def test_the_faults_of_published_tables(untimed):
    sachs = kinds(shared("sachs/sachs.2005.continuous.discrete.experimental.mixed.maximum.2.txt"))
    assert set(sachs["collinear"]) == {"cd3_cd28", "pma", "b2camp"}
    heart = kinds(
        shared("myocardial-infarction/myocarcial-infaraction-complications.continuous.txt")
    )
    assert (heart["identifier"], heart["missing"][0]) == (("C1",), "C89")


def survey(points, seed):
    latent = np.random.default_rng(seed).normal(size=(8, 400))
    for item in range(1, 8):
        latent[item] = (-1) ** item * 0.45 * latent[item - 1] + 0.9 * latent[item]
    return pd.DataFrame(np.digitize(latent.T, np.linspace(-1.7, 2.3, points + 1)[1:-1]))


@pytest.mark.parametrize("points", [4, 5, 7, 10])
def test_survey_items_go_to_a_test_on_ranks_and_codes_do_not(points, untimed):
    items = survey(points, points)
    ordered = items.apply(lambda item: pd.Categorical(item, ordered=True))
    for data in (items, ordered, items.assign(smoker=A[:400] > 0), ordered.assign(age=A[:400])):
        assert check(data).test == "normal_scores"
        assert all(ac.pc(data, "normal_scores").graph.edge(i, i + 1) for i in range(7))
    assert check(items.assign(sex=np.where(A[:400] > 0, "f", "m"))).test == "rcot"
    rng = np.random.default_rng(0)
    codes = items.apply(lambda item: rng.permutation(points)[item])
    for data in (codes, items.astype(str), items > 1):
        assert check(data).test == "chisq"


@pytest.mark.parametrize("name", ["alarm", "asia"])
def test_published_networks_of_codes_go_to_chisq(name, untimed):
    assert check(shared(f"peer-outputs/{name}/{name}.txt")).test == "chisq"


def test_a_covariance_matrix():
    rows = pd.DataFrame({**LINEAR, "sum": A + B, "twice": 2 * E, "e": E}).drop(columns="c")
    checkup = check(ac.Covariance(rows.cov(), 10**6))
    assert (checkup.n_rows, checkup.test) == (10**6, "fisherz")
    assert [f.columns for f in checkup.findings] == [("twice", "e"), ("a", "b", "sum")]
    assert checkup.seconds < 5
    assert "needs the rows" in check(ac.Covariance(rows.cov(), 600), "rcot").timing_note
