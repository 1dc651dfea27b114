"""Calls that must fail clearly, or stop in good time."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.testing import Oracle
from andrey_core.testing.simulate import simulate_graph

DATA = simulate_graph(4, 150, 2, np.random.default_rng(0))[0]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ((1, 1), "both 1"),
        ((0, 1, [1]), "1 is both tested and among"),
        ((0, -1), "No column -1"),
        ((0, 1, ["z"]), "No column 'z'"),
    ],
)
def test_a_bad_query_names_the_value(query, message):
    with pytest.raises(ValueError, match=message):
        ac.FisherZ(DATA)(*query)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha.*0"),
        ({"alpha": 1.5}, "alpha.*1.5"),
        ({"alpha": float("nan")}, "alpha.*nan"),
        ({"max_depth": -1}, "max_depth.*-1"),
        ({"n_jobs": 0}, "n_jobs.*0"),
        ({"seed": -3}, "seed.*-3"),
        ({"collider_rule": "maxp"}, "'max_p', 'majority'"),
        ({"missing": "drop"}, "'testwise'"),
        ({"alhpa": 0.1}, "no option 'alhpa'.*alpha, max_depth"),
        ({"test_options": {"n_feature": 3}}, "no option 'n_feature'.*n_features"),
        ({"test_options": {"residualize": "no"}}, "residualize.*'no'"),
        ({"client": "tcp://x"}, "dask.distributed.Client"),
    ],
)
def test_a_bad_option_names_the_value_and_the_choices(options, message):
    with pytest.raises(ValueError, match=message):
        ac.pc(DATA, "rcot", **options)


def test_leaving_out_the_test_lists_those_installed():
    with pytest.raises(ValueError, match=r"no test is safe.*fisherz \(linear.*rcot \(nonlinear"):
        ac.pc(DATA)


def test_too_few_permutations_for_alpha_are_refused():
    with pytest.raises(ValueError, match="could never keep an edge"):
        ac.pc(DATA, "cmiknn", test_options={"n_permutations": 10})


def test_a_name_a_built_test_and_a_function_agree():
    test = ac.make_test("rcot", DATA)
    graphs = {ac.pc(DATA, form).graph for form in ("rcot", test, lambda x, y, s: test(x, y, s))}
    assert len(graphs) == 1


def test_a_test_built_over_other_data_is_refused():
    with pytest.raises(ValueError, match="other data"):
        ac.pc(DATA[::-1], ac.FisherZ(DATA))


@pytest.mark.parametrize("search", [ac.pc, ac.fci, ac.gfci, ac.cdnod])
@pytest.mark.parametrize("max_depth", [0, 1, 2])
def test_no_stage_conditions_on_more_than_max_depth(search, max_depth):
    rng = np.random.default_rng(1)
    data = simulate_graph(12, 2000, 3, rng)[0] + rng.standard_normal((2000, 1))
    test, sizes = ac.FisherZ(data), set()

    def spy(x, y, given):
        sizes.add(len(given))
        return test(x, y, given)

    class Score(ac.LinearBIC):
        def gains(self, child, parents, candidates):
            sizes.add(len(parents))
            return super().gains(child, parents, candidates)

    extra = {ac.cdnod: {"context": 0}, ac.gfci: {"score": Score}}.get(search, {})
    search(data, spy, max_depth=max_depth, **extra)
    assert max(sizes) == max_depth


@pytest.mark.parametrize("search", [ac.pc, ac.fci])
def test_a_hub_is_named_before_the_search_runs_away(search):
    oracle = Oracle([("hub", child) for child in range(30)])
    with pytest.raises(ac.BudgetError, match=r"'hub'.*max_depth"):
        search(None, oracle)
    assert len(oracle._memo) < 50_000
    assert len(search(None, oracle, max_depth=2).graph.edges()) == 30


SLOW_SEARCH = """
import numpy as np, andrey_core as ac
data = np.random.default_rng(0).standard_normal((30_000, 6)).cumsum(axis=1)
ac.pc(data[:200], "cmiknn")
print("searching", flush=True)
ac.pc(data, "cmiknn", n_jobs=2, test_options={"n_permutations": 100_000})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupt_ends_a_search_that_would_take_hours():
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_SEARCH], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


def test_the_progress_bar_shows_the_depth_the_edges_and_the_time_left(capsys, monkeypatch):
    import tqdm

    monkeypatch.setattr(tqdm.tqdm, "update", lambda bar, n: bar.refresh())
    ac.pc(DATA, "fisherz", progress=True)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert all(part in shown.err for part in ("Depth 1", "edges left", " left,"))
    ac.pc(DATA, "fisherz")
    assert capsys.readouterr().err == ""
