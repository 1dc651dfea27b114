"""Searches under test-wise deletion, where the choice of rows would decide an edge."""

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


def hidden(values, where):
    return np.where(where, np.nan, values)


def with_an_effect(case, rng, slope=0.0):
    """x --> w <-- y, with gaps that depend on w."""
    x, y, e, u, v = rng.standard_normal((5, 1500))
    y = 1.0 * (y > 0) if case == "binary" else y + slope * x
    w = x + (2 if case == "binary" else 1) * y + e
    data = {"x": x, "y": hidden(y, abs(w) + u / 2 > 1.8 if case == "tails" else w + u > 1), "w": w}
    if case == "both":
        data["x"] = hidden(x, w + v < -1.5)
    if case == "descendant":
        data |= {"y": hidden(y, w + v + u > 0.5), "d": w + v}
    return pd.DataFrame(data)


@pytest.mark.parametrize("name", ["fisherz", "rcot"])
@pytest.mark.parametrize("case", ["high", "tails", "both", "descendant", "binary"])
def test_absence_that_depends_on_an_effect_adds_no_edge(case, name):
    rng = np.random.default_rng(0)
    tables = [with_an_effect(case, rng) for _ in range(8)]
    assert sum(ac.make_test(name, t, missing="testwise")("x", "y") < 0.05 for t in tables) >= 5
    results = [ac.pc(table, name, missing="testwise") for table in tables]
    assert (
        sum(r.graph.parents("w") == ["x", "y"] and not r.graph.edge("x", "y") for r in results) >= 7
    )
    assert "absence" in [finding.kind for finding in results[0].findings]


@pytest.mark.parametrize("slope", [-0.3, 0.2, 0.5])
def test_a_true_edge_stays_even_where_the_bias_cancels_it(slope):
    rng = np.random.default_rng(1)
    tables = [with_an_effect("high", rng, slope) for _ in range(10)]
    assert (
        sum(bool(ac.pc(t, "fisherz", missing="testwise").graph.edge("x", "y")) for t in tables) >= 9
    )


@pytest.mark.parametrize("name", ["fisherz", "rcot"])
def test_the_correction_ignores_order_and_units(name):
    table = with_an_effect("both", np.random.default_rng(2), 0.1)
    other = table.sample(frac=1, random_state=0)[["w", "y", "x"]] * [1e6, 1e-3, 7] + 40
    first, second = (ac.pc(t, name, missing="testwise") for t in (table, other))
    assert first.graph == second.graph
    p_values = (result.deciding_query("x", "y").p_value for result in (first, second))
    assert next(p_values) == pytest.approx(next(p_values), abs=1e-6)


@pytest.mark.parametrize("name", ["fisherz", "rcot"])
@pytest.mark.parametrize(("slope", "seen"), [(0.2, 0.06), (0.4, 0.06), (0.2, 0.3)])
def test_a_sparse_bystander_removes_no_edge(name, slope, seen):
    rng, kept = np.random.default_rng(3), 0
    for _ in range(20):
        x, e, u = rng.standard_normal((3, 1000))
        data = {"x": x, "y": slope * x + e, "lab": hidden(x + u, rng.random(1000) > seen)}
        kept += bool(ac.pc(data, name, missing="testwise").graph.edge("x", "y"))
    assert kept >= 18


def test_a_sparse_mediator_still_does():
    rng, gone = np.random.default_rng(4), 0
    for _ in range(20):
        x, e, u = rng.standard_normal((3, 1000))
        data = {"x": x, "y": x + u + e, "m": hidden(x + u, rng.random(1000) > 0.15)}
        gone += ac.pc(data, "fisherz", missing="testwise").separating_set("x", "y") == ("m",)
    assert gone >= 17
