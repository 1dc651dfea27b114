"""A covariance matrix in place of the rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import norm

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

ROWS = pd.DataFrame(
    simulate_graph(9, 400, 2.5, np.random.default_rng(3))[0], columns=[*"abcdefghi"]
)
LOWER = np.tri(9, dtype=bool)


def forms(matrix):
    named = matrix.rename_axis("name").reset_index()
    lower = matrix.where(LOWER).rename_axis("name").reset_index()
    yield from (matrix, matrix.where(LOWER), matrix.where(LOWER.T, 0), named, lower)
    yield from (pl.from_pandas(lower), pa.Table.from_pandas(named), named.to_numpy())
    yield from (matrix.to_numpy(), matrix.to_dict("list"))


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci])
def test_the_result_is_that_of_the_rows(search):
    expected = search(ROWS, "fisherz")
    for matrix in (*forms(ROWS.cov()), *forms(ROWS.corr())):
        found = search(ac.Covariance(matrix, 400, ROWS.columns), "fisherz")
        assert (found.graph, found.findings) == (expected.graph, ())
        a, b = found.deciding_query("a", "i"), expected.deciding_query("a", "i")
        assert (a.given, a.n_rows, a.p_value) == (b.given, 400, pytest.approx(b.p_value))


def test_rows_are_matched_to_columns_by_name():
    shuffled = ROWS.cov().sample(frac=1, random_state=0)
    for matrix in (shuffled, pl.from_pandas(shuffled.reset_index())):
        assert ac.Covariance(matrix, 400).digest == ac.Covariance(ROWS.cov(), 400).digest


def test_a_billion_rows_take_no_memory():
    data = ac.Covariance([[1], [6e-5, 4], [0, 0, 0]], 10**9, "xyk")
    assert data.values.size < 100
    assert ac.make_test("fisherz", data)("x", "y") == pytest.approx(2 * norm.sf(3e-5 * 10**4.5))
    with pytest.warns(ac.DataWarning, match="'k': constant"):
        assert ac.pc(data, "fisherz").graph.edges() == []


def test_saving_and_checkpoints_know_the_matrix_and_the_count(tmp_path):
    data = ac.Covariance(ROWS.cov(), 400)
    result = ac.pc(data, "fisherz", checkpoint=tmp_path / "c.db")
    result.save(tmp_path / "r.json")
    assert ac.load(tmp_path / "r.json").provenance.digest == data.digest
    again = pickle.loads(pickle.dumps(data))
    assert ac.pc(again, "fisherz", checkpoint=tmp_path / "c.db").graph == result.graph
    for other in (ac.Covariance(ROWS.cov(), 401), ac.Covariance(ROWS[1:].cov(), 400)):
        with pytest.raises(ac.CheckpointError):
            ac.pc(other, "fisherz", checkpoint=tmp_path / "c.db")


def test_whatever_needs_rows_refuses():
    data = ac.Covariance(ROWS.cov(), 400)
    calls = [lambda n=name: ac.pc(data, n) for name in set(ac.available_tests()) - {"fisherz"}]
    calls += [
        lambda s=score: ac.gfci(data, "fisherz", score=s) for score in ("basis", "normal_scores")
    ]
    for call in (*calls, lambda: ac.stability(ac.pc, data, "fisherz")):
        with pytest.raises(ac.InputError, match="needs the rows"):
            call()


@pytest.mark.parametrize(
    ("matrix", "n_rows", "message"),
    [
        ([[1, 0.5], [0.4, 1]], 9, "symmetric"),
        ([[1, 2], [2, 1]], 9, "beyond 1"),
        ([[1, 0], [0, -1]], 9, "negative"),
        ([[1, None], [None, 1]], 9, "triangle"),
        ([[1], [0.9, 1], [0.9, -0.9, 1]], 9, "positive semi-definite"),
        (ROWS, 400, "square"),
        (pd.DataFrame(np.eye(2), ["b", "c"], ["a", "b"]), 9, "rows are 'b', 'c'"),
        *((np.eye(2), count, "n_rows") for count in (1, 2.5, True, 10**12)),
    ],
)
def test_what_is_no_covariance_is_refused(matrix, n_rows, message):
    with pytest.raises(ac.InputError, match=message):
        ac.Covariance(matrix, n_rows)


def test_rounding_may_take_a_matrix_just_past_singular():
    negative = 0
    for seed in range(30):
        rows = np.random.default_rng(seed).normal(size=(8, 12))
        printed = np.corrcoef(rows.T).round(2)
        negative += np.linalg.eigvalsh(printed)[0] < 0
        np.testing.assert_allclose(ac.Covariance(printed, 8).correlation, printed, atol=0.02)
    assert negative > 20


def test_a_matrix_passed_as_rows_is_refused():
    corr = ROWS.corr().round(2)
    framed = corr.assign(mean=ROWS.mean(), sd=ROWS.std()), pd.concat([corr, ROWS.describe()[:3]])
    bare = corr.where(np.tri(9, k=-1, dtype=bool))
    whole = (100 * ROWS.cov()).round()
    for matrix in (*forms(ROWS.cov()), *forms(corr), *framed, bare, whole, corr.astype("float32")):
        with pytest.raises(ac.InputError, match=r"Covariance\(matrix, n_rows\)"):
            ac.pc(matrix, "fisherz", missing="testwise")


@pytest.mark.parametrize("size", [2, 3, 4, 5, 20])
def test_square_tables_of_samples_are_taken(size):
    rng = np.random.default_rng(size)
    assert ac.as_table(np.eye(size)).n_rows == size
    for extra in [0, 1, 2] * 100:
        shape = (size + extra, size)
        for rows in (rng.normal(size=shape), rng.integers(1, 6, shape), rng.random(shape) < 0.3):
            assert ac.as_table(rows).n_rows == size + extra
