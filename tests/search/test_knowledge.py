"""Background knowledge, and graphs that stay lawful whatever a test answers."""

import zlib
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from graph_oracles import marks_of, random_dag
from scripts import scripted

import andrey_core as ac
from andrey_core.testing import Oracle
from andrey_core.testing.simulate import simulate_graph


def oracle_data(edges, rows=4000):
    rng, dag, data = np.random.default_rng(0), nx.DiGraph(edges), {}
    for node in nx.topological_sort(dag):
        data[node] = sum(0.8 * data[p] for p in dag.predecessors(node)) + rng.standard_normal(rows)
    return data


def test_a_hub_has_one_graph_in_all_column_orders():
    edges = [("p", "hub"), ("q", "hub"), ("hub", "c"), ("hub", "d")]
    data, expected = oracle_data(edges), sorted((a, "-->", b) for a, b in edges)
    for order in permutations(data):
        assert ac.pc(None, Oracle(edges, order)).graph.edges() == expected
        assert ac.pc({name: data[name] for name in order}, "fisherz").graph.edges() == expected


def test_never_separated_differs_from_separated_by_nothing():
    result = ac.pc(None, Oracle(["ab", "ac", "bc"], "abcd"))
    assert result.separating_set("a", "b") is None
    assert result.separating_set("a", "d") == ()


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
@pytest.mark.parametrize("rule", ["mean_p", "max_p", "sepset"])
@pytest.mark.parametrize("edges", [["ba", "bc"], ["ab", "cb"]])
def test_an_excluded_pair_changes_no_orientation(search, rule, edges):
    data, oracle = oracle_data(edges), Oracle(edges)
    columns = {label: data[label] for label in oracle.table.labels}
    apart = ac.Knowledge(not_adjacent=[("a", "c")])
    graphs = [
        search(columns, lambda *q: oracle(*q), knowledge=known, collider_rule=rule).graph
        for known in (None, apart)
    ]
    assert graphs[0] == graphs[1]


@pytest.mark.parametrize("search", [ac.pc, ac.fci])
def test_excluded_pairs_are_tested_only_for_triples(search):
    oracle = Oracle([(i, i + 1) for i in range(99)])
    apart = ac.Knowledge(not_adjacent=[(a, b) for a, b in combinations(range(100), 2) if b > a + 1])
    result = search(None, oracle, knowledge=apart)
    assert {abs(x - y) for x, y, *_ in oracle._memory.answers} == {1, 2}
    assert {mark for _, mark, _ in result.graph.edges()} <= {"---", "o-o"}


def test_an_earlier_tier_gives_only_an_arrowhead_in_fci():
    oracle = Oracle(["ha", "hb"], hidden="h")
    result = ac.fci(None, oracle, knowledge=ac.Knowledge(tiers=[["a"], ["b"]]))
    assert result.graph.edges() == [("a", "o->", "b")]


def test_both_directions_forbidden():
    oracle, known = (
        Oracle(["ha", "hb"], hidden="h"),
        ac.Knowledge(forbidden=[("a", "b"), ("b", "a")]),
    )
    assert ac.pc(None, oracle, knowledge=known).graph.edges() == []
    assert ac.fci(None, oracle, knowledge=known).graph.edges() == [("a", "<->", "b")]


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
def test_a_required_edge_survives_every_stage(search):
    edges = ["ab", "bc", "dc"]
    extra = {"context": "d"} if search is ac.cdnod else {}
    known = ac.Knowledge(required=[("a", "c")])
    result = search(oracle_data(edges), Oracle(edges), knowledge=known, **extra)
    assert result.graph.edge("a", "c") == "-->"


def test_pc_with_true_knowledge_orients_what_all_consistent_dags_share():
    rng = np.random.default_rng(3)
    for _ in range(150):
        dag = random_dag(rng, 5, 2.6)
        told = [edge for edge in dag.edges if rng.random() < 0.25]

        def colliders(arcs):
            pairs = ((a, b, c) for a, b in arcs for c, d in arcs if b == d and a < c)
            return {t for t in pairs if (t[0], t[2]) not in arcs and (t[2], t[0]) not in arcs}

        members = [
            arcs
            for order in permutations(range(5))
            if (arcs := {tuple(sorted(e, key=order.index)) for e in dag.edges}) >= set(told)
            and colliders(arcs) == colliders(set(dag.edges))
        ]
        known = ac.Knowledge(required=told[::2], forbidden=[e[::-1] for e in told[1::2]])
        found = ac.pc(None, Oracle(dag.edges, dag), knowledge=known, n_jobs=1).graph.edges()
        assert {(a, b) for a, mark, b in found if mark == "-->"} == set(dag.edges).intersection(
            *members
        )


def test_the_stronger_of_two_colliders_wins_the_edge():
    result = scripted("abcd", {("ac", ""): 0.9, ("bd", ""): 0.3, ("ad", ""): 0.5})
    assert result.graph.edges() == [("a", "-->", "b"), ("c", "-->", "b"), ("c", "---", "d")]
    assert [(c.rule, c.nodes) for c in result.conflicts] == [("collider", tuple("bcd"))]


@pytest.mark.parametrize(("weaker", "order"), [(0.9, "p_value"), (0.3, "none")])
def test_equally_strong_colliders_both_stay_unoriented(weaker, order):
    answers = {("ac", ""): 0.9, ("bd", ""): weaker, ("ad", ""): 0.5}
    result = scripted("abcd", answers, collider_order=order)
    assert {mark for _, mark, _ in result.graph.edges()} == {"---"}
    assert [c.cause for c in result.conflicts] == ["tie", "tie"]
    both = scripted("abcd", answers, collider_order=order, search=ac.fci)
    assert (both.graph.edge("b", "c"), both.conflicts) == ("<->", ())


def test_colliders_round_a_triangle_make_no_cycle():
    answers = {(pair, ""): 0.99 for pair in ("xy", "xz", "yz")}
    answers |= {("ay", ""): 0.9, ("bz", ""): 0.8, ("cx", ""): 0.7}
    answers |= {("cy", "b"): 0.9, ("az", "c"): 0.9, ("bx", "a"): 0.9}

    def test(x, y, given):
        return answers.get(("".join(sorted((x, y))), "".join(given)), 0.0)

    result = ac.pc({label: [0, 1] for label in "abcxyz"}, test)
    assert result.graph.edge("a", "b") == result.graph.edge("b", "c") == "-->"
    assert result.graph.edge("c", "a") != "-->"
    assert ("collider", tuple("cax"), "cycle") in [
        (c.rule, c.nodes, c.cause) for c in result.conflicts
    ]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("mean_p", "-->"),
        ("max_p", "-->"),
        ("majority", "---"),
        ("conservative", "---"),
        ("sepset", "-->"),
    ],
)
def test_collider_rules_weigh_disagreeing_sets(rule, expected):
    result = scripted("abc", {("ac", ""): 0.6, ("ac", "b"): 0.2}, collider_rule=rule)
    assert result.graph.edge("a", "b") == expected
    result = scripted("abc", {("ac", ""): 0.2, ("ac", "b"): 0.6}, collider_rule=rule)
    assert result.graph.edge("a", "b") == ("-->" if rule == "sepset" else "---")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tiers": [["a"], ["zz"]]}, "unknown column.*'zz'"),
        ({"tiers": [["a"], ["a"]]}, "'a' in two tiers"),
        ({"tiers": ["ab"]}, "lists of tiers or pairs"),
        ({"required": [("a", "a")]}, "two different"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "requires and rules out"),
        ({"required": [("a", "b")], "not_adjacent": [("b", "a")]}, "requires and rules out"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "contradicts itself"),
        ({"required": [("c", "b"), ("b", "a")], "tiers": [["a"], ["c"]]}, "contradicts itself"),
    ],
)
def test_bad_knowledge_is_refused_before_any_test(fields, message):
    with pytest.raises(ValueError, match=message):
        ac.pc({c: [0, 1] for c in "abc"}, lambda *q: 1 / 0, knowledge=ac.Knowledge(**fields))


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
def test_any_answers_give_a_lawful_graph_in_any_column_order(search):
    rng = np.random.default_rng(0)
    for case in range(150):
        data = dict(zip("abcdefgh", simulate_graph(8, 60, 4, rng)[0].T))
        order = [*rng.permutation(list("bcdefgh")).tolist()]
        required = [pair for pair in combinations(order, 2) if rng.random() < 0.05]
        pairs = [p for p in permutations(data, 2) if p not in required and p[::-1] not in required]
        forbidden = [pair for pair in pairs if rng.random() < 0.25 * (case % 3)]
        apart = [pair for pair in pairs if rng.random() < 0.02]
        tiers = [order[:2], order[-2:]] * (case % 2)
        chance = rng.uniform(0.03, 0.3)

        def test(x, y, given, case=case, chance=chance):
            draw = zlib.crc32(repr((case, sorted((x, y)), sorted(given))).encode()) % 997 / 997
            return np.ceil(4 * draw / chance) / 4 if 0 < draw < chance else 0.01

        known = ac.Knowledge(
            tiers=tiers, required=required, forbidden=forbidden, not_adjacent=apart
        )
        rule = ["mean_p", "max_p", "majority", "conservative", "sepset"][case % 5]
        options = {"knowledge": known, "collider_rule": rule, "n_jobs": 1}
        options |= {"context": "a"} if search is ac.cdnod else {}
        result = search(data, test, **options)
        marks = marks_of(result.graph)
        arcs = [(a, b) for a, mark, b in result.graph.edges() if mark == "-->"]
        assert nx.is_directed_acyclic_graph(nx.DiGraph(arcs))
        assert set(required) <= set(arcs)
        assert not set(apart) & marks.keys()
        forbidden += [(late, early) for early in order[:2] for late in order[-2:] if tiers]
        forbidden += [(other, "a") for other in order if search is ac.cdnod]
        assert all(marks.get((b, a), ">") == ">" for a, b in forbidden)
        moved = search({c: data[c] for c in rng.permutation(list(data)).tolist()}, test, **options)
        assert (moved.graph, moved.conflicts) == (result.graph, result.conflicts)
