"""Calls that must fail clearly, or stop in good time."""

import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest

import andrey_core as ac
from andrey_core.citest import making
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
    assert len(oracle._memory.answers) < 50_000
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


class Coin(ac.CITest):
    def p_value(self, x, y, given):
        return self.rng("coin", x, y, *given).random()


class Unseeded(Coin):
    def __init__(self, data, k=5):
        super().__init__(data)
        self.k, self.first = k, self.rng("first").random()


class Forgetful(Coin):
    def __init__(self, data, seed=None):
        super().__init__(data)


class Forwarding(Unseeded):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)


COINS = np.random.default_rng(0).standard_normal((60, 3))
GAPPY = np.where(np.arange(180).reshape(60, 3) % 31 == 0, np.nan, COINS)


@pytest.mark.filterwarnings("ignore::andrey_core.DataWarning")
@pytest.mark.parametrize("factory", [Coin, Unseeded, Forgetful, Forwarding])
@pytest.mark.parametrize("data", [COINS, GAPPY], ids=["whole", "gaps"])
def test_a_plugin_draws_with_the_seed_that_is_recorded(factory, data, monkeypatch):
    monkeypatch.setattr(making, "find_test", lambda name: ac.Registration(name, factory, ""))

    def run(**options):
        result = ac.pc(data, "coin", missing="testwise", **options)
        return result.provenance.settings["seed"], result.deciding_query(0, 1).p_value

    seven = run(seed=7)
    assert seven[0] == 7
    assert (
        run(seed=3, test_options={"seed": 7}) == run(seed=7, test_options={"seed": None}) == seven
    )
    assert run()[1] != seven[1]
    monkeypatch.setenv("ANDREY_SEED", "7")
    assert run() == seven


def test_a_built_test_is_recorded_and_rebuilt_as_it_was_built():
    for test in (Unseeded(COINS, 50), Forwarding(COINS, 50), Unseeded(data=COINS, k=50)):
        settings = ac.pc(None, test, seed=7).provenance.settings
        assert (settings["test_options"], settings["seed"]) == ({"k": 50}, 0)
    assert ac.pc(None, Forgetful(COINS, 9)).provenance.settings["seed"] == 9
    test.name, seen = "renamed", []

    def search(table, rebuilt, seed, **options):
        seen.append((rebuilt.name, rebuilt.k, rebuilt.seed == seed, rebuilt.first))
        return ac.pc(table, rebuilt, **options)

    ac.stability(search, None, test, n_subsamples=3)
    assert {row[:3] for row in seen} == {("renamed", 50, True)}
    assert len({row[3] for row in seen}) == 3


def halved(answers):
    return ac.Answers(answers.p / 2, answers.status)


def halving(parent, method):
    """A subclass whose p-values are half of its parent's, by an override of one method."""

    def override(self, *args):
        found = getattr(super(subclass, self), method)(*args)
        if method == "comparer":
            return lambda x, y: (0.0, found(x, y)[1] / 2)
        return found / 2 if method == "p_value" else halved(found)

    return (subclass := type("Halving", (parent,), {method: override}))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("name", "method"),
    [
        *itertools.product(["fisherz", "rcot", "chisq"], ["answer", "p_values", "p_value"]),
        ("rcot", "comparer"),
        ("cmiknn", "p_value"),
    ],
)
def test_an_override_is_used_wherever_the_parent_has_a_quicker_way(name, method, gaps, monkeypatch):
    data = np.random.default_rng(0).standard_normal((150, 3))
    data = 1.0 * (data > 0) if name == "chisq" else data
    data[:5, 0] = np.nan if gaps else data[:5, 0]
    expected = ac.make_test(name, data, missing="testwise")(0, 1, [2]) / 2
    subclass = halving(making.find_test(name).factory, method)
    monkeypatch.setattr(making, "find_test", lambda name: ac.Registration(name, subclass, ""))
    test = ac.make_test(name, data, missing="testwise")
    assert test(0, 1, [2]) == pytest.approx(expected)
    assert ac.Asker(test).speedups == ac.Speedups()


def test_a_parent_that_calls_an_override_keeps_its_part():
    class Doubling(ac.CITest):
        def p_values(self, pairs, given, alpha):
            return ac.Answers.of([2 * self.p_value(x, y, given) for x, y in pairs])

    class Wrapping(ac.CITest):
        def answer(self, queries, alpha):
            return halved(super().answer(queries, alpha))

    for parent, expected in ((Doubling, 0.4), (Wrapping, 0.1)):
        assert type("Child", (parent,), {"p_value": lambda *_: 0.2})(COINS)(0, 1) == expected


@pytest.mark.filterwarnings("ignore::andrey_core.SampleSizeWarning")
@pytest.mark.parametrize("residualize", [True, False])
@pytest.mark.parametrize("name", ["rcot", "cmiknn", "kci", "gpdc"])
def test_one_shared_outlier_does_not_make_a_column_determined(name, residualize):
    z, w, a, b = np.random.default_rng(3).standard_normal((4, 200))
    z[0] = 1e9
    data = {"z": z, "w": w, "x": z + a, "free": z + b, "bound": z + a + b, "sum": z + w}
    test = ac.make_test(name, data, residualize=residualize)
    assert test("x", "free", ["z"]) > 0.01 > test("x", "bound", ["z"])
    with pytest.raises(ac.UntestableError, match="determine"):
        test("sum", "x", ["z", "w"])


def test_a_plugin_with_withdrawn_speed_hooks_works_without_them():
    def never(*_):
        raise AssertionError

    class Hooked(ac.FisherZ):
        seeks = mixes_rows = True
        seek = within_rows = fisher_z_matrix = threaded_seconds = never

    data = np.random.default_rng(0).standard_normal((300, 8)).cumsum(axis=1)
    assert ac.pc(data, Hooked(data)).graph == ac.pc(data, "fisherz").graph
    data[:30, 2] = np.nan
    deleting = making.Recipe(Hooked, "hooked", {}, 0).on(ac.as_table(data), testwise=True)
    assert ac.fci(data, deleting).graph == ac.fci(data, "fisherz", missing="testwise").graph
