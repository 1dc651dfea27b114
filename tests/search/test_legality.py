"""Whatever the tests answer, a CPDAG has a DAG and a PAG is ancestral."""

import zlib
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from graph_oracles import assert_legal, cpdag, mag, marks_of, random_dag
from scripts import scripted

import andrey_core as ac
from andrey_core.testing import Oracle
from andrey_core.testing.simulate import simulate_graph

RULES = ["mean_p", "max_p", "majority", "conservative", "sepset"]


def noisy(oracle, case):
    """The oracle, but now and then wrong or silent, and with ties among its p-values."""

    def test(x, y, given):
        draws = zlib.crc32(repr((case, sorted((x, y)), sorted(given))).encode())
        slip, size = draws % 1009 / 1009, draws // 1009 % 997 / 997
        if slip > 1 - 0.03 * (case % 3):
            raise ac.UntestableError
        if (oracle(x, y, given) > 0.5) != (slip < 0.04 * (1 + case % 4)):
            return 0.06 + 0.9 * (size if case % 2 else round(size, 1))
        return 0.04 * size**12

    return test


def random_knowledge(rng, nodes):
    order = rng.permutation(nodes).tolist()
    required = [pair for pair in combinations(order, 2) if rng.random() < 0.03]
    free = [p for p in permutations(nodes, 2) if p not in required and p[::-1] not in required]
    return ac.Knowledge(
        tiers=[order[:2], order[-3:]] * int(rng.random() < 0.5),
        required=required,
        forbidden=[pair for pair in free if rng.random() < 0.08],
        not_adjacent=[pair for pair in free if rng.random() < 0.01],
    )


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
def test_noisy_answers_give_a_legal_graph_in_any_column_order(search):
    rng, given_up = np.random.default_rng(1), 0
    for case in range(150):
        dag = random_dag(rng, 13, rng.uniform(2, 4))
        oracle = Oracle(dag.edges, dag, hidden=range(10, 13))
        data = dict(enumerate(simulate_graph(10, 200, 4, rng)[0].T))
        data[0] = np.arange(200) % 8.0
        data = {
            node: values + rng.normal(size=8)[np.arange(200) % 8] for node, values in data.items()
        }
        options = {"collider_rule": RULES[case % 5], "n_jobs": 1}
        options |= {"collider_order": "none"} if case % 7 == 0 else {}
        options |= {"knowledge": random_knowledge(rng, range(1, 10))} if case % 3 else {}
        options |= {"context": 0} if search is ac.cdnod else {}
        result = search(data, test := noisy(oracle, case), **options)
        assert_legal(result.graph, options.get("knowledge"))
        assert all(result.explain(a, b) for a, _, b in result.graph.edges())
        moved = search({c: data[c] for c in rng.permutation(10).tolist()}, test, **options)
        assert (moved.graph, moved.conflicts) == (result.graph, result.conflicts)
        given_up += bool(result.conflicts)
    assert given_up > 40


def test_a_cpdag_from_data_is_exactly_the_class_of_its_dag():
    rng, forced = np.random.default_rng(2), 0
    for _ in range(150):
        result = ac.pc(simulate_graph(12, 300, 3.5, rng)[0], "fisherz")
        dag = nx.DiGraph([(a, b) for a, _, b in result.graph.to_dag().edges()])
        assert marks_of(result.graph) == cpdag(dag)
        forced += any(conflict.rule == "non_collider" for conflict in result.conflicts)
    assert forced > 20


def test_a_chordless_cycle_gets_a_collider_at_its_weakest_triple():
    answers = {("ac", "bd"): 0.9, ("bd", "ac"): 0.9, ("bd", "a"): 0.3}
    result = scripted("abcd", answers)
    assert [(a, b) for a, mark, b in result.graph.edges() if mark == "-->"] == [
        ("b", "c"),
        ("d", "c"),
    ]
    assert "no legal graph" in result.explain("b", "c")


def test_a_weak_collider_yields_to_a_strong_non_collider():
    # a --> b <-- c, and then b --> d --> e by the tests; against that, b --> d <-- e.
    answers = {("ac", ""): 0.9, ("ad", "b"): 0.9, ("cd", "b"): 0.9, ("ae", ""): 0.9}
    answers |= {("ce", ""): 0.9, ("ef", ""): 0.06, ("af", ""): 0.9, ("cf", ""): 0.9}
    answers |= {("bf", "d"): 0.9, ("be", "d"): 0.9}
    result = scripted("abcdef", answers, collider_rule="max_p")
    assert result.graph.edge("d", "e") == result.graph.edge("d", "f") == "-->"
    assert [(c.rule, c.nodes) for c in result.conflicts] == [("collider", tuple("edf"))]


def test_knowledge_that_leaves_an_edge_no_marks_is_kept():
    known = ac.Knowledge(required=[("a", "b"), ("b", "c")], forbidden=[("a", "c")])
    result = scripted("abc", {}, search=ac.fci, knowledge=known)
    assert result.graph.edges() == [("a", "-->", "b"), ("b", "-->", "c")]
    assert "is dropped: the knowledge" in result.explain("a", "c")


def test_true_tiers_under_selection_add_no_edge_and_no_false_tail():
    rng = np.random.default_rng(3)
    for _ in range(200):
        dag = random_dag(rng, 8, 2.5)
        *order, last = nx.topological_sort(dag)
        known = ac.Knowledge(tiers=[order[:2], order[2:5], order[5:]])
        oracle = Oracle(dag.edges, dag, selected=[last])
        found = marks_of(ac.fci(None, oracle, knowledge=known, n_jobs=1).graph)
        true = mag(dag, selected=[last])
        assert found.keys() == true.keys()
        assert all(true[end] == "-" for end, mark in found.items() if mark == "-")
