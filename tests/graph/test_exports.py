"""Exports keep every direction and every name, as their consumers read them."""

import csv
import io
import itertools
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from shared_data import shared

import andrey_core as ac
from andrey_core.testing import Oracle

ODD = ['say "hi"', "Größe", "<script>", "a --> b", "=1+1", "x;y, z", "C:\\N\\", "&amp; 5%20"]
TEXTS = ["-->", "---", "<->", "o->", "o-o", "--o"]
PAG = ac.Graph([*ODD, "'=alone"], [(ODD[i + 1], t, ODD[i]) for i, t in enumerate(TEXTS)], "pag")


def random_dag(seed, size=7):
    rng = np.random.default_rng(seed)
    order = rng.permutation(size).tolist()
    return [pair for pair in itertools.combinations(order, 2) if rng.random() < 0.35]


def colliders(dag):
    return {(frozenset((a, c)), b) for a, b, c in nx.dag.v_structures(dag)}


def test_networkx_has_one_arc_for_a_direction_and_two_for_equal_marks():
    graph = ac.Graph("abcde", [("b", "-->", "a"), ("b", "---", "c"), ("c", "<-o", "d")])
    converted = graph.to_networkx()
    assert list(converted) == list("abcde")
    assert nx.get_edge_attributes(converted, "edge") == {
        ("b", "a"): "-->",
        ("b", "c"): "---",
        ("c", "b"): "---",
        ("d", "c"): "o->",
    }


def test_matrix_runs_from_row_to_column_as_networkx_does():
    matrix = PAG.to_matrix()
    assert matrix.labels == PAG.nodes
    assert np.array_equal(matrix, nx.to_numpy_array(PAG.to_networkx()))
    assert [matrix.marks[i, j] for i, j in [(1, 0), (0, 1), (3, 4), (0, 5)]] == [">", "-", "o", ""]


def test_graphviz_shows_every_name_and_mark_of_the_dot():
    read = pytest.importorskip("pygraphviz").AGraph(string=PAG.to_dot())
    svg = ElementTree.fromstring(read.draw(format="svg", prog="dot"))
    assert {text.text for text in svg.findall(".//{*}text")} == set(PAG.nodes)
    name = dict(zip(read.nodes(), PAG.nodes))
    left, right = (
        {"none": "-", "normal": "<", "odot": "o"},
        {"none": "-", "normal": ">", "odot": "o"},
    )
    edges = [
        (name[e[0]], f"{left[e.attr['arrowtail']]}-{right[e.attr['arrowhead']]}", name[e[1]])
        for e in read.edges()
        if e.attr["style"] != "invis"
    ]
    assert ac.Graph(PAG.nodes, edges) == PAG
    assert len(svg.findall(".//{*}g[@class='edge']")) == len(TEXTS)


@pytest.mark.parametrize("text", TEXTS)
def test_dot_read_without_its_arrow_styles_has_no_unclaimed_direction(text):
    dot = ac.Graph("ab", [("b", text, "a")], "pag").to_dot()
    read = nx.nx_agraph.from_agraph(pytest.importorskip("pygraphviz").AGraph(string=dot))
    assert set(read.edges()) == ({("b", "a")} if text == "-->" else {("a", "b"), ("b", "a")})


def test_dagitty_text():
    graph = ac.Graph(["a b", 'c"', "d"], [("a b", "<-o", 'c"'), ("a b", "<->", "d")], "pag")
    assert graph.to_dagitty().split("\n") == [
        "pag {",
        *['  "a b"', '  "c\\""', '  "d"', '  "a b" <-> "d"', '  "c\\"" @-> "a b"'],
        *["}", ""],
    ]


def test_dagitty_keywords_get_a_free_id_and_keep_their_name_as_a_label():
    graph = ac.Graph.from_edges([("node", "node_"), ("graph", "Node"), ("constructor", "edge")])
    lines = {line.strip() for line in graph.to_dagitty().split("\n")}
    assert {'"node__" [label="node"]', '"graph_" [label="graph"]', '"node_"', '"Node"'} < lines
    assert {'"node__" -> "node_"', '"graph_" -> "Node"', '"constructor_" -> "edge"'} < lines


def test_a_name_that_dagitty_cannot_hold_is_refused():
    with pytest.raises(ac.InputError, match="end in a backslash"):
        PAG.to_dagitty()


def test_tetrad_text_and_csv_come_back_whole():
    assert ac.Graph.from_tetrad(PAG.to_tetrad()) == PAG
    assert ac.Graph.from_edge_list(PAG.to_csv()) == PAG
    assert ac.Graph.from_tetrad(PAG.to_tetrad()).kind == "pag"


def test_no_cell_of_the_csv_is_a_formula():
    cells = [cell for row in csv.reader(io.StringIO(PAG.to_csv())) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_names_made_of_syntax_come_back_and_start_no_formula_at_any_separator():
    rng = np.random.default_rng(0)
    pieces = [*"=+-@'\";,|:\t\n ()[]%x", "-->", "%20", "1."]
    names = {"".join(rng.choice(pieces, rng.integers(1, 6))) for _ in range(3000)}
    names = sorted(filter(str.strip, names | {"x;=1+1;", "[Ca]", "(age)"}))
    graph = ac.Graph.from_edges(zip(names[::3], names[1::3]), names)
    assert ac.Graph.from_tetrad(graph.to_tetrad()) == graph
    assert ac.Graph.from_edge_list(graph.to_csv()) == graph
    for separator in ",;\t|: ":
        signs = ("=",) if separator in ": " else ("=", "+", "-", "@")
        rows = csv.reader(io.StringIO(graph.to_csv(), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.startswith(signs)]


def test_brackets_in_tetrad_text_mark_latent_and_selection_nodes():
    text = "Graph Nodes:\na;(L);[S];[T]\n\nGraph Edges:\n1. a --> S\n2. L --> a\n"
    assert ac.Graph.from_tetrad(text) == ac.Graph.from_edges([("a", "S"), ("L", "a")], ["T"])
    nodes = ac.Graph(["[Ca]", "(age)", "f(x)"]).to_tetrad().split("\n")[1]
    assert nodes == "%5BCa];%28age);f(x)"


def test_equal_graphs_hash_equally():
    graphs = [
        ac.Graph([two, 10, one], [(two, "---", 10), (one, "o-o", 10)])
        for one, two in [(1, 2), (np.int64(1), np.int64(2)), (True, 2.0), (1, np.float32(2))]
    ]
    assert len(set(graphs)) == 1


def test_tetrad_text_is_written_as_tetrad_writes_it():
    text = shared("sachs/sachs.2005.ground.truth.graph.txt").read_text()
    assert ac.Graph.from_tetrad(text).to_tetrad().strip() == text.strip()


def test_ambiguous_triples_are_not_edges():
    text = shared("peer-outputs/linear-10/tetrad_graph_linear_10.txt").read_text()
    graph = ac.Graph.from_tetrad(text)
    assert (len(graph.nodes), len(graph.edges()), graph.edge("X8", "X19")) == (20, 27, "-->")


@pytest.mark.parametrize(
    "text",
    ["a --> b\nc -> b\n", "b <-- a\n\nc --> b", "source,target\na,b\nc,b", "To;From\nb;a\nb;c\n"],
)
def test_edge_lists(text):
    assert ac.Graph.from_edge_list(text) == ac.Graph("abc", [("a", "-->", "b"), ("c", "-->", "b")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nb,c", "source,target"),
        ("a --> b\nb <-> a", "once"),
        ("a --> a", "two different nodes"),
        ("source,target,source_mark,target_mark\na,b,tail,spike", "Line 2.*'spike'"),
    ],
)
def test_bad_edge_lists_name_the_cause(text, cause):
    with pytest.raises(ac.InputError, match=cause):
        ac.Graph.from_edge_list(text)


def test_labels_that_are_one_text_are_refused():
    with pytest.raises(ac.InputError, match="same as text"):
        ac.Graph([1, "1"]).to_dot()


@pytest.mark.parametrize("seed", range(30))
def test_the_dag_is_equivalent_to_the_true_one(seed):
    true = ac.Graph.from_edges(random_dag(seed), range(7))
    cpdag = ac.pc(None, Oracle(random_dag(seed), range(7))).graph
    dag = cpdag.to_dag().to_networkx()
    assert nx.is_directed_acyclic_graph(dag)
    assert nx.utils.edges_equal(dag.to_undirected().edges, true.to_networkx().to_undirected().edges)
    assert colliders(dag) == colliders(true.to_networkx())
    assert true.to_cpdag() == cpdag
    assert ac.Graph(cpdag.nodes[::-1], cpdag.edges()).to_dag() == cpdag.to_dag()


def test_a_graph_with_no_consistent_dag_is_refused_unless_colliders_are_allowed():
    ring = [(a, "---", b) for a, b in zip("abcd", "bcda")]
    graph = ac.Graph("abcde", [*ring, ("d", "-->", "e")])
    with pytest.raises(ac.InputError, match="allow_new_colliders"):
        graph.to_dag()
    dag = graph.to_dag(allow_new_colliders=True).to_networkx()
    assert nx.is_directed_acyclic_graph(dag)
    assert (dag.number_of_edges(), dag.has_edge("d", "e")) == (5, True)


def test_a_pag_is_not_passed_off_as_a_dag():
    with pytest.raises(ac.InputError, match="hidden causes"):
        PAG.to_dag()
