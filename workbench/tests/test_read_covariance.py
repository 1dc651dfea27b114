"""A covariance matrix as people save it gives the same numbers, and is never searched as rows."""

import numpy as np
import pandas as pd
import pytest
from andrey_ci_workbench import read_covariance
from andrey_ci_workbench.cli import main

import andrey_core as ac

TRUE = pd.DataFrame([[2, 0.5, -0.25], [0.5, 1, 0.3], [-0.25, 0.3, 4]], list("abc"), list("abc"))
LOWER = TRUE.where(np.tri(3, dtype=bool))
TRIANGLE = "2\n0.5 1\n-0.25 0.3 4\n"
NAMED = {
    "pandas": TRUE.to_csv(),
    "no names of rows": TRUE.to_csv(index=False),
    "no header": TRUE.to_csv(header=False),
    "named corner": TRUE.to_csv(index_label="variable"),
    "R": TRUE.to_csv(sep=" ", index_label=False, quoting=2),
    "printed": TRUE.to_string(),
    "decimal commas": "Table 2\n\n" + TRUE.to_csv(sep=";", decimal=","),
    "rows in another order": TRUE.iloc[[2, 0, 1]].to_csv(),
    "lower": LOWER.to_csv(),
    "lower with NA": LOWER.to_csv(index=False, na_rep="NA"),
    "upper": LOWER.T.to_csv(sep="\t"),
    "upper, no names of rows": LOWER.T.to_csv(index=False),
    "numbered columns": LOWER.set_axis([1, 2, 3], axis=1).to_csv(),
    "ragged": "a,2\nb,0.5,1\nc,-0.25,0.3,4\n",
    "NumPy": "# a b c\n" + TRUE.to_csv(sep=" ", header=False, index=False),
    "Tetrad": "90\na\tb\tc\n" + TRIANGLE.replace(" ", "\t").replace("\n", "\t\n"),
    "old Tetrad": "/Covariance\n 90\n a  b  c\n" + TRIANGLE,
}
UNNAMED = {
    TRIANGLE: ("X1", "X2", "X3"),
    pd.DataFrame(TRUE.to_numpy()).to_csv(): ("0", "1", "2"),
    pd.DataFrame(TRUE.to_numpy()).to_csv(index=False): ("0", "1", "2"),
    TRUE.set_axis([1, 2, 3]).to_csv(): ("a", "b", "c"),
    TRUE.set_axis([1, 2, 3]).to_csv(sep=" ", index_label=False): ("a", "b", "c"),
}


def check(path, labels, capsys):
    found = read_covariance(path, 90)
    assert (found.labels, found.n_rows) == (labels, 90)
    np.testing.assert_array_equal(found.matrix, TRUE)
    for more in ([], ["--drop", labels[0]]):
        assert main(["pc", str(path), "--test", "fisherz", *more]) == 1
        assert "Pass --covariance" in capsys.readouterr().err


@pytest.mark.parametrize("form", [*NAMED, *UNNAMED])
def test_a_saved_form_gives_the_matrix_and_needs_the_flag(form, tmp_path, capsys):
    (tmp_path / "m.txt").write_text(NAMED.get(form, form))
    check(tmp_path / "m.txt", UNNAMED.get(form, ("a", "b", "c")), capsys)


def test_excel_and_parquet(tmp_path, capsys):
    LOWER.to_excel(tmp_path / "m.xlsx", startrow=1, startcol=2)
    TRUE.to_parquet(tmp_path / "m.parquet")
    for name in ("m.xlsx", "m.parquet"):
        check(tmp_path / name, ("a", "b", "c"), capsys)


def test_a_matrix_with_a_row_of_means_is_not_searched_as_rows(tmp_path, capsys):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 6)), columns=list("abcdef"))
    pd.concat([rows.corr(), rows.agg(["mean", "std"])]).to_csv(tmp_path / "m.csv", index=False)
    assert main(["pc", str(tmp_path / "m.csv"), "--test", "fisherz"]) == 1
    assert "Pass --covariance" in capsys.readouterr().err


def test_columns_are_chosen_from_a_triangle(tmp_path):
    LOWER.to_csv(tmp_path / "m.csv")
    found = read_covariance(tmp_path / "m.csv", 90, columns="c,b,a", drop="b")
    assert (found.labels, found.matrix.tolist()) == (("c", "a"), [[4, -0.25], [-0.25, 2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,4\n5,6\n7,8\n", "no covariance matrix"),
        (NAMED["pandas"] + "mean,1,2,3\n", "no covariance matrix"),
        (NAMED["pandas"].replace("a,2.0,0.5", "a,2.0,0.7"), "symmetric"),
        (NAMED["lower"].replace("0.3", "0.3**"), r"row 4 of 'b' is '0.3\*\*'"),
        ("a b c d\n" + TRIANGLE, "header has 4 names"),
        (",a,b\nb,0.5\nc,0.2,0.3\n", "keep the diagonal"),
        ("a b a\n" + TRIANGLE, "repeated"),
        ("80\na b c\n" + TRIANGLE, "of 80 rows, not of 90"),
        ("\n", "empty"),
    ],
)
def test_a_fault_is_named(text, cause, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ac.InputError, match=f"m.csv: .*{cause}"):
        read_covariance(tmp_path / "m.csv", 90)
