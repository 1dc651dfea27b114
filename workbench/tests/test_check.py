"""`check`: findings, the recommended test and the time."""

import numpy as np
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
