"""The checks that run before every search."""

import warnings

import numpy as np
import pytest
from scipy.signal import lfilter
from shared_data import shared

import andrey_core as ac
from andrey_core.citest.findings import screen_table

RNG = np.random.default_rng(0)
CLEAN = dict(zip("abc", RNG.normal(size=(3, 500))))
SERIES = dict(zip("xy", lfilter([1], [1, -0.9], RNG.normal(size=(2, 500)))))


def found(data, context=None, linear=True):
    return {f.kind: f.columns for f in screen_table(ac.as_table(data), context, linear=linear)}


@pytest.mark.parametrize("rows", [5, 12, 30, 100, 2000])
def test_clean_data_raises_no_finding(rows):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        normal = rng.normal(size=(rows, 6)).cumsum(axis=1)
        tables = [normal, rng.random((rows, 6)), normal.argsort(axis=0).argsort(axis=0)]
        if rows >= 30:
            tables += [normal.round(), normal[:, :2].round(1), (normal * 8)[:, :3].round()]
            tables += [normal > 0, rng.integers(4, size=(rows, 3)), rng.poisson(20, (rows, 2))]
        assert [found(table) for table in tables] == [{}] * len(tables)


@pytest.mark.parametrize(
    "name", ["asia/asia.txt", "alarm/alarm.txt", "linear-10/data_linear_10.txt"]
)
def test_published_simulations_raise_no_finding(name):
    assert found(np.loadtxt(shared(f"peer-outputs/{name}"), skiprows=1)) == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(500)),
        ("n", 9000 - 10 * np.arange(500)),
        ("n", RNG.permutation(500) + 1001),
        ("n", np.sort(RNG.choice(700, 500, replace=False))),
        ("patient_id", RNG.choice(10**6, 500, replace=False)),
        ("n", [f"P{i}" for i in range(500)]),
    ],
)
def test_row_numbers_and_ids(name, values):
    assert found({**CLEAN, name: values}) == {"identifier": (name,)}


def test_a_sorted_measurement_is_no_finding():
    assert found({**CLEAN, "salary": np.sort(RNG.choice(10**6, 500, replace=False))}) == {}


def test_the_context_may_count_the_rows():
    data = {**CLEAN, "x": SERIES["x"], "time": np.arange(500)}
    assert found(data, "time") == {}
    assert ac.cdnod(data, "fisherz", context="time").findings == ()


def test_autocorrelation():
    assert found({**CLEAN, **SERIES}) == {"autocorrelation": ("x", "y")}


def test_duplicated_rows_even_beside_an_id():
    rows = RNG.integers(500, size=500)
    resampled = {name: values[rows] for name, values in CLEAN.items()}
    (finding,) = screen_table(ac.as_table(resampled), None, linear=True)
    assert f"{500 - len(set(rows))} of 500 rows repeat" in finding.message
    assert set(found({"n": np.arange(500), **resampled})) == {"identifier", "duplicates"}


def test_missing_cells_are_counted():
    data = {**CLEAN, "b": np.where(np.arange(500) < 30, np.nan, CLEAN["b"])}
    (finding,) = screen_table(ac.as_table(data), None, linear=True)
    assert (finding.kind, finding.columns) == ("missing", ("b",))
    assert "470 of 500 rows are complete" in finding.message


def test_skew_and_outliers_matter_only_to_a_linear_test():
    class Ranked(ac.FisherZ):
        detects = ("linear", "monotone")

    data = {**CLEAN, "a": np.exp(CLEAN["a"]), "b": np.append(CLEAN["b"][1:], 40)}
    with pytest.warns(ac.DataWarning, match="'a', 'b': strongly skewed"):
        assert [f.kind for f in ac.pc(data, "fisherz").findings] == ["skew"]
    assert ac.pc(None, Ranked(data)).findings == ()


def test_each_finding_warns_once_and_is_kept():
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = ac.pc({**CLEAN, **SERIES, "n": np.arange(500), "k": np.ones(500)}, "fisherz")
    assert [f.kind for f in result.findings] == ["constant", "identifier", "autocorrelation"]
    assert [str(w.message) for w in caught] == [f.message for f in result.findings]
