"""Graphs that agree with their own tests."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from scripts import scripted

import andrey_core as ac
from andrey_core.graph.blocks import BlockTree
from andrey_core.testing.simulate import simulate_graph

pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


def skeleton(result):
    graph = nx.Graph([(a, b) for a, _, b in result.graph.edges()])
    graph.add_nodes_from(result.graph.nodes)
    return graph


def test_the_block_tree_finds_the_nodes_of_all_simple_paths():
    for seed in range(60):
        graph = nx.gnp_random_graph(9, 0.15 + seed / 300, seed=seed)
        triples = list(permutations(graph, 3))
        on_paths = {
            ends: {node for path in nx.all_simple_paths(graph, *ends) for node in path}
            for ends in permutations(graph, 2)
        }
        found = BlockTree([list(graph[node]) for node in graph]).between(*np.array(triples).T)
        assert found.tolist() == [z in on_paths[x, y] for x, z, y in triples]


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
@pytest.mark.parametrize("twins", [2, 4])
@pytest.mark.parametrize("options", [{}, {"max_depth": 1}])
def test_close_measures_of_a_cause_leave_its_effect_an_edge(search, twins, options):
    rng = np.random.default_rng(twins)
    for _ in range(10):
        # With a common cause c, y is connected to the measures even without an edge to one.
        c, u, e, w = rng.standard_normal((4, 300))
        data = {f"m{i}": c + u + 0.05 * rng.standard_normal(300) for i in range(twins)}
        data |= {"c": c, "y": 1.5 * c + u + e, "w": 1.5 * c + u + e + 2 * w}
        result = search(data, "fisherz", **options)
        assert any(name[0] == "m" for name in result.graph.neighbours("y"))


def test_an_edge_that_was_kept_says_why(tmp_path):
    result = scripted("aby", {("ay", "b"): 0.2, ("by", "a"): 0.7})
    assert result.graph.edges() == [("a", "---", "b"), ("a", "---", "y")]
    assert result.separating_set("a", "y") is None
    assert result.deciding_query("a", "y").p_value == 0
    result.save(tmp_path / "run.json")
    text = ac.load(tmp_path / "run.json").explain("a", "y")
    assert "is kept, because they depend strongly and their separation by b rests" in text


def test_a_set_off_every_path_is_replaced_by_one_that_fits():
    answers = {("ac", "z"): 0.9, ("ac", "bd"): 0.5, ("bd", "a"): 0.5}
    answers |= {(f"{node}z", "a"): 0.95 for node in "bcd"}
    assert scripted("abcdz", answers).separating_set("a", "c") == ("b", "d")
    del answers["ac", "bd"]
    assert scripted("abcdz", answers).graph.edge("a", "c")


def test_a_chance_dependence_gets_no_edge_back():
    def test(x, y, given):
        return {"az": 0.0, "ay": 0.2 if given else 0.03, "yz": 0.5}["".join(sorted((x, y)))]

    assert ac.pc({c: [0, 1] for c in "ayz"}, test).graph.edges() == [("a", "---", "z")]


def test_an_excluded_pair_may_carry_a_dependence():
    known = ac.Knowledge(not_adjacent=[("a", "b")])
    assert len(scripted("aby", {("ay", "b"): 0.5}, knowledge=known).graph.edges()) == 1


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_strongly_dependent_pairs_are_connected(search):
    rng = np.random.default_rng(0)
    for _ in range(100):
        hidden = simulate_graph(4, 120, 1, rng)[0]
        data = hidden[:, rng.integers(4, size=10)]
        data += rng.choice([0.05, 0.1, 1], 10) * rng.standard_normal(data.shape)
        graph, test = skeleton(search(data, "fisherz")), ac.FisherZ(data)
        assert all(nx.has_path(graph, a, b) for a, b in combinations(graph, 2) if test(a, b) < 1e-3)


@pytest.mark.parametrize("name", ["fisherz", "rcot"])
@pytest.mark.parametrize("search", [ac.pc, ac.fci])
@pytest.mark.parametrize(("weight", "digits"), [(1, 12), (0.5, 12), (1, 2)])
def test_a_total_has_its_parts_and_its_effects_as_neighbours(search, name, weight, digits):
    rng, right = np.random.default_rng(1), 0
    for _ in range(10):
        load, a, b, e = rng.standard_normal((4, 1000))
        data = {"load": load, "reads": load + a, "writes": weight * load + b}
        data["total"] = data["reads"] + data["writes"]
        data["delay"] = data["total"] + e
        result = search({k: v.round(digits) for k, v in data.items()}, name, alpha=0.01)
        assert "exact sum of reads, writes" in result.explain("load", "total")
        right += sorted(result.graph.neighbours("total")) == ["delay", "reads", "writes"]
        right -= len(result.graph.edges()) != 5
    assert right >= 8


def test_in_a_cpdag_strongly_dependent_pairs_share_an_ancestor():
    rng, kept = np.random.default_rng(5), 0
    for _ in range(100):
        data = simulate_graph(12, 500, 3.5, rng)[0]
        result, test = ac.pc(data, "fisherz"), ac.FisherZ(data)
        dag = nx.DiGraph([(a, b) for a, _, b in result.graph.to_dag().edges()])
        dag.add_nodes_from(range(12))
        for a, b in combinations(dag, 2):
            assert test(a, b) > 1e-4 or not nx.is_d_separator(dag, a, b, set())
        kept += any(conflict.cause == "no_trek" for conflict in result.conflicts)
    assert kept > 10


@pytest.mark.parametrize("search", [ac.pc, ac.fci])
def test_what_separates_a_strongly_dependent_pair_lies_between_them(search):
    rng = np.random.default_rng(6)
    for _ in range(60):
        data = simulate_graph(12, 1000, 2, rng)[0]
        result, test = search(data, "fisherz"), ac.FisherZ(data)
        graph = skeleton(result)
        for a, b in nx.non_edges(graph):
            if test(a, b) < 1e-4:
                between = {node for path in nx.all_simple_paths(graph, a, b) for node in path}
                assert between.intersection(result.separating_set(a, b))
                assert test(a, b, result.separating_set(a, b)) > 0.05
