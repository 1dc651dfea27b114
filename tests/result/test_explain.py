"""Explanations and the table of edges."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import andrey_core as ac
from andrey_core.result.wording import RULES
from andrey_core.testing import Oracle

FORK = [("a", "c"), ("b", "c"), ("c", "d")]


@pytest.fixture(scope="module")
def data():
    a, b, e, f = np.random.default_rng(1).normal(size=(4, 400))
    c = 0.5 * a + 0.5 * b + e
    return {"a": a, "b": b, "c": c, "d": 0.5 * c + f}


def fisher_p(data, x, y, given):
    design = np.column_stack([np.ones(400), *(data[name] for name in given)])
    u, v = (data[name] - design @ np.linalg.lstsq(design, data[name])[0] for name in (x, y))
    return 2 * stats.norm.sf(abs(np.arctanh(np.corrcoef(u, v)[0, 1])) * (397 - len(given)) ** 0.5)


def test_a_missing_edge_gives_its_set_and_p_value(data):
    text = ac.pc(data, "fisherz").explain("a", "d")
    assert f"given c: p = {fisher_p(data, 'a', 'd', 'c'):.3g}" in text
    assert "does not prove independence" in text


def test_an_edge_gives_the_nearest_test_and_its_rule(data):
    result = ac.pc(data, "fisherz")
    nearest = max(fisher_p(data, "c", "d", given) for given in ("", "a", "b", "ab"))
    text = result.explain("d", "c")
    assert text == result.explain("c", "d")
    assert text.startswith("c --> d\n")
    assert f"p = {nearest:.3g}" in text
    assert "Meek's rule 1" in text
    assert "a and b are not adjacent" in result.explain("a", "c")


@pytest.mark.parametrize("backend", [None, "pandas", "polars", "pyarrow"])
def test_the_frame_holds_the_same_evidence(data, backend):
    import narwhals as nw

    rows = nw.from_native(ac.pc(data, "fisherz").to_frame(backend)).rows(named=True)
    assert [(r["source"], r["target"], r["target_reason"]) for r in rows] == [
        ("a", "c", "collider"),
        ("b", "c", "collider"),
        ("c", "d", "meek1"),
    ]
    for row in rows:
        given = row["given"].split(", ") if row["given"] else []
        expected = fisher_p(data, row["source"], row["target"], given)
        assert row["p_value"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_circle_is_undecided_and_claims_no_cause():
    text = ac.fci(None, Oracle(FORK)).explain("a", "c")
    assert "The circle at a is undecided" in text
    assert "The arrowhead at c comes from a collider" in text
    assert "does not claim that a causes c" in text


def test_knowledge_is_named():
    known = ac.Knowledge(required=[("a", "c")], forbidden=[("c", "b")], not_adjacent=[("b", "d")])
    result = ac.pc(None, Oracle(FORK), knowledge=known)
    assert "requires a --> c" in result.explain("a", "c")
    assert "rules out c --> b" in result.explain("b", "c")
    assert "No test removed it" in result.explain("b", "d")


def test_the_context_is_not_called_knowledge():
    result = ac.cdnod(None, Oracle([("site", "a"), ("a", "b")]), context="site")
    assert "nothing points into the context" in result.explain("site", "a")
    assert "knowledge" not in result.explain("site", "a")


@pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
def test_untested_pairs_say_so(data):
    rows = np.arange(400)
    gaps = {
        "a": np.where(rows < 52, data["a"], np.nan),
        "b": np.where(rows > 48, data["b"], np.nan),
    }
    result = ac.pc({**data, **gaps, "k": np.full(400, 7)}, "fisherz", missing="testwise")
    assert result.untested_edges == [("a", "---", "b")]
    assert "no evidence" in result.explain("a", "b")
    assert "too few rows (3 rows)" in result.explain("a", "b")
    assert "no variation in k" in result.explain("a", "k")


def test_every_mark_of_random_graphs_is_explained():
    seen = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        edges = [(a, b) for a in range(9) for b in range(a + 1, 9) if rng.random() < 0.33]
        for result in (
            ac.pc(None, Oracle(edges, range(9))),
            ac.fci(None, Oracle(edges, range(9), hidden=[0], selected=[8] * (seed % 2))),
        ):
            for a, _, b in result.graph.edges():
                assert "This claims" in result.explain(a, b)
            seen |= {reason.rule for reason in result.reasons.values()}
    assert {"meek1", "meek2", "fci1", "fci2", "fci9"} <= seen


def test_every_rule_of_the_searches_has_words():
    files = [p for d in ("graph", "search") for p in (Path(ac.__file__).parent / d).rglob("*.py")]
    source = "".join(p.read_text() for p in files)
    named = re.findall(r'(?:Reason\("|"(?=(?:meek|fci)\d|\w*collider"))(\w+)"', source)
    assert set(named) - {"non_collider"} == set(RULES)


def test_an_unknown_or_repeated_column_is_refused(data):
    result = ac.pc(data, "fisherz")
    with pytest.raises(ac.InputError, match="No node 'z'"):
        result.explain("a", "z")
    with pytest.raises(ac.InputError, match="twice"):
        result.explain("a", "a")
