"""Plugins that are broken, doubled, absent or misnamed, found through real entry points."""

import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import andrey_core as ac
from andrey_core import registry

DATA = dict(zip("abc", np.random.default_rng(0).standard_normal((3, 60))))
PLUGIN = """
from andrey_core import *

class Outside(CITest):
    def __init__(self, data, *, depth=2):
        super().__init__(data)

    def p_value(self, x, y, given):
        return {answer} if given else 0.0

@hookimpl
def {hook}():
    return [Registration({name!r}, {factory}, "for trials", protocol={protocol})]
"""
SCORE = """
from andrey_core import Registration, Score, hookimpl

SEEDS = []

class Outside(Score):
    def __init__(self, data, *, cost=2, seed=0):
        super().__init__(data)
        self.cost = cost
        SEEDS.append(seed)

    def local(self, child, parents):
        return -self.cost * len(parents)

@hookimpl
def andrey_ci_scores():
    return [Registration("outside", Outside)]
"""


def plugin(name="outside", answer="0.5", protocol=1, hook="andrey_ci_tests", factory="Outside"):
    return PLUGIN.format(name=name, answer=answer, protocol=protocol, hook=hook, factory=factory)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution on the import path, as pip would leave it."""

    def install(source, distribution="first", group="andrey_ci"):
        folder, module = tmp_path / distribution, f"{tmp_path.name}_{distribution}"
        info = folder / f"{distribution}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.2\n"
        )
        (info / "entry_points.txt").write_text(f"[{group}]\noutside = {module}\n")
        (folder / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        return module

    return install


def others_work():
    return 0 < ac.make_test("fisherz", DATA)("a", "b") < 1


def test_outside_plugin_is_listed_and_runs(install):
    install(plugin())
    found = ac.available_tests()["outside"]
    assert (found.distribution, found.version, found.summary) == ("first", "1.2", "for trials")
    assert (found.options, found.kinds, found.error) == ({"depth": 2}, ("numeric",), None)
    assert ac.make_test("outside", DATA, depth=3)("a", "b", ["c"]) == 0.5


def test_using_one_test_imports_no_other(install):
    module = install(plugin())
    assert others_work()
    assert module not in sys.modules


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", "ModuleNotFoundError: No module named 'absent_library'"),
        ("def (", "SyntaxError"),
        ("import sys; sys.exit('needs a licence')", "SystemExit: needs a licence"),
        (plugin(protocol=2), "version 2 of the test protocol.*version 1. Upgrade andrey-ci"),
        (plugin(protocol=0), "version 0 of the test protocol.*version 1. Upgrade the plugin"),
        (plugin(protocol="'1'"), "protocol.*must be"),
        (plugin(hook="andrey_ci_test"), "unknown hook 'andrey_ci_test'"),
        (plugin(name="other"), "no Registration of that name"),
        (plugin(factory="len"), "subclass of andrey_core.CITest"),
    ],
    ids=lambda value: str(len(value)),
)
def test_plugin_that_cannot_load_says_why_and_spares_the_rest(install, source, message):
    install(source)
    with pytest.raises(ac.PluginError, match=f"'outside' of first.*{message}") as raised:
        ac.pc(DATA, "outside")
    assert ac.available_tests()["outside"].error == str(raised.value)
    assert others_work()


def test_two_plugins_with_one_name_are_both_named(install):
    install(plugin(), "first")
    install(plugin(), "second")
    with pytest.raises(ac.PluginError, match="'outside' is claimed by second and first"):
        ac.pc(DATA, "outside")
    assert ac.available_tests()["outside"].error
    assert others_work()


@pytest.mark.parametrize("search", [ac.pc, ac.fci])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("float('nan')", "returned nan for"),
        ("-1", "returned -1.0 for"),
        ("7", "returned 7.0 for"),
        ("None", "returned nan for"),
        ("1 / 0", "failed on"),
    ],
)
def test_bad_answer_stops_the_search_and_names_the_query(install, search, answer, message):
    install(plugin(answer=answer))
    with pytest.raises(ac.PluginError, match=f"outside {message} '.' and '.' given '.'"):
        search(DATA, "outside")


@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        ("answer", lambda *_: 1 / 0, "failed on '.' and '.' given nothing: ZeroDivisionError"),
        ("answer", lambda *_: [0.5], "must return Answers"),
        ("p_values", lambda *_: [0.5], "failed on '.' and '.' given nothing"),
    ],
)
def test_bad_batch_stops_the_search_and_names_the_test(method, body, message):
    test = type("Batched", (ac.CITest,), {method: body})(DATA)
    with pytest.raises(ac.PluginError, match=f"Batched.*{message}"):
        ac.pc(DATA, test)


@pytest.mark.parametrize("name", ["rcot", "cmiknn", "normal_scores", "kci", "gpdc", "chisq", "gsq"])
def test_known_test_that_is_absent_gives_the_way_to_install_it(name, monkeypatch):
    scan = registry._entry_points
    monkeypatch.setattr(registry, "_entry_points", lambda g: scan(g) if "extras" in g else {})
    with pytest.raises(ac.InputError, match=r"not installed.*pip install \./plugins/") as raised:
        ac.pc(DATA, name)
    folder = str(raised.value).split("pip install ")[1].split("`")[0]
    assert f"\n{name} = " in (Path(__file__).parents[1] / folder / "pyproject.toml").read_text()


def test_misspelt_name_or_option_gives_the_choices(install):
    install(plugin())
    with pytest.raises(ac.InputError, match=r"No test named 'outsdie'. Installed: .*outside"):
        ac.pc(DATA, "outsdie")
    with pytest.raises(ac.InputError, match=r"no option 'dpeth'. Options: depth"):
        ac.pc(DATA, "outside", test_options={"dpeth": 1})


def test_known_score_that_is_absent_gives_the_way_to_install_it(monkeypatch):
    scan = registry._entry_points
    monkeypatch.setattr(
        registry, "_entry_points", lambda g: {} if g == "andrey_ci_scores" else scan(g)
    )
    with pytest.raises(ac.InputError, match=r"score .* not installed.*plugins/normal_scores`"):
        ac.gfci(DATA, "fisherz", score="normal_scores")


@pytest.mark.parametrize("group", ["andrey_ci", "andrey_ci_scores"])
def test_the_core_can_say_where_each_of_our_plugins_is(group):
    def points(path):
        return tomllib.loads(path.read_text())["project"]["entry-points"]

    root, offered = Path(__file__).parents[1], {}
    for path in root.glob("plugins/*/pyproject.toml"):
        offered |= dict.fromkeys(points(path).get(group, ()), f"andrey_ci_{path.parent.name}")
    assert points(root / "pyproject.toml")[f"{group}.extras"] == offered


def test_outside_score_is_listed_apart_from_the_tests_and_runs(install):
    module = install(SCORE, group="andrey_ci_scores")
    assert ac.make_score("linear", DATA).name == "linear"
    assert module not in sys.modules
    found = ac.available_scores()["outside"]
    assert (found.distribution, found.options, found.error) == (
        "first",
        {"cost": 2, "seed": 0},
        None,
    )
    assert "outside" not in ac.available_tests()
    assert (
        ac.make_score("outside", DATA, cost=3).gains(0, [], np.array([1, 2])).tolist() == [-3] * 2
    )


@pytest.mark.parametrize("search", [ac.ges, partial(ac.gfci, indep_test="fisherz")])
def test_a_score_that_draws_gets_the_seed_of_the_search(install, search):
    module = install(SCORE, group="andrey_ci_scores")
    search(DATA, score="outside", seed=5)
    search(DATA, score="outside", seed=5, score_options={"seed": 6})
    assert sys.modules[module].SEEDS == [5, 6]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", "failed to load: ModuleNotFoundError"),
        (plugin(), "no Registration of that name from an `andrey_ci_scores` hook"),
        (plugin(hook="andrey_ci_scores"), "subclass of andrey_core.Score"),
        (plugin(hook="andrey_ci_scores", protocol=2), "version 2 of the score protocol"),
    ],
    ids=["import", "hook", "factory", "protocol"],
)
def test_score_that_cannot_load_says_why_and_spares_the_rest(install, source, message):
    install(source, group="andrey_ci_scores")
    with pytest.raises(ac.PluginError, match=f"The score 'outside' of first.*{message}"):
        ac.make_score("outside", DATA)
    assert [name for name, one in ac.available_scores().items() if one.error] == ["outside"]


def test_importing_and_listing_load_no_compiler_and_no_kernel():
    code = """
import sys, andrey_core
assert not [name for name in sys.modules if name.startswith("andrey_ci")]
assert not any(test.error for test in andrey_core.available_tests().values())
assert not any(score.error for score in andrey_core.available_scores().values())
assert not {"numba", "llvmlite", "cupy", "scipy.stats"} & set(sys.modules)
for name, module in list(sys.modules.items()):
    if name.startswith("andrey_ci"):
        assert not any(hasattr(value, "py_func") for value in vars(module).values()), name
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
