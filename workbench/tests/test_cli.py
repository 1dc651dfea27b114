"""The command line."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from andrey_ci_workbench import read_graph, read_table
from andrey_ci_workbench.cli import main
from scipy import stats
from shared_data import shared

import andrey_core as ac
from andrey_core.search.study.options import SearchOptions

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
COMMAND = [sys.executable, "-m", "andrey_ci_workbench"]
SEARCH = "pc plants.csv --test fisherz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("search", ["pc", "fci", "gfci"])
def test_standard_output_is_the_edges_of_the_library(search, run):
    graph = getattr(ac, search)(read_table("plants.csv"), "fisherz").graph
    assert run(f"{search} plants.csv --test fisherz")[:2] == (0, f"{graph}\n")


def test_ges_takes_a_score_with_its_options_and_gives_every_output(run):
    Path("k.toml").write_text('tiers = [["sunlight"], ["growth"]]')
    data, knowledge = read_table("plants.csv"), ac.Knowledge(tiers=[["sunlight"], ["growth"]])
    result = ac.ges(data, "linear", score_options={"penalty": 9}, knowledge=knowledge)
    status, out, err = run(
        "ges plants.csv --score linear --option penalty=9 --knowledge k.toml --stability 3 "
        "--checkpoint c.db --out r.json --out r.html --out r.svg --out r.csv"
    )
    assert (status, out) == (0, f"{result.graph}\n")
    assert "In 3 subsamples" in err
    assert ac.load("r.json").provenance == result.provenance
    a, _, b = result.graph.edges()[0]
    assert result.explain(a, b) in run("explain r.json", a, b)[1]
    page = Path("r.html").read_text(encoding="utf-8")
    assert f">{result.gain(a, b):,.1f}<" in page
    assert "alpha" not in page
    assert "source,target,gain" in Path("r.csv").read_text(encoding="utf-8")
    data.to_pandas().cov().to_csv("cov.csv")
    plain = f"{ac.ges(data, 'linear').graph}\n"
    assert run("ges cov.csv --covariance 1000 --score linear")[:2] == (0, plain)
    assert all(name in run("scores")[1] for name in ac.available_scores())


def test_a_message_is_followed_by_the_flags_of_the_options_that_it_names(run):
    data = read_table("plants.csv").to_pandas().rename(columns={"height": "n_jobs"})
    data.loc[0, "n_jobs"] = None
    data.to_csv("gap.csv", index=False)
    with pytest.raises(ac.InputError) as refusal:
        ac.pc(data, "fisherz")
    assert "--" not in str(refusal.value)
    expected = f"error: {refusal.value} On the command line: --missing.\n"
    assert run("pc gap.csv --test fisherz")[2] == expected


def test_rcot_finds_the_true_class_of_the_example(run):
    pytest.importorskip("andrey_ci_rcot")
    _, out, err = run("pc plants.csv --test rcot --compare plants.graph.txt")
    assert ac.Graph.from_edge_list(out) == read_graph("plants.graph.txt").to_cpdag()
    assert "equivalence class: SHD 0" in err


def test_every_option_reaches_the_search(run, monkeypatch):
    seen = {}

    def spy(table, test, **options):
        seen.update(options, shape=table.values.shape)
        return ac.pc(table, test)

    monkeypatch.setattr(ac, "gfci", spy)
    Path("k.toml").write_text('tiers = [["sunlight"], ["growth"]]')
    run(
        "gfci plants.csv --test fisherz --alpha 0.01 --max-depth 0 --missing testwise --seed 0 "
        "--collider-rule majority --collider-order none --n-jobs 1 --no-progress --score basis "
        "--knowledge k.toml --checkpoint c.db --option k=0.2 --option n=3 --option on=false "
        "--option word=auto --score-option penalty=2 --drop height,rainfall --rows 99"
    )
    assert set(SearchOptions.__annotations__) <= set(seen)
    assert seen == {
        **{"alpha": 0.01, "max_depth": 0, "missing": "testwise", "seed": 0, "n_jobs": 1},
        **{"collider_rule": "majority", "collider_order": "none", "progress": False},
        **{"score": "basis", "checkpoint": "c.db", "client": None, "shape": (5, 99)},
        "knowledge": ac.Knowledge(tiers=[["sunlight"], ["growth"]]),
        "test_options": {"k": 0.2, "n": 3, "on": False, "word": "auto"},
        "score_options": {"penalty": 2},
    }


def test_cdnod_names_what_changes(run):
    status, out, err = run("cdnod plants.csv --test fisherz --context rainfall")
    assert (status, "rainfall --> moisture" in out) == (0, True)
    assert "change with rainfall: moisture" in err


def test_a_saved_result_is_explained_and_exported(run):
    assert run(f"{SEARCH} --stability 5 --out run.json --out run.html")[0] == 0
    expected = ac.load("run.json").explain("growth", "height")
    assert "of 5 subsamples" in expected
    assert run("explain run.json height growth")[1] == f"{expected}\n"
    assert expected in run("explain run.json")[1]
    run("export run.json --out g.dagitty")
    assert '"growth" -> "height"' in Path("g.dagitty").read_text()


def test_a_scheduler_gives_the_same_edges(run):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(protocol="tcp", host="127.0.0.1", **options) as cluster:
        found = run(f"{SEARCH} --stability 2 --scheduler", cluster.scheduler_address)
        assert found[:2] == run(SEARCH)[:2]
        assert cluster.scheduler.n_tasks > 2


def test_query_gives_the_closed_form(run):
    data = read_table("plants.csv")
    precision = np.linalg.inv(np.corrcoef(data["rainfall", "growth", "moisture"].to_numpy().T))
    r = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    out = run("query plants.csv rainfall growth --given moisture --test fisherz")[1]
    assert float(out) == pytest.approx(2 * stats.norm.sf(abs(np.arctanh(r)) * 996**0.5), rel=1e-5)


def test_a_covariance_matrix_gives_what_its_rows_give(run):
    read_table("plants.csv").to_pandas().cov().to_csv("cov.csv")
    for line in ("pc {}", "fci {} --drop height", "query {} rainfall growth --given moisture"):
        line += " --test fisherz"
        assert (
            run(line.format("cov.csv --covariance 1000"))[:2] == run(line.format("plants.csv"))[:2]
        )
    assert "Recommended test: fisherz" in run("check cov.csv --covariance 1000")[1]


def test_knowledge_of_a_column_that_was_left_out_is_skipped(run):
    Path("k.txt").write_text("addtemporal\n1 hei* growth\n2 moisture\nrequiredirect\nheight growth")
    for choice in ("--drop height", "--columns growth,moisture"):
        assert "growth --> moisture" in run(f"{SEARCH} --knowledge k.txt {choice}")[1]
    Path("k.txt").write_text("addtemporal\n1 heigth\n2 moisture")
    assert "unknown column" in run(f"{SEARCH} --knowledge k.txt --drop height")[2]


def test_marks_and_orders_reach_the_search(run, monkeypatch):
    seen = []
    monkeypatch.setattr(ac, "pc", lambda table, *_, **__: seen.append(table) or sys.exit(0))
    Path("a.csv").write_text("pain,dose,n,site\nmid,0.0,0,x\nlow,2,1,y\ntop,3,0,x\n")
    run("pc a.csv --test fisherz --ordinal pain=low,mid,top --na dose=0")
    assert (seen[0].ordinal, seen[0].nominal) == ({0}, {3})
    np.testing.assert_array_equal(seen[0].values[:3], [[1, 0, 2], [np.nan, 2, 3], [0, 1, 0]])


def test_an_empty_column_stops_a_search_but_not_a_query_of_others(run):
    read_table("plants.csv").to_pandas().assign(notes=None).to_csv("a.csv", index=False)
    assert "'notes' is empty" in run("pc a.csv --test fisherz --missing testwise")[2]
    assert run("query a.csv growth height --test fisherz")[0] == 0


def test_one_dag_is_exported_and_the_saved_result_keeps_its_class(run):
    out = run(f"{SEARCH} --columns moisture,growth,height --dag --out run.json --out a.txt")[1]
    assert run("export run.json --dag --out b.csv")[0] == 0
    dag = read_graph("a.txt")
    assert dag == read_graph("b.csv") == ac.Graph.from_edge_list(out)
    assert run("export run.json --dag")[1] == out
    assert dag.to_cpdag() == ac.load("run.json").graph != dag


def test_a_pipe_gets_utf8_whatever_the_locale():
    read_table("plants.csv").rename({"height": "\u03b1\u03b2"}).write_csv("plants.csv")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    with Path("edges.txt").open("wb") as file:
        subprocess.run([*COMMAND, *SEARCH.split()], stdout=file, env=environment, check=True)
    assert "\u03b1\u03b2" in read_graph("edges.txt").nodes


def test_tests_and_check(run):
    assert all(name in run("tests")[1] for name in ac.available_tests())
    assert "No findings.\nRecommended test: rcot" in run("check plants.csv")[1]


@pytest.mark.filterwarnings("always")
def test_a_finding_is_one_plain_line(run):
    read_table("plants.csv").with_row_index("n").write_csv("ids.csv")
    err = run("pc ids.csv --test fisherz --stability 3")[2]
    assert err.startswith("warning: 'n': row numbers or IDs")
    assert "On the command line: --drop." in err
    assert err.count("warning") == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pc plants.csv", "--test must name a test, because no test is safe"),
        ("query plants.csv growth height", "fisherz ("),
        ("pc plants.csv --test fishrez", "Installed: "),
        ("pc gone.csv --test fisherz", "gone.csv"),
        (f"{SEARCH} --alpha 2", "got 2.0"),
        (f"{SEARCH} --max-depth -1", "got -1. On the command line: --max-depth."),
        ("ges plants.csv", "--score must name a score"),
        ("ges plants.csv --score linear --alpha 0.1", "--alpha"),
        ("ges plants.csv --score linear --option k=1", "no option 'k'"),
        (f"{SEARCH} --alpha x", "--alpha"),
        (f"{SEARCH} --alhpa 0.1", "--alhpa"),
        (f"{SEARCH} --option k", "NAME=VALUE"),
        (f"{SEARCH} --option k=1", "no option 'k'"),
        (f"{SEARCH} --stability 0", "--stability"),
        (f"{SEARCH} --covariance 50", "no covariance matrix"),
        (f"{SEARCH} --covariance 50 --rows 9", "--rows is for samples"),
        (f"{SEARCH} --covariance 50 --stability 9", "--stability draws rows"),
        ("fci plants.csv --test fisherz --dag", "hidden causes"),
        (f"{SEARCH} --out g.pdf", ".html"),
        (f"{SEARCH} --out gone/g.svg", "no folder"),
        (f"{SEARCH} --out ./plants.csv", "not overwritten"),
        (f"{SEARCH} --compare plants.graph.txt --out plants.graph.txt", "not overwritten"),
        (f"{SEARCH} --compare plants.graph.txt --drop height", "'height'"),
        (f"{SEARCH} --checkpoint plants.csv", "plants.csv"),
        ("explain plants.csv growth height", "saved result"),
        ("cdnod plants.csv --test fisherz", "--context"),
    ],
)
def test_bad_input_is_one_line_before_any_search(line, cause, run):
    status, out, err = run(line)
    assert status > 0
    assert (out, err.count("\n"), err[:7]) == ("", 1, "error: ")
    assert cause in err
    assert Path("plants.csv").read_bytes() == (EXAMPLES / "plants.csv").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="uses links, pipes and signals of POSIX")
class TestProcess:
    def test_a_link_to_the_input_is_not_overwritten(self, run):
        Path("link.csv").symlink_to("plants.csv")
        assert "not overwritten" in run(f"{SEARCH} --out link.csv")[2]

    def test_a_closed_pipe_is_quiet_and_loses_no_file(self):
        reader, writer = os.pipe()
        os.close(reader)
        line = [*COMMAND, *SEARCH.split(), "--out", "run.json"]
        done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, text=True)
        os.close(writer)
        assert "Error" not in done.stderr
        assert ac.load("run.json").graph.edges()

    def test_ctrl_c_is_quiet_and_keeps_the_finished_search(self):
        line = [*COMMAND, *SEARCH.split(), "--stability", "20000", "--progress", "--out", "r.json"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(line, **pipes) as process:
            try:
                next(line for line in process.stderr if "Subsamples" in line)
                process.send_signal(signal.SIGINT)
                err = process.communicate(timeout=20)[1]
            finally:
                process.kill()
        assert (process.returncode, "Traceback" in err) == (130, False)
        assert ac.load("r.json").graph.edges()


def test_help_imports_nothing_heavy():
    code = "import sys, andrey_ci_workbench.cli; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "knowledge"),
    [
        ("sachs/sachs.2005.continuous.txt", None),
        ("airfoil/airfoil-self-noise.continuous.txt", "airfoil/airfoil-self-noise.knowledge.txt"),
        ("auto-mpg/auto-mpg.data.mixed.max.3.categories.txt", "auto-mpg/auto-mpg.knowledge.txt"),
    ],
)
def test_a_published_table_goes_to_a_report_in_one_command(name, knowledge, run):
    more = ["--knowledge", shared(knowledge)] if knowledge else []
    status, out, _ = run("pc --test fisherz --out report.html", shared(name), *more)
    assert status == 0
    assert Path("report.html").read_text("utf-8").count('<tr id="e') == len(out.splitlines()) > 3
