"""Whole searches on public tables, with their knowledge."""

import numpy as np
import pandas as pd
import pytest
from andrey_ci_workbench import read_knowledge
from graph_oracles import assert_legal
from shared_data import shared

import andrey_core as ac

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


def table(name):
    return pd.read_csv(shared(name), sep="\t", na_values="*")


def assert_follows_tiers(result, knowledge):
    tier = {label: i for i, labels in enumerate(knowledge.tiers) for label in labels}
    crossing = [(a, mark, b) for a, mark, b in result.graph.edges() if tier[a] != tier[b]]
    assert crossing
    assert_legal(result.graph)
    for a, mark, b in crossing:
        assert mark == "<->" or (mark.endswith(">") and tier[a] < tier[b])


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_airfoil_with_its_tiers(search):
    knowledge = read_knowledge(shared("airfoil/airfoil-self-noise.knowledge.txt"))
    result = search(table("airfoil/airfoil-self-noise.continuous.txt"), "rcot", knowledge=knowledge)
    assert_follows_tiers(result, knowledge)
    assert result.graph.edge("Frequency", "Pressure")
    assert result.graph.edge("Chord", "Attack") in (None, "<->")


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_auto_mpg_with_its_tiers_and_origin_as_text(search):
    frame = table("auto-mpg/auto-mpg.data.mixed.max.3.categories.txt")
    frame["origin"] = frame["origin"].map({1: "US", 2: "Europe", 3: "Japan"})
    knowledge = read_knowledge(shared("auto-mpg/auto-mpg.knowledge.txt"))
    result = search(frame, "rcot", knowledge=knowledge)
    assert_follows_tiers(result, knowledge)
    assert result.graph.edge("modelyear", "mpg")


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("airfoil/airfoil-self-noise.continuous.txt", "rcot"),
        ("auto-mpg/auto-mpg.data.mixed.max.3.categories.txt", "rcot"),
        ("sachs/sachs.2005.continuous.txt", "normal_scores"),
        ("sachs/sachs.2005.continuous.discrete.experimental.mixed.maximum.2.txt", "fisherz"),
        ("peer-outputs/linear-10/data_linear_10.txt", "fisherz"),
    ],
)
def test_real_tables_give_legal_graphs(search, name, test):
    assert_legal(search(table(name), test).graph)


def test_cdnod_on_the_nine_sachs_experiments():
    frame = table("sachs/sachs.2005.continuous.txt")
    frame["site"] = np.repeat(list("abcdefghi"), [853, 902, 911, 723, 810, 799, 848, 913, 707])
    result = ac.cdnod(frame, "rcot", context="site", max_depth=2)
    assert {"pka", "pkc", "mek"} <= set(result.changing)
    assert all(result.graph.edge("site", column) == "-->" for column in result.changing)
    assert result.graph.edge("raf", "mek")


def test_a_clinical_table_with_no_complete_row():
    frame = table("myocardial-infarction/myocarcial-infaraction-complications.continuous.txt")
    result = ac.pc(frame, "normal_scores", missing="testwise")
    assert_legal(result.graph)
    sparse = [query for query in result.untestable if "C89" in (query.x, query.y)]
    assert sparse
    assert all(query.n_rows <= 4 for query in sparse)
