from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    data = simulate_graph(6, 400, 2.5, rng)[0]
    data[:, 1], data[:, 4] = data[:, 1].round(), data[:, 4] > 0
    return pd.DataFrame(data, columns=list("abcdef")).mask(
        rng.random((400, 6)) < [0.2] * 3 + [0] * 3
    )


def test_gaps_are_refused_by_default_with_the_way_forward(frame):
    with pytest.raises(ValueError, match=r"'a', 'b', 'c'\. Pass missing=\"testwise\""):
        ac.pc(frame, "fisherz")


@pytest.mark.parametrize("name", ["fisherz", "normal_scores", "rcot", "cmiknn"])
def test_a_query_equals_the_test_on_its_complete_rows(name, frame):
    test = ac.make_test(name, frame, missing="testwise")
    for x, y, *given in ("ab", "ade", "dea", "abce", "fbdec"):
        alone = ac.make_test(name, frame[[x, y, *given]].dropna())
        assert test(x, y, given) == pytest.approx(alone(x, y, given), abs=1e-9)
        assert test.statistic(x, y, given) == pytest.approx(alone.statistic(x, y, given))


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_the_result_records_the_rows_kept(search, frame):
    result = search(frame, "normal_scores", missing="testwise")
    for a, b in combinations(frame, 2):
        query = result.deciding_query(a, b)
        kept = frame[[a, b, *query.given]].dropna()
        assert query.n_rows == len(kept)
        assert query.p_value == pytest.approx(
            ac.make_test("normal_scores", kept)(a, b, query.given)
        )


@pytest.mark.parametrize("name", ["fisherz", "normal_scores", "rcot"])
@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_pairs_that_hardly_overlap_are_untestable(search, name):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((100, 4)), columns=list("xyzk"))
    frame.loc[52:, "x"] = frame.loc[:48, "y"] = np.nan
    frame.loc[:51, "k"] = 3.0
    result = search(frame, name, missing="testwise")
    found = {(q.x, q.y): (q.given, q.n_rows, q.reason) for q in result.untestable}
    assert found["x", "y"] == ((), 3, "there are too few rows")
    assert found["k", "x"][:2] == ((), 52)
    assert "constant" in found["k", "x"][2]
    # Both edges stay, and make no collider at x.
    assert {result.graph.edge("x", "y"), result.graph.edge("x", "k")} <= {"---", "o-o"}
    with pytest.raises(ValueError, match="3 rows"):
        ac.make_test(name, frame, missing="testwise")("x", "y")


def test_an_empty_column_is_isolated(frame):
    result = ac.pc(frame.assign(none=np.nan), "fisherz", missing="testwise")
    assert result.graph.edges() == ac.pc(frame, "fisherz", missing="testwise").graph.edges()
