import re

import pytest
from andrey_ci_workbench.scaffold import new_plugin
from sandbox import Sandbox

from andrey_core import InputError
from andrey_core.testing import CHECKS, SCORE_CHECKS

SEARCHES = """
import numpy as np
import andrey_core as ac

a, b, c, site = np.random.default_rng(0).standard_normal((4, 500))
data = {"a": a, "b": b, "c": a + b + c, "site": site}
for search in (ac.pc, ac.fci, ac.gfci):
    print(search(data, "my_idea", alpha=0.001).graph.edges())
print(ac.cdnod(data, "my_idea", context="site", alpha=0.001).graph.edges())
"""


def test_new_plugin_installs_passes_its_tests_and_runs_in_every_search(tmp_path):
    sandbox = Sandbox(tmp_path / "environment")
    sandbox.run("andrey-ci new-plugin my_idea; pip install ./andrey-ci-my-idea", tmp_path)
    folder = tmp_path / "andrey-ci-my-idea"
    assert f"{len(CHECKS) + 1} passed" in sandbox.run(f"pytest -q {folder}", tmp_path)
    assert re.search(r"my_idea\b", sandbox.run("andrey-ci tests", tmp_path))
    directed, partial = ([("a", mark, "c"), ("b", mark, "c")] for mark in ("-->", "o->"))
    found = sandbox.run(SEARCHES, tmp_path, "python").splitlines()
    assert found == [str(edges) for edges in (directed, partial, partial, directed)]
    example = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.S)[1]
    assert sandbox.run(example, tmp_path, "python").strip() == str(directed)
    assert list(tmp_path.glob("environment/lib/*/site-packages/andrey_ci_my_idea/py.typed"))
    sandbox.run("python -m ruff check .; python -m ruff format --check .", folder)


def test_new_score_installs_passes_its_tests_and_runs_by_name(tmp_path):
    sandbox, folder = Sandbox(tmp_path / "environment"), tmp_path / "andrey-ci-my-bic"
    sandbox.run(f"andrey-ci new-plugin my_bic --score; pip install {folder}", tmp_path)
    assert "my_bic" in sandbox.run("andrey-ci scores", tmp_path)
    assert f"{len(SCORE_CHECKS) + 1} passed" in sandbox.run(f"pytest -q {folder}", tmp_path)
    example = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.S)[1]
    directed = [("a", "-->", "c"), ("b", "-->", "c")]
    assert sandbox.run(example, tmp_path, "python").strip() == str(directed)
    sandbox.run("python -m ruff check .; python -m ruff format --check .", folder)


def test_a_score_cannot_take_an_installed_scores_name(tmp_path):
    with pytest.raises(InputError, match="'linear' is taken by andrey-ci"):
        new_plugin("linear", tmp_path, score=True)


@pytest.mark.parametrize("name", ["", "My", "my-test", "9lives", "a__b", "a_", "../up", "a\n", "é"])
def test_bad_name_is_refused_and_nothing_is_written(name, tmp_path):
    with pytest.raises(InputError, match="cannot name a test"):
        new_plugin(name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["fisherz", "kci", "discrete", "workbench"])
def test_taken_name_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=f"'{name}' is taken by andrey.ci"):
        new_plugin(name, tmp_path)


def test_existing_folder_is_left_alone(tmp_path):
    readme = new_plugin("mine", tmp_path) / "README.md"
    readme.write_text("edited")
    with pytest.raises(InputError, match="already exists"):
        new_plugin("mine", tmp_path)
    assert readme.read_text() == "edited"


def test_parent_that_is_a_file_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        new_plugin("mine", tmp_path / "file")
