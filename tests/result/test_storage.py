"""Saving and loading."""

import copy
import datetime
import itertools
import json
import os
import pickle
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.result.encoding import pack, unpack

KEPT = Path(__file__).parents[1] / "fixtures" / "result-v1.json"
pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


def gappy_table(labels):
    a, b, e, f, g = np.random.default_rng(3).normal(size=(5, 300))
    c = a + b + e
    d = c + f
    d[:40], g[3:] = np.nan, np.nan
    return dict(zip(labels, [a, b, c, d, g, np.full(300, 7.0)]))


def everything(result):
    pairs = list(itertools.combinations(result.graph.nodes, 2))
    return (
        [(type(node), node) for node in result.graph.nodes],
        (result.graph, result.graph.kind, result.provenance, dict(result.reasons)),
        (result.conflicts, result.findings, result.changing, result.untestable, result.stability),
        [(result.deciding_query(*p), result.separating_set(*p), result.explain(*p)) for p in pairs],
    )


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_a_result_comes_back_whole_with_its_labels_typed(search, tmp_path):
    labels = [1, "1", ("x", 2), 2.5, datetime.date(2024, 1, 2), '<script>"é']
    options = {"missing": "testwise", "knowledge": ac.Knowledge(tiers=[[1], [("x", 2)]])}
    result = search(gappy_table(labels), "fisherz", **options)
    stable = ac.stability(search, gappy_table(labels), "fisherz", n_subsamples=3, **options)
    result = result.with_stability(stable)
    result.save(tmp_path / "run.json")
    assert everything(ac.load(tmp_path / "run.json")) == everything(result)


def test_conflicts_and_changing_columns_come_back(tmp_path):
    def erratic(x, y, given):
        return float(np.random.default_rng([*sorted((x, y)), *sorted(given)]).random() > 0.85)

    result = ac.cdnod(np.zeros((2, 9)), erratic, context=0)
    assert result.conflicts
    assert result.changing
    result.save(tmp_path / "run.json")
    assert everything(ac.load(tmp_path / "run.json")) == everything(result)


def test_a_result_holds_the_full_p_value_and_not_a_bound(tmp_path):
    class Hasty(ac.CITest):
        def p_values(self, pairs, given, alpha):
            status = ac.Status.BOUND if alpha else ac.Status.EXACT
            return ac.Answers(
                np.full(len(pairs), 0.06 if alpha else 0.7), np.full(len(pairs), status)
            )

    ac.pc(None, Hasty(np.random.default_rng(0).normal(size=(20, 3)))).save(tmp_path / "run.json")
    assert ac.load(tmp_path / "run.json").deciding_query(0, 2).p_value == 0.7


def test_an_estimate_says_that_it_is_one_and_is_saved_so(tmp_path):
    class Hasty(ac.CITest):
        def p_values(self, pairs, given, alpha):
            early = [alpha is not None and 2 in pair for pair in pairs.tolist()]
            status = np.where(early, ac.Status.ESTIMATE, ac.Status.EXACT)
            return ac.Answers(np.full(len(pairs), 0.01), status)

    result = ac.pc(None, Hasty(np.random.default_rng(0).normal(size=(20, 3))))
    result.save(tmp_path / "run.json")
    for held in (result, ac.load(tmp_path / "run.json")):
        assert [held.deciding_query(0, b).estimated for b in (1, 2)] == [False, True]
        assert ["an estimate" in held.explain(0, b) for b in (1, 2)] == [False, True]
        assert held.edge_columns()["estimated"] == [False, True, True]


def test_a_result_cannot_be_changed_before_or_after_pickling(tmp_path):
    options = {"missing": "testwise", "knowledge": ac.Knowledge(tiers=[["a"], ["c"]])}
    result = ac.pc(gappy_table("abcdgk"), "fisherz", **options)
    result = result.with_stability(ac.load(KEPT).stability)
    result.save(tmp_path / "run.json")
    for held in (result, pickle.loads(pickle.dumps(result, 4)), ac.load(tmp_path / "run.json")):
        assert everything(held) == everything(result)
        made, evidence = held.provenance, held.evidence
        mappings = made.settings, made.settings["knowledge"], made.versions, evidence.gains
        for mapping in (*mappings, held.reasons, held.stability.counts):
            with pytest.raises(TypeError, match="cannot be changed"):
                mapping["alpha"] = 1
        arrays = [a for a in attrs.astuple(evidence, recurse=False) if isinstance(a, np.ndarray)]
        assert not any(a.flags.writeable for a in (*arrays, *evidence.untestable, *evidence.rows))
        with pytest.raises(AttributeError):
            evidence.p = None
        assert json.loads(json.dumps(made.settings))["alpha"] == 0.05


def test_a_file_of_version_1_still_loads():
    kept = ac.load(KEPT)
    fresh = ac.pc(gappy_table("abcdgk"), "fisherz", missing="testwise")
    assert {("a", "-->", "c"), ("b", "-->", "c"), ("c", "-->", "d")} <= set(kept.graph.edges())
    assert (kept.separating_set("a", "b"), kept.separating_set("a", "d")) == ((), ("c",))
    query = kept.deciding_query("a", "d")
    assert query.n_rows == 260
    assert query.p_value == pytest.approx(fresh.deciding_query("a", "d").p_value)
    assert [finding.kind for finding in kept.findings] == ["constant", "missing"]
    assert {q.n_rows for q in kept.untestable} == {0, 3}
    assert kept.stability.frequency("a", "c") == 1
    assert (kept.provenance.settings["seed"], len(kept.provenance.digest)) == (0, 64)
    assert "numpy" in kept.provenance.versions


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*Upgrade"),
        (lambda text: "[" * 5000 + "]" * 5000, "too deep"),
        (lambda text: text.replace('"seed": 0', f'"seed": {"[" * 400}{"]" * 400}'), "deep"),
        (lambda text: "[1]", "not a result"),
        (lambda text: text.replace('"zlib": "eA', '"zlib": "eB'), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "nodes": list("abcdgkz")}), "damaged"),
    ],
)
def test_a_bad_file_names_its_fault(change, cause, tmp_path):
    (tmp_path / "run.json").write_text(change(KEPT.read_text()))
    with pytest.raises(ac.InputError, match=cause):
        ac.load(tmp_path / "run.json")


def places(value, path=()):
    """The way to every value in a document; of a long list, to its first items."""
    items = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value[:4]) if isinstance(value, list) else items:
        yield (*path, key)
        yield from places(item, (*path, key))


def test_damage_to_any_field_is_one_error_on_loading_or_is_harmless(tmp_path):
    whole = {**json.loads(KEPT.read_text()), "conflicts": [["collider", [0, 1, 2], "tie"]]}
    for *way, last in places(whole):
        for junk in (None, "x", -1, 99, [], [[0]], {"a": 1}):
            document = inner = copy.deepcopy(whole)
            for key in way:
                inner = inner[key]
            inner[last] = junk
            (tmp_path / "run.json").write_text(json.dumps(document))
            try:
                result = ac.load(tmp_path / "run.json")
            except ac.InputError:
                continue
            assert all((everything(result), result.edge_columns(), repr(result)))


@pytest.mark.parametrize(
    ("field", "value"), [("outcome", 200), ("p", np.nan), ("p", 7), ("conditions", -1)]
)
def test_an_array_with_a_value_out_of_range_is_damaged(field, value, tmp_path):
    document = json.loads(KEPT.read_text())
    packed = document["evidence"][field]
    array = unpack(packed, packed["dtype"])
    array[0] = value
    document["evidence"][field] = pack(array, packed["dtype"])
    (tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(ac.InputError, match="damaged"):
        ac.load(tmp_path / "run.json")


def with_label(label):
    a, e = np.random.default_rng(0).normal(size=(2, 50))
    return ac.pc({label: a, "b": a + e}, "fisherz")


@pytest.mark.parametrize(
    "label",
    [
        *(np.inf, np.float32(0.1), 10**30, None, b"\xff", "\udc80", frozenset({1})),
        *(pd.Timestamp("2024-03-01 12:00", tz="Europe/Oslo"), datetime.datetime(2024, 1, 2, 3)),
        np.datetime64(1_700_000_000_000_000_001, "ns"),
    ],
    ids=ascii,
)
def test_an_odd_label_comes_back(label, tmp_path):
    with_label(label).save(tmp_path / "run.json")
    assert ac.load(tmp_path / "run.json").graph.edge(label, "b") == "---"


@pytest.mark.parametrize(
    "label", [("a", np.nan), (pd.NaT,), pd.Timestamp(1_700_000_000_000_000_001), 1j], ids=repr
)
def test_a_label_that_would_not_come_back_is_refused_before_writing(label, tmp_path):
    result = with_label(label)
    with pytest.raises(ac.InputError, match="cannot be saved"):
        result.save(tmp_path / "run.json")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "run.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ac.InputError, match="No space left"):
        ac.load(KEPT).save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "run.json"
    path.touch(0o600)
    before = path.stat().st_mode
    ac.load(KEPT).save(path)
    assert path.stat().st_mode == before
