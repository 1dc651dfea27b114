"""Tables that break causal-discovery libraries."""

import datetime as dt
import pickle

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
        ("data.csv", "Read a file"),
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


def test_series_are_matched_by_index(frame):
    parts = {"a": frame.a, "b": frame.b.sort_values(), "c": frame.c[::-1][:250]}
    np.testing.assert_array_equal(ac.as_table(parts).values, pd.DataFrame(parts).to_numpy().T)
    rows = [frame.loc[0], frame.loc[1][::-1], frame.loc[2]]
    np.testing.assert_array_equal(ac.as_table(rows).values.T, frame[:3])
    repeated = frame.set_axis([0, 1] * 150)
    assert ac.as_table({**repeated, "f": np.ones(300)}).n_rows == 300
    with pytest.raises(ac.InputError, match="'f' has no index"):
        ac.as_table({**parts, "f": np.ones(300)})
    with pytest.raises(ac.InputError, match="'f' has repeats"):
        ac.as_table({**parts, "f": repeated.a})


@pytest.mark.parametrize("kind", [float, int, bool, str, object, "M8[D]"])
def test_masked_cells_are_gaps_in_every_container(kind):
    cells = np.ma.masked_equal([[1, 0], [-9, 1], [0, 2], [3, -9], [1, 1]], -9).astype(kind)
    records = np.ma.zeros(5, [("a", cells.dtype), ("b", cells.dtype)])
    records["a"], records["b"] = a, b = cells.T
    for data in (cells, list(cells), records, {"a": a, "b": b}, {"a": list(a), "b": list(b)}):
        assert np.argwhere(np.isnan(ac.as_table(data).values)).tolist() == [[0, 1], [1, 3]]


def test_a_categorical_series_is_categories_whatever_its_labels():
    sites = pd.Series([10, 30, 10, 20, 10, 30], dtype="category")
    polars = pl.Series(sites.astype(str)).cast(pl.Categorical)
    for cells in (sites, sites.array, pd.Index(sites), pa.array(sites), polars):
        table = ac.as_table({"site": cells})
        assert ([*map(int, table.categories[0])], table.ordinal) == ([10, 30, 20], set())


def test_time_objects_are_numbers():
    steps = [0, None, 30, 10]
    start = dt.datetime(2020, 1, 1, 3)
    makers = {
        "date": lambda n: start.date() + dt.timedelta(n),
        "zoned": lambda n: start.replace(tzinfo=dt.timezone(-dt.timedelta(minutes=n))),
        "duration": lambda n: dt.timedelta(hours=n),
        "time": lambda n: dt.time(3, n),
        "numpy": lambda n: np.datetime64("2020-01-01") + n,
    }
    cells = {name: [n if n is None else make(n) for n in steps] for name, make in makers.items()}
    typed = {name: cells[name] for name in ("date", "duration", "time")}
    for data in (cells, pd.DataFrame(cells, dtype=object), pl.DataFrame(typed), pa.table(typed)):
        values = ac.as_table(data).values
        for column in values - values[:, :1]:
            np.testing.assert_allclose(column / column[3], [0, np.nan, 3, 1])
    with pytest.raises(ac.InputError, match="mixes numbers and dates: row 1"):
        ac.as_table({"when": [3, start]})


def test_a_large_arrow_integer_beside_text_is_a_number():
    table = ac.as_table(pa.table({"n": [2**60 + 1, None, 5], "t": ["u", "v", "u"]}))
    np.testing.assert_array_equal(table.values[0], [2.0**60, np.nan, 5])


def test_an_empty_column_is_called_empty(frame):
    for data in (
        frame.assign(z=np.nan),
        frame.assign(z=None),
        pl.from_pandas(frame.assign(z=None)),
    ):
        with pytest.raises(ac.InputError, match="'z': empty") as caught:
            ac.pc(data, "fisherz")
        assert "testwise" not in str(caught.value)
    with pytest.warns(ac.DataWarning) as caught:
        result = ac.pc(frame.assign(z=np.nan), "fisherz", missing="testwise")
    assert "'z': empty" in str(caught[0].message)
    assert result.graph.edges() == ac.pc(frame, "fisherz").graph.edges()


def test_labels_are_plain(frame):
    names = [np.int64(2), np.nan, np.str_("c"), np.float32(0.5), pd.NA]
    for data in (dict(zip(names, frame.to_numpy().T)), frame.set_axis(names, axis=1)):
        assert repr(ac.as_table(data).labels) == "(2, 'nan', 'c', 0.5, '<NA>')"


@pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
@pytest.mark.parametrize("missing", ["error", "testwise"])
def test_ordered_categories_are_ranked_in_their_order(frame, missing):
    names = ["never", "rarely", "unused", "often", "always"]
    codes = np.array([0, 1, 3, 4])[np.digitize(frame.a, [-1, 0, 2])]
    codes[: 20 * (missing == "testwise")] = -1
    ordered = frame.assign(a=pd.Categorical.from_codes(codes, names, ordered=True))
    numbers = frame.assign(a=np.where(codes < 0, np.nan, codes))
    expected = ac.make_test("normal_scores", numbers, missing=missing)("a", "b", ["c"])
    polars = pl.from_pandas(ordered).with_columns(pl.col("a").cast(pl.String).cast(pl.Enum(names)))
    arrow = pa.concat_tables([pa.table(ordered[:99]), pa.table(ordered[99:])])
    table = pickle.loads(pickle.dumps(ac.as_table(ordered)))
    for data in (
        ordered,
        dict(ordered),
        polars,
        arrow,
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        table,
        table.take([2, 1, 0]),
    ):
        assert ac.make_test("normal_scores", data, missing=missing)("a", "b", ["c"]) == expected
    assert table.take([0], codes != 1).categories == {0: ("never", "often", "always")}
    with pytest.raises(ac.InputError, match=r"'a' have only an order.*normal_scores"):
        ac.make_test("fisherz", ordered, missing=missing)
    ordered["b"] = pd.qcut(frame.b, 3)
    p = [
        ac.make_test("chisq", d[["a", "b"]].dropna().astype(t))("a", "b")
        for d in [ordered]
        for t in ("category", str)
    ]
    assert p[0] == pytest.approx(p[1])


@pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
def test_a_copy_with_other_gaps_is_refused(frame):
    labels = pd.qcut(frame.b, 4, labels=[*"wxyz"]).astype(str)
    cases = [("fisherz", frame.b, 32 - 1.8 * frame.b), ("normal_scores", frame.b, np.exp(-frame.b))]
    for name, b, twin in (*cases, ("rcot", labels, labels + "!")):
        data = frame.assign(b=b.where(frame.a < 1), twin=twin.where(frame.index > 40))
        with pytest.raises(ValueError, match="'b' and 'twin' are copies"):
            ac.pc(data, name, missing="testwise")
    # Rare flags, and columns that share three rows, agree by chance.
    flag, rows = 1.0 * (frame.index == 150), frame.index
    for x, y in ((flag, flag), (frame.b.where(rows < 153), 2 * frame.b.where(rows >= 150))):
        data = frame[["a"]].assign(x=np.where(rows < 9, np.nan, x), y=y)
        assert ac.pc(data, "fisherz", missing="testwise").graph.nodes == ("a", "x", "y")


@pytest.mark.parametrize("name", ["rcot", "cmiknn", "kci", "gpdc"])
def test_every_rank_test_reads_the_order(name, frame):
    numbers = frame.assign(a=pd.qcut(frame.a, 5, labels=False))
    ordered = frame.assign(a=pd.qcut(frame.a, 5, labels=[*"vzwyx"]))
    for query in (("a", "b", ["c"]), ("b", "c", ["a"])):
        assert ac.make_test(name, ordered)(*query) == ac.make_test(name, numbers)(*query)
