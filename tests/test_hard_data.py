"""Tables that break causal-discovery libraries."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

each_test = pytest.mark.parametrize("name", ["fisherz", "normal_scores", "rcot", "cmiknn"])


@pytest.fixture
def frame():
    data = simulate_graph(5, 300, 2.5, np.random.default_rng(2))[0]
    return pd.DataFrame(data, columns=list("abcde"))


@each_test
def test_a_constant_column_is_isolated_named_once_and_ignored(name, frame):
    frame["k"] = 7
    with pytest.warns(ac.DataWarning, match="'k'") as caught:
        result = ac.pc(frame, name)
    assert len(caught) == 1
    assert result.graph.neighbours("k") == []
    assert result.graph.edges() == ac.pc(frame.drop(columns="k"), name).graph.edges()
    test = ac.make_test(name, frame)
    assert test("k", "a") == test("a", "k", ["b"]) == 1
    assert test("a", "b", ["k", "c"]) == test("a", "b", ["c"])


@each_test
@pytest.mark.parametrize("scale", [1, 1.8, -3])
def test_a_copy_is_refused(name, scale, frame):
    with pytest.raises(ValueError, match="'b' and 'twin'"):
        ac.pc(frame.assign(twin=scale * frame.b + 32), name)


@pytest.mark.parametrize("name", ["normal_scores", "rcot", "cmiknn"])
def test_a_monotone_copy_is_refused_by_a_rank_test(name, frame):
    with pytest.raises(ValueError, match="'b' and 'twin'"):
        ac.pc(frame.assign(twin=np.exp(frame.b)), name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [("fisherz", {})]
    + [(n, {"residualize": r}) for n in ("rcot", "cmiknn") for r in (True, False)],
)
def test_a_determined_column_is_untestable_and_keeps_its_edges(name, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.dirichlet([2, 2, 2], 400), columns=["p", "q", "r"])
    frame["y"] = 9 * frame.p + 5 * frame.q + 0.2 * rng.standard_normal(400)
    with pytest.raises(ValueError, match=r"'p' and 'y' given 'q', 'r'.*determine"):
        ac.make_test(name, frame, **options)("p", "y", ["q", "r"])
    result = ac.pc(frame, name, test_options=options)
    assert result.graph.edge("p", "y")
    assert ("p", "y", ("q", "r")) in [(q.x, q.y, q.given) for q in result.untestable]


@each_test
def test_a_nearly_exact_relation_has_p_near_zero(name):
    x, e = np.random.default_rng(0).standard_normal((2, 300))
    assert ac.make_test(name, np.column_stack([x, 3 * x + 1e-12 * e]))(0, 1) < 0.002


@each_test
def test_too_few_rows(name, frame):
    with pytest.raises(ValueError, match=r"5 rows, and it needs \d+"):
        ac.make_test(name, frame[:5])("a", "b", ["c", "d", "e"])
    with pytest.raises(ValueError, match=r"No query can be run.*needs at least \d+"):
        ac.pc(frame[:3], name)


def test_a_search_keeps_and_records_the_edges_that_it_cannot_test(frame):
    result = ac.pc(frame[:5], "fisherz", alpha=0.9999)
    assert result.untestable
    for query in result.untestable:
        assert (len(query.given), query.n_rows) == (2, 5)  # Supersets are never asked.
        assert result.graph.edge(query.x, query.y)


@each_test
@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (1, 1e9)])
def test_extreme_units_change_no_graph(name, scale, shift, frame):
    assert ac.pc(frame.assign(c=frame.c * scale + shift), name).graph == ac.pc(frame, name).graph


def test_infinity_is_located(frame):
    frame.loc[17, "d"] = -np.inf
    with pytest.raises(ValueError, match="'d' is infinite in row 17"):
        ac.pc(frame, "fisherz", missing="testwise")


@pytest.mark.parametrize("name", ["fisherz", "rcot"])
def test_every_container_gives_the_result_of_the_array(name, frame):
    frame = frame.assign(a=(3 * frame.a).round(), b=1.0 * (frame.b > 0)).astype("float32")
    array = np.array(frame, np.float64, order="C")
    frozen = np.array(array, order="F")
    frozen.flags.writeable = False
    nullable = frame.astype({"a": "Int64", "b": "boolean", "c": "Float64"})
    expected, before = ac.make_test(name, array)(0, 1, [2, 4]), array.copy()
    for data in (frame.to_numpy(), frozen, array.tolist(), np.ma.array(array), pd.DataFrame(array)):
        assert ac.make_test(name, data)(0, 1, [2, 4]) == expected
    polars = pl.from_pandas(nullable)
    tables = (nullable, polars, polars.lazy(), pa.Table.from_pandas(nullable), frame.astype(object))
    for data in (*tables, frame.to_dict("list"), frame.to_records(index=False)):
        assert ac.make_test(name, data)("a", "b", ["c", "e"]) == expected
    np.testing.assert_array_equal(array, before)
    assert array.flags.writeable


@pytest.mark.parametrize("kind", ["Int64", "Float64", "boolean", "object", "category", "string"])
def test_every_kind_of_gap_is_seen(kind):
    cells = ["u", None, "v", "u"] if kind in ("category", "string") else [1, None, 0, 1]
    frame = pd.DataFrame({"a": pd.Series(cells, dtype=kind), "b": [1.0, 2, 3, 4]})
    for data in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        assert np.argwhere(np.isnan(ac.as_table(data).values)).tolist() == [[0, 1]]


def test_dates_are_numbers():
    days = pd.to_datetime(["2020-01-01", None, "2020-01-04", "2020-01-02"])
    values = ac.as_table(pd.DataFrame({"when": days, "since": days - days[0]})).values
    np.testing.assert_allclose(
        (values - values[:, :1]) / (values[:, 3:] - values[:, :1]), [[0, np.nan, 3, 1]] * 2
    )


def test_a_repeated_name_is_refused(frame):
    twice = pa.Table.from_arrays([frame.a, frame.b], names=["b", "b"])
    for data in (frame.set_axis(list("abcbe"), axis=1), twice):
        with pytest.raises(ValueError, match="named 'b'"):
            ac.pc(data, "fisherz")


def test_text_is_refused_with_the_tests_that_take_it(frame):
    with pytest.raises(ValueError, match=r"'site'.*rcot"):
        ac.pc(frame.assign(site=["x", "y", "z"] * 100), "fisherz")


def test_a_word_among_numbers_is_located(frame):
    frame = frame.astype(object)
    frame.loc[9, "c"] = "n/a"
    with pytest.raises(ValueError, match=r"'c'.*row 9.*'n/a'"):
        ac.pc(frame, "rcot")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(5), "2-D"),
        (np.zeros((1, 3)), "at least 2 rows"),
        (np.zeros((4, 0)), "0 columns"),
        (np.zeros((2, 20_001)), "20,001 columns"),
        (np.zeros((4, 2), complex), "complex"),
        ([[1, 2], [3]], "differ in length"),
        ("data.csv", "read_table"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        ac.pc(data, "fisherz")


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
@pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
def test_tables_with_no_pair_to_test(search, frame):
    for data in (frame[["a"]], frame[["a"]].assign(k=1), 0 * frame):
        assert search(data, "fisherz").graph.edges() == []
