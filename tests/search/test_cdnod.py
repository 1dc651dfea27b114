import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_oracles import cpdag, marks_of, random_dag

import andrey_core as ac
from andrey_core.testing import Oracle


def test_an_oracle_gives_the_class_of_dags_in_which_the_context_is_a_root():
    rng = np.random.default_rng(0)
    for _ in range(200):
        dag = random_dag(rng, 7, 2)
        changing = np.flatnonzero(rng.random(7) < 0.35).tolist()
        dag.add_node("site")
        dag.add_edges_from(("site", node) for node in changing)
        result = ac.cdnod(None, Oracle(dag.edges, dag), context="site", n_jobs=1)
        # Two made-up parents of the context compel every edge out of it.
        rooted = cpdag(nx.DiGraph([*dag.edges, ("u", "site"), ("v", "site")]))
        assert marks_of(result.graph) == {e: m for e, m in rooted.items() if not {"u", "v"} & {*e}}
        assert sorted(result.changing) == changing


def changing_pair(rng, context):
    rows = 3000
    if context == "sites":
        part = np.arange(rows) % 12
        level, slope = rng.standard_normal((2, 12))[:, part]
        column = [f"site {i}" for i in part]
    else:
        column = np.arange(rows) / rows
        level, slope = 1.5 * np.sin(2 * np.pi * np.outer(rng.uniform([2.5, 1], [4, 1.5]), column))
    x = level + rng.standard_normal(rows)
    y = (1 + 0.4 * slope) * x + rng.standard_normal(rows)
    return pd.DataFrame({"x": x, "y": y, "w": y + rng.standard_normal(rows), "c": column})


@pytest.mark.parametrize("context", ["sites", "time"])
def test_independent_change_orients_an_edge_between_changing_columns(context):
    rng = np.random.default_rng(1)
    results = [
        ac.cdnod(changing_pair(rng, context), "rcot", context="c", alpha=0.01) for _ in range(10)
    ]
    found = [result.graph.edge("x", "y") for result in results]
    assert found.count("-->") >= 8
    assert "<--" not in found
    assert sum(result.changing == ("x", "y") for result in results) >= 8


def test_unchanging_data_orients_nothing_by_change():
    oracle = Oracle(["cx", "cy", "xy"])
    for seed in range(20):
        data = dict(zip("cxy", np.random.default_rng(seed).standard_normal((3, 1000))))
        assert ac.cdnod(data, lambda *q: oracle(*q), context="c").graph.edge("x", "y") == "---"


@pytest.mark.parametrize("name", ["fisherz", "cmiknn"])
def test_a_test_for_numbers_takes_two_sites_and_refuses_more(name):
    frame = changing_pair(np.random.default_rng(2), "sites")[:1200]
    with pytest.raises(ValueError, match=r"12 sites.*rcot"):
        ac.cdnod(frame, name, context="c")
    two = frame[frame.c.isin(["site 0", "site 3"])]
    first, second = (ac.cdnod(f, name, context="c") for f in (two, two.replace("site 0", "z")))
    assert "x" in first.changing
    assert first.graph == second.graph
    assert first.deciding_query("w", "c") == second.deciding_query("w", "c")


def test_the_context_is_checked():
    frame = changing_pair(np.random.default_rng(3), "time")
    for options, message in (
        ({}, "needs context"),
        ({"context": "when"}, "No column 'when'"),
        ({"context": "c", "knowledge": ac.Knowledge(required=[("x", "c")])}, "Nothing points"),
    ):
        with pytest.raises(ValueError, match=message):
            ac.cdnod(frame, "fisherz", **options)


def shifted(rng, sites, scales):
    """Noise for each scale, whose level in each site has that spread."""
    site = np.arange(3000) % sites
    levels = np.array(scales)[:, None] * rng.standard_normal((len(scales), sites))
    return levels[:, site] + rng.standard_normal((len(scales), 3000)), [f"s{i}" for i in site]


@pytest.mark.parametrize("role", ["confounder", "mediator", "effect"])
@pytest.mark.parametrize(("scales", "least"), [((1, 1, 1), 0), ((2, 0.4, 1), 15)])
def test_a_neighbour_of_both_ends_reverses_no_edge(role, scales, least):
    rng, found = np.random.default_rng(4), []
    for _ in range(30):
        (a, b, z), site = shifted(rng, 20, scales)
        a = a + z * (role == "confounder")
        z = z + a * (role != "confounder")
        b = b + a + z * (role != "effect")
        data = {"a": a, "b": b, "z": z + b * (role == "effect"), "site": site}
        found.append(ac.cdnod(data, lambda *_: 0.0, context="site").graph.edge("a", "b"))
    assert found.count("<--") <= 1
    assert found.count("-->") >= least


def test_a_context_of_many_columns_is_no_hub():
    edges = [("site", i) for i in range(40)] + [(i, i + 1) for i in range(0, 40, 2)]
    oracle = Oracle(edges)
    result = ac.cdnod(None, oracle, context="site", n_jobs=1)
    assert (len(result.changing), len(result.graph.edges())) == (40, 60)
    assert max(len(given) for *_, given in oracle._memory.answers) <= 2
