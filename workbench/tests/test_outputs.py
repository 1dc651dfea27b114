"""Pictures, the report and written files."""

import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from andrey_ci_workbench import draw, read_graph, report, write

import andrey_core as ac

NAMES = ['say "hi"', "Größe", "<script>alert(1)</script>", "a --> b", "=1+1", "&amp; \\N {{ 1 }}"]
pytestmark = pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")


@pytest.fixture(scope="module")
def result():
    columns = np.random.default_rng(0).normal(size=(6, 400))
    columns[2] += columns[0] + columns[1]
    columns[4] += columns[2]
    columns[3] = np.exp(columns[3] + columns[4] / 3)
    data = dict(zip(NAMES, columns))
    stable = ac.stability(ac.fci, data, "fisherz", n_subsamples=5)
    return ac.fci(data, "fisherz").with_stability(stable)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def drawn_edges(picture):
    return ElementTree.fromstring(picture.svg()).findall(".//{*}g[@class='edge']")


def test_the_three_marks_look_different():
    def shapes(text):
        (edge,) = drawn_edges(draw(ac.Graph("ab", [("a", text, "b")])))
        return len(edge.findall("{*}polygon")), len(edge.findall("{*}ellipse"))

    expected = {"---": (0, 0), "-->": (1, 0), "<->": (2, 0), "o->": (1, 1), "o-o": (0, 2)}
    assert {text: shapes(text) for text in expected} == expected


def test_the_arrowhead_is_at_the_effect():
    svg = ElementTree.fromstring(draw(ac.Graph("ab", [("b", "-->", "a")])).svg())
    height = {text.text: float(text.get("y")) for text in svg.findall(".//{*}text")}
    head = svg.find(".//{*}g[@class='edge']/{*}polygon").get("points")
    y = float(head.split()[1].split(",")[1])
    assert abs(y - height["a"]) < abs(y - height["b"])


def test_weight_follows_stability():
    graph = ac.Graph.from_edges([("a", "b"), ("a", "c"), ("a", "d")])
    stable = ac.Stability(graph.nodes, dict(zip(graph.edges(), (2, 7, 10))), 10, 50, 0)
    paths = [edge.find("{*}path") for edge in drawn_edges(draw(graph, stable))]
    widths = [float(path.get("stroke-width")) for path in paths]
    assert widths[0] < widths[1] < widths[2]
    assert [bool(path.get("stroke-dasharray")) for path in paths] == [True, False, False]


@pytest.mark.parametrize("size", [1, 50])
def test_every_node_and_edge_is_drawn(size):
    graph = ac.Graph.from_edges([(i // 2, i) for i in range(1, size)], range(size + 1))
    picture = draw(graph)
    assert len(drawn_edges(picture)) == size - 1
    assert picture._repr_svg_().count('class="node"') == size + 1


def test_an_untested_edge_does_not_look_like_evidence():
    a, e, rare = np.random.default_rng(0).normal(size=(3, 100))
    rare[3:] = np.nan
    result = ac.pc({"a": a, "b": a + e, "rare": rare}, "fisherz", missing="testwise")
    paths = [edge.find("{*}path") for edge in drawn_edges(draw(result))]
    assert [bool(path.get("stroke-dasharray")) for path in paths] == [False, True, True]
    assert "dotted edges (2) could not be tested" in report(result)


def test_names_stay_text_in_pictures(result, tmp_path):
    write(result, tmp_path / "g.svg")
    write(result, tmp_path / "g.png")
    svg = ElementTree.parse(tmp_path / "g.svg")
    assert {text.text for text in svg.findall(".//{*}text")} == set(NAMES)
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_is_offline_whole_and_inert(result):
    page = Page(report(result, title="<img src=x>"))
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert {*NAMES, "<img src=x>", result.findings[0].message} <= set(page.texts)
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert len(links) == len(result.graph.edges())
    assert links <= {f"#{value}" for name, value in page.attributes if name == "id"}
    for a, _, b in result.graph.edges():
        assert set(result.explain(a, b).split("\n")[1:]) <= set(page.texts)


def test_a_loaded_result_gives_the_same_report(result, tmp_path):
    write(result, tmp_path / "run.json")
    assert report(ac.load(tmp_path / "run.json")) == report(result)


@pytest.mark.parametrize("name", ["g.csv", "g.txt", "g.json"])
def test_written_graphs_read_back(name, result, tmp_path):
    write(result, tmp_path / name)
    assert read_graph(tmp_path / name) == result.graph


def test_the_csv_has_evidence_and_no_formula(result, tmp_path):
    write(result, tmp_path / "g.csv")
    with (tmp_path / "g.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [c for row in rows for c in row.values() if c.startswith(("=", "+", "-", "@"))]
    assert [float(r["p_value"]) for r in rows if r["target"]] == result.edge_columns()["p_value"]


def test_the_report_says_which_p_values_are_estimates():
    class Hasty(ac.CITest):
        def p_values(self, pairs, given, alpha):
            status = np.where(pairs.max(axis=1) == 2, ac.Status.ESTIMATE, ac.Status.EXACT)
            return ac.Answers(np.full(len(pairs), 0.01), status)

    page = report(ac.pc(None, Hasty(np.random.default_rng(0).normal(size=(20, 3)))))
    assert (page.count(">0.01 (estimate)<"), page.count(">0.01<")) == (2, 1)
