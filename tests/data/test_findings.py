"""The checks that run before every search."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter
from shared_data import shared

import andrey_core as ac
from andrey_core.data.findings.screening import screen_table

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


TIME = np.arange(1200)[:, None]
DEPENDENT = {
    "weekends": lambda e: e + 0.8 * (TIME % 7 >= 5),
    "period 4": lambda e: e + 0.7 * np.sin(TIME * np.pi / 2),
    "faint months": lambda e: e + 0.3 * np.sin(TIME * np.pi / 6 + np.arange(6)),
    "seasons": lambda e: e + 0.4 * np.sin(TIME / 58),
    "trend": lambda e: e + TIME / 1200,
    "weak memory": lambda e: lfilter([1], [1, -0.28], e, axis=0),
    "an echo": lambda e: e + 0.5 * np.roll(e, 37, axis=0),
    "skewed": lambda e: np.exp(e + (TIME % 7 >= 5)),
    "gaps": lambda e: np.where(e[::-1] > 1, np.nan, e + (TIME % 7 >= 5)),
}


@pytest.mark.parametrize("name", DEPENDENT)
def test_dependence_at_any_lag(name):
    for seed in range(5):
        noise, others = np.random.default_rng(seed).normal(size=(2, 1200, 6))
        columns = found(np.hstack((DEPENDENT[name](noise), others)))["autocorrelation"]
        assert len(columns) > 1
        assert max(columns) < 6


def test_the_lag_is_named():
    noise = np.random.default_rng(0).normal(size=(1200, 6))
    for name, text in (("weekends", "about 7 of them"), ("an echo", "the one 37 rows before")):
        (finding,) = screen_table(ac.as_table(DEPENDENT[name](noise)), None, linear=False)
        assert text in finding.message


def test_a_slow_change_in_a_long_table():
    noise = np.random.default_rng(0).normal(size=(100_000, 3))
    assert found(noise + 0.3 * (np.arange(100_000) > 60_000)[:, None]) == {
        "autocorrelation": (0, 1, 2)
    }


def test_dependence_that_misleads_no_test_is_no_finding():
    noise = np.random.default_rng(0).normal(size=(1200, 6))
    assert found(lfilter([1], [1, -0.12], noise, axis=0)) == {}
    assert found(np.column_stack((noise[:, 0].cumsum(), noise[:, 1:]))) == {}
    assert found(np.hstack((noise + TIME / 400, TIME)), 6) == {}


@pytest.mark.parametrize(("rows", "columns"), [(40, 5), (300, 12), (1500, 6)])
def test_independent_rows_of_any_shape_raise_nothing(rows, columns):
    alarms = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(rows, 1)) + 0.6 * rng.normal(size=(rows, columns))
        tables = [x / rng.normal(size=(rows, 1)), np.exp(2 * x), x > 2, rng.poisson(np.exp(2 + x))]
        tables += [(10 * x).round(), x[np.argsort(x[:, 0])], x.round()[np.argsort(x[:, 0].round())]]
        alarms += sum(bool({"autocorrelation", "groups"} & found(t).keys()) for t in tables)
    assert alarms <= 1


def visits(order, units=60, times=10):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(units), times)
    frame = pd.DataFrame(rng.normal(size=(units, 4))[unit] + rng.normal(size=(len(unit), 4)))
    frame["fresh"], frame["who"] = rng.normal(size=len(unit)), unit
    keys = {"unit": unit, "visit": np.arange(len(unit)) % times, "none": rng.random(len(unit))}
    return frame.iloc[np.argsort(keys[order], kind="stable")]


@pytest.mark.parametrize("order", ["unit", "visit", "none"])
def test_repeated_units_in_any_order(order):
    frame = visits(order)
    for who in (frame.who + 100, "S" + frame.who.astype(str), np.sin(frame.who**2)):
        assert found(frame.assign(who=who))["groups"] == ("who", 0, 1, 2, 3)
    assert "groups" not in found(frame, "who")
    assert found(visits(order, 20_000, 3))["groups"] == ("who", 0, 1, 2, 3)
    assert "groups" in found(visits(order, 8, 30).rename(columns={"who": "patient"}))
    if order != "none":
        assert found(frame.drop(columns="who")) == {"autocorrelation": (0, 1, 2, 3)}


def test_labels_that_group_nothing_and_smooth_causes_are_no_units():
    age = np.random.default_rng(0).integers(20, 80, 500)
    assert found({**CLEAN, "subject": age}) == {}
    effects = {"a": CLEAN["a"] + age / 5, "b": CLEAN["b"] + 3 * np.sin(age / 6) + 4 * (age > 64)}
    assert found({**effects, "age": age}) == {}


def test_an_enum_of_plain_labels_is_named_to_a_test_that_reads_its_order():
    codes, names = np.arange(500) % 4, ["north", "east", "south", "west"]
    codes = np.random.default_rng(0).permutation(codes)
    column = pl.Series(np.array(names)[codes], dtype=pl.Enum(names))
    plain = pl.DataFrame({"x": column, "y": CLEAN["a"] + np.array([0, 2, -1, 1])[codes]})
    with pytest.warns(ac.DataWarning, match="'x': declared as ordered"):
        assert [f.kind for f in ac.pc(plain, "normal_scores").findings] == ["order"]
    assert ac.pc(plain, "rcot").findings == ()
    assert ac.pc(plain.with_columns(y=CLEAN["a"] + codes), "normal_scores").findings == ()
