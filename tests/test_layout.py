"""Imports run one way: table, test or score, search, result; then plugins and the workbench."""

import ast
import re
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest
from public_names import PLUGINS, WORKBENCH

import andrey_core as ac

ROOT = Path(__file__).parents[1]
CORE = sorted((ROOT / "andrey_core").rglob("*.py"))
OUTSIDE = [*ROOT.glob("plugins/*/andrey_ci_*/**/*.py"), *ROOT.glob("workbench/andrey_ci_*/**/*.py")]
# Each may import those before it. A search makes a result, so it comes after it.
LAYERS = ["", "data", "graph", "scores", "citest", "regression", "execution", "result", "search"]
LAYERS += ["testing"]


def uses(source):
    """`(module, name)` of every import, wherever it stands, and of every attribute of a module."""
    nodes, modules = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.Import):
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                modules[alias.asname or module] = module
                yield alias.name, None
                continue
            assert not node.level, "Imports are absolute."
            inner = ROOT.joinpath(*node.module.split("."), alias.name)
            if inner.with_suffix(".py").exists() or inner.is_dir():
                modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                yield f"{node.module}.{alias.name}", None
            else:
                yield node.module, alias.name
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            yield modules[node.value.id], node.attr


def unlisted(source, allowed):
    modules = {module for module, _ in allowed}
    return {
        (module, name)
        for module, name in uses(source)
        if module.partition(".")[0] == "andrey_core"
        and ((module, name) not in allowed if name else module not in modules)
    }


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def layer(module):
    folder = [*module.split("."), ""][1]
    return LAYERS.index(folder) if folder in LAYERS else 0


NEEDS = {module_of(path): {module for module, _ in uses(path.read_text("utf-8"))} for path in CORE}


def test_the_core_has_only_its_tools_at_the_top_and_tests_for_each_folder():
    loose = {path.stem for path in CORE if path.parent.name == "andrey_core"}
    assert loose == {"__init__", *"hookspecs registry seeding errors jit simd threads".split()}  # noqa: SIM905
    for top in ("andrey_core", "tests"):
        assert {path.parent.name for path in ROOT.glob(f"{top}/*/*.py")} >= set(LAYERS[1:])


def test_the_core_imports_only_earlier_layers():
    for module, needs in NEEDS.items():
        for other in needs if module != "andrey_core" else ():
            assert not other.startswith("andrey_ci"), (module, other)
            assert other != "andrey_core", module
            assert not other.startswith("andrey_core") or layer(other) <= layer(module), module


def test_no_core_modules_import_each_other_even_inside_functions():
    TopologicalSorter({module: needs - {module} for module, needs in NEEDS.items()}).prepare()
    assert "andrey_core.execution.cluster" in NEEDS["andrey_core.execution.runner"]


def test_the_core_names_no_plugin_and_no_flag():
    names = [folder.name for folder in (ROOT / "plugins").iterdir() if folder.name != "discrete"]
    named = re.compile(
        rf"\b({'|'.join(names)}|chisq|gsq|andrey_ci_workbench)\b|(?<![\w-])--[a-z]{{3}}"
    )
    for path in CORE:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not named.search(node.value), (path, node.value)


def test_plugins_and_the_workbench_take_only_listed_names_and_never_each_others():
    assert OUTSIDE
    for path in OUTSIDE:
        own = next(part for part in path.relative_to(ROOT).parts if part.startswith("andrey_ci_"))
        source = path.read_text("utf-8")
        assert not unlisted(source, WORKBENCH if own.endswith("workbench") else PLUGINS), path
        packages = {module.partition(".")[0] for module, _ in uses(source)}
        assert not {name for name in packages if name.startswith("andrey")} - {own, "andrey_core"}


@pytest.mark.parametrize(
    "source",
    [
        "from andrey_core.data.table import label_key",
        "from andrey_core.errors import listing",
        "def f():\n    from andrey_core.data.ranks import normal_scores",
        "import andrey_core.search.pc",
        "import andrey_core as ac\nac.citest.base.CITest",
        "from andrey_core import jit\njit.Kernel",
    ],
)
def test_any_other_name_is_caught(source):
    assert unlisted(source, PLUGINS)


def test_the_list_for_plugins_is_what_the_manual_offers():
    assert {name for module, name in PLUGINS if module == "andrey_core"} == set(ac.__all__)
    assert all(hasattr(import_module(module), name) for module, name in WORKBENCH)
    pages = ("api", "plugin-reference", "kernels", "scores")
    text = "".join((ROOT / "docs" / f"{page}.md").read_text("utf-8") for page in pages)
    assert [name for _, name in PLUGINS if not re.search(rf"\b{name}\b", text)] == []
