import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import andrey_core as ac
from andrey_core.execution import checkpoint, ledger, runner
from andrey_core.execution.workers import Threads
from andrey_core.search.skeleton.candidate_sets import CandidateSets
from andrey_core.testing.simulate import simulate_graph

pytestmark = pytest.mark.filterwarnings("error:The checkpoint")
DATA = simulate_graph(14, 400, 3, np.random.default_rng(0))[0][:, :12]


def everything(result):
    pairs = combinations(result.graph.nodes, 2)
    return (
        result.graph,
        result.conflicts,
        result.untestable,
        [result.deciding_query(*p) for p in pairs],
    )


class Counting:
    """Fisher-Z as a function that counts its calls, and ends the search at one of them."""

    def __init__(self, stop_at=None):
        self.test, self.calls, self.stop_at = ac.FisherZ(DATA), 0, stop_at

    def __call__(self, x, y, given):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        if (x + y + sum(given)) % 11 == 0:
            raise ac.UntestableError
        return self.test(x, y, given)


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
def test_an_interrupted_search_goes_on_where_it_was(search, tmp_path, monkeypatch):
    # Chunks of one size on any machine, so that the count of calls is too.
    monkeypatch.setattr(runner, "_MOST_QUERIES", 16)
    monkeypatch.setattr(runner, "_LONGEST_SECONDS", 1e6)
    monkeypatch.setattr(Threads, "chunk_seconds", 1e6)
    options = {"n_jobs": 1} | ({"context": 0} if search is ac.cdnod else {})
    whole = Counting()
    expected = everything(search(DATA, whole, **options))
    for stop_at in (3, whole.calls // 2, whole.calls - 2):
        options["checkpoint"] = tmp_path / f"{stop_at}.db"
        with pytest.raises(KeyboardInterrupt):
            search(DATA, Counting(stop_at), **options)
        assert everything(search(DATA, rest := Counting(), **options)) == expected
        assert rest.calls < whole.calls or stop_at == 3
    assert everything(search(DATA, none := Counting(), **options)) == expected
    assert none.calls == 0


KILLED = """
import os, signal, sys, time, numpy as np, andrey_core as ac
data, calls = np.load(sys.argv[1]), iter(range(10**9))
fisherz = ac.FisherZ(data)
def test(x, y, given):
    time.sleep(0.006)
    print(x, y, given, flush=True)
    if next(calls) == 240:
        os.kill(os.getpid(), signal.SIGKILL)
    return fisherz(x, y, given)
ac.fci(data, test, checkpoint=sys.argv[2], n_jobs=1).save(sys.argv[2] + ".json")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_a_search_killed_again_and_again_finishes_with_the_same_result(tmp_path):
    np.save(tmp_path / "data.npy", DATA)
    command = [sys.executable, "-c", KILLED, tmp_path / "data.npy", tmp_path / "run.db"]
    codes = []
    while 0 not in codes and len(codes) < 12:
        codes.append(subprocess.run(command, stdout=subprocess.DEVNULL).returncode)
    assert codes[:2] == [-signal.SIGKILL] * 2
    assert codes[-1] == 0
    fisherz = ac.FisherZ(DATA)
    fresh = ac.fci(DATA, lambda x, y, given: fisherz(x, y, given))
    assert everything(ac.load(tmp_path / "run.db.json")) == everything(fresh)


def test_bounds_from_an_early_stop_survive(tmp_path):
    first, again = (ac.pc(DATA[:150, :5], "cmiknn", checkpoint=tmp_path / "run.db") for _ in "12")
    assert everything(again) == everything(first)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": DATA + (np.arange(400) == 399)[:, None]}, "data"),
        ({"indep_test": "fisherz"}, "test"),
        ({"alpha": 0.01}, "alpha"),
        ({"seed": 5}, "seed"),
        ({"test_options": {"n_features": 4}}, "test_options"),
        ({"knowledge": ac.Knowledge(forbidden=[(0, 1)])}, "knowledge"),
        ({"max_depth": 1}, "max_depth"),
    ],
)
def test_another_searchs_checkpoint_is_refused_and_untouched(change, named, tmp_path):
    call = {"data": DATA, "indep_test": "rcot", "max_depth": 0, "checkpoint": tmp_path / "run.db"}
    ac.pc(**call)
    before = call["checkpoint"].read_bytes()
    with pytest.raises(ac.CheckpointError, match=f"differs in {named}"):
        ac.pc(**call | change)
    assert call["checkpoint"].read_bytes() == before


def test_other_files_are_refused_and_untouched(tmp_path):
    text, foreign, newer = (tmp_path / name for name in ("data.csv", "other.db", "newer.db"))
    text.write_text("a,b\n1,2\n")
    ac.pc(DATA, "fisherz", checkpoint=newer)
    for path, statement in ((foreign, "CREATE TABLE t (a)"), (newer, "PRAGMA user_version = 99")):
        database = sqlite3.connect(path)
        database.execute(statement)
        database.close()
    for path, message in ((text, "not a database"), (foreign, "not an andrey-ci"), (newer, "99")):
        before = path.read_bytes()
        with pytest.raises(ac.CheckpointError, match=message):
            ac.pc(DATA, "fisherz", checkpoint=path)
        assert path.read_bytes() == before
    with pytest.raises(ac.CheckpointError, match="cannot be opened"):
        ac.pc(DATA, "fisherz", checkpoint=tmp_path / "absent" / "run.db")


def test_a_full_disk_is_a_clear_error_and_the_checkpoint_stays_usable(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def cramped(*args, **kwargs):
        database = connect(*args, **kwargs)
        database.execute("PRAGMA max_page_count = 7")  # SQLite then fails as on a full disk.
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(ac.CheckpointError, match=r"disk is full.*intact"):
            ac.pc(DATA, Counting(), checkpoint=tmp_path / "run.db")
    resumed = ac.pc(DATA, Counting(), checkpoint=tmp_path / "run.db")
    assert everything(resumed) == everything(ac.pc(DATA, Counting()))


def stored_search(**options):
    """The search whose half-finished checkpoint is in the fixtures. Its data is exact."""
    noise = (np.arange(1, 1801).reshape(300, 6) ** 3 % 1009).astype(float)
    return ac.fci(noise.cumsum(axis=1), "fisherz", n_jobs=1, seed=0, **options)


def test_a_stored_checkpoint_of_format_1_resumes(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / "checkpoint-v1.db", tmp_path)
    before = Path(path).read_bytes()
    with pytest.raises(ac.CheckpointError, match="differs in alpha"):
        stored_search(checkpoint=path, alpha=0.1)
    assert Path(path).read_bytes() == before
    with pytest.warns(UserWarning, match="older format, so its answers are redone"):
        resumed = stored_search(checkpoint=path)
    fresh = stored_search()
    assert stored_search(checkpoint=path).graph == fresh.graph
    assert resumed.graph == fresh.graph
    assert len(resumed.graph.edges()) == 5
    for pair in combinations(range(6), 2):
        assert resumed.separating_set(*pair) == fresh.separating_set(*pair)


def edit(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def test_knowledge_stored_with_fewer_fields_is_the_same_knowledge(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / "checkpoint-v1.db", tmp_path)
    identity = json.loads(edit(path, "SELECT identity FROM search")[0][0])
    edit(path, "UPDATE search SET identity = ?", json.dumps(identity | {"knowledge": TIERS}))
    with pytest.warns(UserWarning, match="redone"):
        resumed = stored_search(checkpoint=path, knowledge=ac.Knowledge(**TIERS))
    assert resumed.graph == stored_search(knowledge=ac.Knowledge(**TIERS)).graph


TIERS = {"tiers": [[0], [1]]}
FUNCTIONS = """
import functools
LEVEL = {level}
def helper(x, y): return {helper} if {{x, y}} == {{2, 7}} else 0.0
def make(p): return lambda x, y, given: with_p(x, y, given, p)
@functools.cache
def by_cached(x, y, given): return with_p(x, y, given, {cached})
OPTIONS = {{'p': [{contents}]}}
def by_contents(x, y, given): return OPTIONS['p'][0]
def with_p(x, y, given, p): return p if {{x, y}} == {{2, 7}} else 0.0
def by_helper(x, y, given): return helper(x, y)
def by_global(x, y, given): return with_p(x, y, given, LEVEL)
def by_default(x, y, given, p={default}): return with_p(x, y, given, p)
def by_body(x, y, given): return with_p(x, y, given, {body})
by_closure, by_partial = make({closure}), functools.partial(with_p, p={bound})
class Model:
    def __init__(self, p): self.p = p
    def __call__(self, x, y, given): return with_p(x, y, given, self.p)
by_attribute = Model({attribute})
"""
PLACES = {"level": "global", "bound": "partial"} | {
    name: name
    for name in ("helper", "default", "body", "closure", "attribute", "cached", "contents")
}


@pytest.mark.parametrize("place", PLACES)
def test_the_answers_of_a_changed_function_are_redone(place, tmp_path):
    def run(p):
        exec(FUNCTIONS.format(**dict.fromkeys(PLACES, 0.0) | {place: p}), names := {})
        test = names[f"by_{PLACES[place]}"]
        return ac.pc(DATA, test, max_depth=1, checkpoint=tmp_path / "run.db").graph

    assert run(0.0).edge(2, 7) == run(0.0).edge(2, 7) == "---"
    with pytest.warns(UserWarning, match="another version of the test.*redone"):
        assert run(0.9).edge(2, 7) is None
    assert run(0.9).edge(2, 7) is None


PLUGIN = """
import andrey_core as ac
from sample.verdict import p_of

class Mine(ac.CITest):
    def __init__(self, data{options}):
        super().__init__(data)

    def p_value(self, x, y, given):
        print("asked")
        return p_of(x, y)

@ac.hookimpl
def andrey_ci_tests():
    return [ac.Registration("mine", Mine, "")]
"""
RUN = """
import numpy as np, andrey_core as ac
data = np.random.default_rng(0).normal(size=(50, 3))
print(len(ac.pc(data, "mine", checkpoint="~/run.db", n_jobs=1).graph.edges()))
"""


def test_a_plugins_answers_last_until_its_source_or_version_changes(tmp_path):
    for folder in ("sample", "sample-1.dist-info"):
        (tmp_path / folder).mkdir()
    (tmp_path / "sample-1.dist-info/entry_points.txt").write_text("[andrey_ci]\nmine = sample")
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(p, version, options=""):
        (tmp_path / "sample/__init__.py").write_text(PLUGIN.format(options=options))
        (tmp_path / "sample/verdict.py").write_text(f"P = {p}\ndef p_of(x, y): return P")
        (tmp_path / "sample-1.dist-info/METADATA").write_text(f"Name: sample\nVersion: {version}")
        how = {"cwd": tmp_path, "env": os.environ | home, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "-c", RUN], **how, check=True)
        return int(done.stdout.split()[-1]), "asked" in done.stdout, "redone" in done.stderr

    assert run(0.0, 1) == (3, True, False)
    assert (tmp_path / "run.db").exists()
    assert run(0.0, 1) == (3, False, False)
    assert run(0.9, 1) == (0, True, True)
    assert run(0.9, 2) == (0, True, True)
    assert run(0.9, 3, ", new_option=1") == (0, True, True)


def test_answers_serve_a_search_whose_stages_differ(tmp_path, monkeypatch):
    ac.pc(DATA, first := Counting(), checkpoint=tmp_path / "run.db")
    between = CandidateSets.between
    monkeypatch.setattr(
        CandidateSets, "between", lambda a, b, ranks, root: between(a, b, ranks.max() - ranks, root)
    )
    resumed = ac.pc(DATA, rest := Counting(), checkpoint=tmp_path / "run.db")
    assert everything(resumed) == everything(ac.pc(DATA, Counting()))
    assert rest.calls < first.calls / 4


@pytest.mark.parametrize(("worth_keeping", "kept"), [(0, True), (1e9, False)])
def test_a_cheap_tests_answers_are_kept_if_they_were_slow(
    worth_keeping, kept, tmp_path, monkeypatch
):
    monkeypatch.setattr(ledger, "_WORTH_KEEPING_SECONDS", worth_keeping)
    run = partial(ac.fci, DATA > 0, "chisq", checkpoint=tmp_path / "run.db")
    first, asked, ask = run(), [], ac.Asker.ask
    monkeypatch.setattr(ac.Asker, "ask", lambda *args: asked.append(1) or ask(*args))
    assert run().graph == first.graph
    assert bool(asked) != kept


def test_the_greedy_stage_is_not_done_twice(tmp_path, monkeypatch):
    first = ac.gfci(DATA, "fisherz", checkpoint=tmp_path / "run.db")
    monkeypatch.setattr(ac.FisherZ, "score", None)
    assert ac.gfci(DATA, "fisherz", checkpoint=tmp_path / "run.db").graph == first.graph


def test_a_bound_answers_only_below_itself(tmp_path):
    def opened():
        return ledger.Ledger(checkpoint.Checkpoint(tmp_path / "a.db", {}, {}), ac.FisherZ(DATA), {})

    with closing(opened()) as book:
        bounds = ac.Answers(np.array([0.1, 0.1]), np.full(2, ac.Status.BOUND, np.uint8))
        book.keep(ac.Queries.sharing([(0, 1), (0, 2)], [256, 4]), bounds, None)
        book.keep(ac.Queries.sharing([(0, 2)], [256, 4]), ac.Answers.of([0.7]), None)
    with closing(opened()) as book:
        queries = ac.Queries.sharing([(1, 0), (2, 0), (1, 2)], [4, 256])
        assert book.recall(queries, 0.05)[0].p[:2].tolist() == [0.1, 0.7]
        new = [book.recall(queries, alpha)[1].tolist() for alpha in (0.05, 0.2, None)]
        assert new == [[False, False, True], [True, False, True], [True, False, True]]


def test_damage_anywhere_gives_one_clear_error_or_the_same_result(tmp_path):
    path, refused = tmp_path / "run.db", 0
    run = partial(ac.pc, DATA[:, :6], "rcot", checkpoint=path)
    expected, whole, rng = everything(run()), path.read_bytes(), np.random.default_rng(0)
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    for at in [*range(0, 120, 4), *rng.choice(used, 120)]:
        path.write_bytes(whole[:at] + rng.bytes(3) + whole[at + 3 :])
        try:
            assert everything(run()) == expected
        except ac.CheckpointError:
            refused += 1
    assert refused > 50
    for change in ("UPDATE search SET identity = '{'", "DELETE FROM search", "DROP TABLE work"):
        path.write_bytes(whole)
        edit(path, change)
        with pytest.raises(ac.CheckpointError, match="is damaged"):
            run()


def test_a_second_run_is_refused_while_the_first_has_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_PATIENCE_SECONDS", 0)
    path = tmp_path / "run.db"

    def test(x, y, given):
        with pytest.raises(ac.CheckpointError, match="in use by another run"):
            ac.pc(DATA, "fisherz", checkpoint=path)
        return 1.0

    for _ in "12":
        assert not ac.pc(DATA[:, :2], test, checkpoint=path).graph.edges()


def test_an_old_checkpoint_opens_where_its_settings_are_now_worded_otherwise(tmp_path):
    frame = pd.DataFrame(DATA[:, :4] > 0, columns=list("abcd")).astype(int)
    old = ac.Knowledge(forbidden=[("a", "b"), ("a", "c")])
    made = ac.pc(frame.astype("category"), "chisq", knowledge=old).provenance
    identity = {"search": "pc", "data": made.digest, **made.settings}
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / "checkpoint-v1.db", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE search SET identity = ?", (json.dumps(identity, default=dict),))
    ordered = frame.astype(pd.CategoricalDtype([0, 1], ordered=True))
    run = partial(ac.pc, ordered, "chisq", knowledge=ac.Knowledge(forbidden=[("a", ["b", "c"])]))
    with pytest.raises(ac.CheckpointError, match="differs in alpha"):
        run(checkpoint=path, alpha=0.2)
    with pytest.warns(UserWarning, match="older format"):
        assert run(checkpoint=path).graph == run().graph
