"""A file as people save it gives the clean table, or a message that names the cause."""

import csv
import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from andrey_ci_workbench import read_table
from shared_data import shared

import andrey_core as ac

CLEAN = "dose,size,site\n1.5,1250.25,north\n-2.25,980.5,south\n,2100.75,north\n3.5,1500,east\n"
TRUE = {
    "dose": [1.5, -2.25, None, 3.5],
    "size": [1250.25, 980.5, 2100.75, 1500],
    "site": ["north", "south", "north", "east"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FILLED = CLEAN.replace("\n,", "\nNA,")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": " " + FILLED.replace(",", "   "),
    "numpy header": "# " + FILLED.replace(",", " "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "thousands": GERMAN.replace("1250", "1.250").replace("1500", "1.500"),
    "quoted thousands": CLEAN.replace("1250.25", '"1,250.25"').replace("1500", '"1,500"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "quotes": QUOTED,
    "spaces before quotes": QUOTED.replace('","', '", "'),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Trial 7\n\n" + CLEAN,
    "title with a comma": "Trial 7, second run\n" + CLEAN,
    "padded title": "Trial 7;;\n;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "unicode minus": CLEAN.replace("-", "\u2212"),
    **{mark: CLEAN.replace("\n,", f"\n{mark},") for mark in ("NA", "*", "?", "#N/A", "nan", ".")},
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options).to_dict(as_series=False)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_clean_table(form, read):
    assert read(SAVED[form]) == TRUE


def test_a_saved_index_is_left_out_with_a_warning(read, tmp_path):
    frame = pd.DataFrame(TRUE, index=[3, 8, 9, 20])
    from_r = frame.to_csv(sep=" ", na_rep="NA", index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    for text in (frame.to_csv(), frame.to_csv(index_label="Unnamed: 0"), from_r):
        with pytest.warns(ac.DataWarning, match="saved index"):
            assert read(text) == TRUE
    frame.to_parquet(tmp_path / "data.parquet")
    with pytest.warns(ac.DataWarning, match="saved index"):
        assert read_table(tmp_path / "data.parquet").to_dict(as_series=False) == TRUE


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {"a": [0.5, None, 2], "n": [3, 1, 2], "k": pd.Categorical(["1", "2", "1"])}
    )
    frame.to_parquet(tmp_path / "data.parquet")
    table = ac.as_table(read_table(tmp_path / "data.parquet", categorical="n"))
    np.testing.assert_array_equal(table.values[0], frame["a"])
    assert list(table.categories) == [1, 2]


def test_excel_with_a_title_and_several_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    exact = pd.DataFrame({"a": [1 / 3, 1.234, 1e-20], "b": ["2,5", "3,25", None]})
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame(TRUE).to_excel(book, sheet_name="plots", startrow=2, startcol=1, index=False)
        book.sheets["plots"].write(0, 0, "Trial 7")
        exact[["a"]].to_excel(book, sheet_name="exact", index=False)
        pd.DataFrame({"a": [1, 2, 3, 4]}).to_excel(book, sheet_name="stray", index=False)
        book.sheets["stray"].write_formula(3, 0, "=1/0", None, "#DIV/0!")
    assert read_table(path, sheet="plots").to_dict(as_series=False) == TRUE
    assert read_table(path, sheet="exact")["a"].to_list() == pytest.approx(exact["a"], rel=1e-15)
    with pytest.raises(ac.InputError, match=r"row 4 of 'a' is '#DIV/0!'"):
        read_table(path, sheet="stray")
    with pytest.raises(ac.InputError, match=r"'plots', 'exact'.*--sheet"):
        read_table(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Title\n\n" + CLEAN.replace("980.5", "broken"), "row 5 of 'size' is 'broken'"),
        (CLEAN.replace("3.5", "inf"), "infinite: row 5 of 'dose'"),
        (CLEAN + "4.5,10\n", "Row 6 .* 2 cells"),
        (CLEAN + "4,5,10,west\n", "Row 6 .* 4 cells"),
        (CLEAN + "2.75,5831.5,Total\n", "Row 6 .*--rows 4"),
        (CLEAN.replace("south", '"south'), "Row 3 has an unpaired quote"),
        (CLEAN.replace("size", "dose"), "More than one column is named 'dose'"),
        (CLEAN.replace("size", ""), "Column 2 has values but no name"),
        (GERMAN.replace("3,5", "3.5"), "mixes decimal marks"),
        ("a;b\n1,234;5\n2,500;6\n", "'1,234'.*--decimal"),
        ("a;b\n1.234;5\n987;6\n", "'1.234'.*--decimal"),
        ("1.5,2\n2.5,3\n", "--header-row 0"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "day first or month first"),
        ("a,b\n" + "".join(f"{i} kg,1\n" for i in range(30)), "row 2 of 'a' is '0 kg'"),
        ("a,b\n" + "".join(f"{i},1\n<LOD,2\n<LOD,3\n" for i in range(9)), "'<LOD'"),
        ("Größe,b\n1,2\n".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        ("", "empty"),
        ("a,b\n", "no rows"),
    ],
)
def test_a_fault_is_named(text, cause, read):
    with pytest.raises(ac.InputError, match=cause):
        read(text)


def test_each_option_settles_its_doubt(read):
    assert read("a;b\n1,234;5\n", decimal=",")["a"] == [1.234]
    assert read("a;b\n1,234;5\n", decimal=".")["a"] == [1234]
    assert read("a;b\n1.234;5\n", decimal=",")["a"] == [1234]
    assert read("1.5,2\n2.5,3\n", header_row=0) == {"X1": [1.5, 2.5], "X2": [2, 3]}
    assert read("2019,2020\n2.5,3\n", header_row=1) == {"2019": [2.5], "2020": [3]}
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == TRUE
    assert read(CLEAN.replace(",", ":"), delimiter=":") == TRUE
    assert read(CLEAN.replace("\n,", "\n-999,"), na="-999") == TRUE


def test_columns_and_rows_are_chosen_before_they_are_judged(read):
    text = CLEAN.replace("1500", "broken")
    assert read(text, drop="size") == {"dose": TRUE["dose"], "site": TRUE["site"]}
    assert list(read(text, columns="site,dose")) == ["site", "dose"]
    assert read(text, rows=2)["size"] == TRUE["size"][:2]
    assert read(text, categorical=["size"])["size"] == ["1250.25", "980.5", "2100.75", "broken"]
    with pytest.raises(ac.InputError, match=r"No column 'sise'\. Columns: 'dose'"):
        read(text, drop="sise")


def test_truth_values_units_and_dates(read):
    found = read("a,b,c,d\nTRUE,5%,2024-01-31,31.01.2024\nfalse,7.5%,2024-02-01,01.02.2024\n")
    days = [datetime.datetime(2024, 1, 31), datetime.datetime(2024, 2, 1)]
    assert found == {"a": [1, 0], "b": [5, 7.5], "c": days, "d": days}


def test_a_table_of_words_keeps_its_header_and_its_none(read):
    assert read("pain,sex\nNone,f\nmild,m\n") == {"pain": ["None", "mild"], "sex": ["f", "m"]}
    with pytest.warns(ac.DataWarning, match="'F', 'f' count as different"):
        read("pain,sex\nNone,f\nmild,F\n")


def test_names_stay_as_they_are(read):
    names = ["# of visits", "*", "^a.*$", "Größe, m", 'say "hi"', "=1+1", "a --> b", "<script>"]
    frame = pd.DataFrame(np.arange(16.0).reshape(2, 8), columns=names)
    assert read(frame.to_csv(index=False)) == frame.to_dict("list")
    assert read(frame.to_csv(index=False, sep=";", decimal=",")) == frame.to_dict("list")
    assert list(read(frame.to_csv(index=False), columns=["Größe, m"])) == ["Größe, m"]


@pytest.mark.parametrize("name", ["gone.csv", "bad.xlsx", "bad.parquet", "."])
def test_an_unreadable_file_is_named(name, tmp_path):
    for bad in ("bad.xlsx", "bad.parquet"):
        (tmp_path / bad).write_text(CLEAN)
    with pytest.raises(ac.InputError, match=tmp_path.name):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    "name",
    [
        "sachs/sachs.2005.continuous.txt",
        "myocardial-infarction/myocarcial-infaraction-complications.continuous.txt",
        "peer-outputs/alarm/alarm.txt",
    ],
)
def test_published_tables_read_as_numpy_reads_them(name):
    expected = np.genfromtxt(shared(name), skip_header=1)
    np.testing.assert_array_equal(read_table(shared(name)).to_numpy(), expected)


def test_pandas_categoricals_in_parquet_keep_their_kind_and_order(tmp_path):
    words = pd.Categorical(["mid", "low", "top", None], ["low", "rare", "mid", "top"], True)
    frame = pd.DataFrame(
        {
            "site": pd.Categorical([30, 4, 30, None]),
            "grade": pd.Categorical([10, 9, 100, 9], ordered=True),
            "^pain$": words,
            "n": [30, 4, 30, 2**60],
        }
    )
    frame.to_parquet(tmp_path / "data.parquet", row_group_size=3)
    table = ac.as_table(read_table(tmp_path / "data.parquet"))
    assert (table.nominal, table.ordinal) == ({0}, {1, 2})
    np.testing.assert_array_equal(table.values[1:3], [[1, 0, 2, 0], [1, 0, 2, np.nan]])
    assert table.values[3, 3] == 2.0**60


def test_excel_durations_and_times_of_day(tmp_path):
    days = [0.5, 1, 2.25, 0, 40.75]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for column, form in enumerate(["[h]:mm:ss", "hh:mm", "yyyy-mm-dd hh:mm"]):
            sheet.write(0, column, "abc"[column])
            cells = [day + 45_000 * (column == 2) for day in days]
            sheet.write_column(1, column, cells, book.add_format({"num_format": form}))
    found = read_table(tmp_path / "book.xlsx").to_dict(as_series=False)
    spans = [datetime.timedelta(day) for day in days]
    assert (found["a"], found["b"]) == (spans, spans)
    assert found["c"] == [datetime.datetime(2023, 3, 15) + span for span in spans]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["0 days 06:30:00", "-1 days +18:00:00", "", "2 days 00:00:00"], [6.5, -6, None, 48]),
        (["30:00:00", "-0:30:00", "0:00:01.8"], [30, -0.5, 0.0005]),
        (["12:15 AM", "12:30 PM", "1:00 pm", "14:45"], [0.25, 12.5, 13, 14.75]),
    ],
)
def test_durations_in_text(cells, hours, read):
    found = read("a,b\n" + "".join(f"{cell},1\n" for cell in cells))["a"]
    assert found == [None if h is None else datetime.timedelta(hours=h) for h in hours]


def test_what_only_looks_like_a_time(read):
    assert read("a,b\n1:20,1\n1:40,2\n1:160,3\n")["a"] == ["1:20", "1:40", "1:160"]
    with pytest.raises(ac.InputError, match="row 2 of 'a' is '59:30'"):
        read("a,b\n59:30,1\n1:02:10,2\n")


@pytest.mark.parametrize("na", [{"insulin": "0"}, {"insulin": [0]}, "insulin=0.0"])
@pytest.mark.parametrize("form", ["csv", "tsv", "xlsx", "parquet"])
def test_a_mark_for_one_column_goes_by_value(form, na, tmp_path):
    frame, path = pd.DataFrame({"insulin": [0.0, 9.5], "births": [0, 2]}), tmp_path / f"a.{form}"
    writers = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}
    options = {"sep": "\t", "decimal": ",", "float_format": "%.2f"} if form == "tsv" else {}
    writers.get(form, frame.to_csv)(path, index=False, **options)
    assert read_table(path, na=na).rows() == [(None, 0), (9.5, 2)]


def test_a_mark_reaches_every_type_of_parquet_column(tmp_path):
    cells = {
        "single": np.float32([-99.9, 1]),
        "whole": [-9, 1],
        "coded": pd.Categorical([-9, 1], ordered=True),
        "word": pd.Categorical(["none", "a"]),
        "day": pd.to_datetime(["1900-01-01", "2024-05-06"]),
    }
    pd.DataFrame(cells).to_parquet(tmp_path / "a.parquet")
    found = read_table(tmp_path / "a.parquet", na=["-99.9", -9, "none", "1900-01-01"])
    assert found.rows() == [(None,) * 5, (1, 1, "1", "a", datetime.datetime(2024, 5, 6))]


def test_a_mark_or_a_name_may_hold_an_equals_sign(read):
    text = "t=0,b\n<=5,n=0\n7,7\n8,8\n"
    assert read(text, na=["<=5", "n=0", "t=0=7"]) == {"t=0": [None, None, 8], "b": [None, 7, 8]}


def test_ordinal_columns_keep_their_order(tmp_path):
    (tmp_path / "a.csv").write_text("pain,mood,grade\nmid,top,10\nlow,,9\ntop,low,100\n")
    for ordinal in (
        ["pain,mood=low, mid, top", "grade"],
        {"pain": ["low", "mid", "top"], "mood": "low,top", "grade": [9, 10, 100]},
    ):
        table = ac.as_table(read_table(tmp_path / "a.csv", ordinal=ordinal))
        assert table.ordinal == {0, 1, 2}
        np.testing.assert_array_equal(table.values, [[1, 0, 2], [1, np.nan, 0], [1, 0, 2]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"na": {"sise": 0}}, "No column 'sise'"),
        ({"na": "sise=0"}, "No column 'sise'"),
        ({"na": {"size": None}}, "text or a number; got None"),
        ({"na": {"site": ["north", "south", "east"]}}, "Column 'site' is empty"),
        ({"ordinal": "site"}, "order must be given"),
        ({"ordinal": "site=north,south"}, "holds 'east'"),
        ({"ordinal": "site=north,south,east,north"}, "repeats a level"),
        ({"ordinal": "size", "categorical": "size"}, "both"),
    ],
)
def test_a_bad_choice_is_named(options, cause, read):
    with pytest.raises(ac.InputError, match=cause):
        read(CLEAN, **options)


def test_an_empty_column_is_refused_unless_it_is_dropped(read):
    with pytest.raises(ac.InputError, match="Columns 'b', 'c' are empty"):
        read("a,b,c\n1,,NA\n2,,NA\n")
    assert read("a,b,c\n1,,NA\n2,,NA\n", drop="b,c") == {"a": [1, 2]}
