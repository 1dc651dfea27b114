"""Exact sums and full sets of indicators, which every search names."""

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.data.findings.screening import collinear_columns
from andrey_core.testing.simulate import simulate_graph

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
NESTED = {frozenset(own) for own in ("abs", "cdt", "stT")}


def named(data):
    found = [frozenset(f.columns) for f in collinear_columns(ac.as_table(data))]
    assert len(found) == len(set(found))
    return set(found)


def totals(seed, rows=300, others=4):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, rows)) + 0.5 * rng.normal(size=rows)
    own = {"a": a, "b": b, "c": c, "d": d, "s": a + b, "t": c - 2 * d, "T": a + b + c - 2 * d}
    own["effect"] = own["T"] + rng.normal(size=rows)
    frame = pd.DataFrame(own | dict(enumerate(rng.normal(size=(others, rows)))))
    return frame.sample(frac=1, axis=1, random_state=seed)


@pytest.mark.parametrize("test", ["fisherz", "normal_scores", "rcot"])
@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_every_search_names_each_relation(search, test):
    findings = search(totals(0, others=0), test, max_depth=1).findings
    assert {(f.kind, frozenset(f.columns)) for f in findings} == {("collinear", n) for n in NESTED}


STORED = {
    "exactly": lambda f: f,
    "single": lambda f: (f + 50).astype("float32"),
    "one decimal": lambda f: f.round(1),
    "four decimals": lambda f: f.round(4),
    "four digits": lambda f: f.map(lambda v: float(f"{v:.4g}")),
    "rescaled": lambda f: f.round(2).assign(a=f.a.round(2) * 1e300, s=f.s.round(2) / 7 + 1e3),
    "gaps": lambda f: f.round(3).mask(np.random.default_rng(0).random(f.shape) < 0.1),
}


@pytest.mark.parametrize("stored", STORED)
@pytest.mark.parametrize(("rows", "others"), [(300, 4), (5000, 2), (200, 70), (100, 150)])
def test_nested_totals_however_stored(stored, rows, others):
    for seed in range(3):
        assert named(STORED[stored](totals(seed, rows, others))) == NESTED


def test_in_a_covariance_matrix():
    for seed in range(5):
        corr = totals(seed).corr()
        assert named(ac.Covariance(corr, 300)) == named(ac.Covariance(corr.round(3), 300)) == NESTED
    assert named(ac.Covariance(np.cov(np.random.default_rng(0).normal(size=(30, 12))), 12)) == set()


@pytest.mark.parametrize(("levels", "others"), [(3, 2), (40, 5), (15, 500)])
def test_indicators_only_if_the_set_is_full(levels, others):
    rng = np.random.default_rng(0)
    codes = np.append(rng.integers(levels - 1, size=398), [levels - 1] * 2)
    sets = [
        pd.get_dummies(codes, prefix="x"),
        pd.get_dummies(rng.integers(4, size=400), prefix="y"),
    ]
    frame = pd.concat([*sets, pd.DataFrame(rng.normal(size=(400, others)))], axis=1)
    assert named(frame) == {frozenset(own) for own in sets}
    assert named(frame.drop(columns=f"x_{levels - 1}")) == {frozenset(sets[1])}
    if others < 10:
        assert named(frame.replace({True: "yes", False: "no"})) == named(frame)


def test_shares_in_whole_percent_and_a_rounded_copy():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(100 * rng.dirichlet([4, 4, 4, 4], 200), columns=[*"wxyz"]).round()
    celsius = rng.normal(15, 8, 200)
    frame["C"], frame["F"] = celsius.round(1), (1.8 * celsius + 32).round()
    assert named(frame) == {frozenset("wxyz"), frozenset("CF")}


@pytest.mark.parametrize(("rows", "columns"), [(8, 5), (12, 300), (40, 36), (60, 200), (300, 40)])
def test_unrelated_columns_show_none(rows, columns):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        normal = rng.normal(size=(rows, columns))
        dense = simulate_graph(columns, rows, 4, rng)[0]
        gappy = np.where(rng.random(normal.shape) < 0.2, np.nan, normal.round(1))
        for table in (
            normal,
            normal.round(1),
            normal.round(),
            normal > 0,
            normal > 2,
            dense,
            gappy,
        ):
            assert named(table) == set()


def test_repeated_rows_are_no_evidence():
    rng = np.random.default_rng(0)
    assert named(rng.normal(size=(40, 60))[rng.integers(40, size=400)]) == set()


def test_a_tight_relation_with_noise_of_its_own_is_none():
    a, b, e = np.random.default_rng(0).normal(size=(3, 500))
    assert named({"a": a, "b": b, "c": a + b + 1e-3 * e}) == set()
    assert named(np.column_stack([a, b, a + b + 0.03 * e]).round(2)) == set()


def test_the_choice_among_relations_ignores_the_order_of_rows_and_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    frame = pd.DataFrame({"a": a, "b": b, "sum": a + b, "gap": a - b, "mix": a + 3 * b})
    assert len(expected := named(frame)) == 3
    for seed in range(10):
        shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        assert named(shuffled) == expected
