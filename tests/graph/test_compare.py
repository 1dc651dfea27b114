"""Comparing a graph with a known one."""

import math

import pytest
from shared_data import shared

import andrey_core as ac

KNOWN = ac.Graph.from_edges([("a", "b"), ("b", "c"), ("c", "d"), ("a", "d")])


def test_counts_of_a_worked_example():
    edges = [("a", "-->", "b"), ("c", "-->", "b"), ("c", "---", "d"), ("d", "-->", "e")]
    found = ac.Graph("abcdef", [*edges, ("e", "---", "f")]).compare(KNOWN)
    assert found.missing == (("a", "-->", "d"),)
    assert found.misoriented == (("c", "-->", "b"), ("c", "---", "d"))
    assert (found.shd, found.precision, found.recall) == (5, 3 / 5, 3 / 4)
    assert (found.arrow_precision, found.arrow_recall) == (1 / 3, 1 / 4)


def test_an_empty_graph_has_no_precision():
    found = ac.Graph("abcd").compare(KNOWN)
    assert math.isnan(found.precision)
    assert (found.recall, found.shd) == (0, 4)


def test_other_nodes_are_refused():
    with pytest.raises(ac.InputError, match="has 'd', which the graph lacks"):
        ac.Graph("abc").compare(KNOWN)


def test_a_published_output_has_25_of_its_27_adjacencies_right():
    found, true = (
        ac.Graph.from_tetrad(shared(f"peer-outputs/linear-10/{name}.txt").read_text())
        for name in ("tetrad_graph_linear_10", "graph.10")
    )
    assert (found.compare(true).precision, found.compare(true).recall) == (25 / 27, 25 / 30)


def test_a_known_graph_may_have_feedback():
    ring = ac.Graph.from_edge_list("a --> b\nb --> c\nc --> a")
    both = ac.Graph.from_edge_list("a --> b\na <-- b\nb --> c")
    found = ac.Graph("abc", [("a", "---", "b"), ("b", "-->", "c")])
    assert (found.compare(ring).shd, found.compare(both).shd) == (2, 0)
    for known in (ring, both):
        assert known.kind == "cyclic"
        with pytest.raises(ac.InputError, match="cycle"):
            known.to_dag()
