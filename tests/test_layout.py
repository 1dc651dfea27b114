"""Imports run one way: table, test, search, result, and then the plugins and the workbench."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
CORE = sorted((ROOT / "andrey_core").rglob("*.py"))
OUTSIDE = [*ROOT.glob("plugins/*/andrey_ci_*/**/*.py"), *ROOT.glob("workbench/andrey_ci_*/**/*.py")]
# Each may import those before it. A search makes a result, so it comes after it.
LAYERS = ["", "data", "graph", "scores", "citest", "regression", "execution", "result", "search"]
LAYERS += ["testing"]


def imports(path):
    """For every import that runs: the module, the name, and whether it runs on loading."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for_types = {
        inner
        for node in ast.walk(tree)
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for inner in ast.walk(node)
    }
    for node in set(ast.walk(tree)) - for_types:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = ROOT.joinpath(*node.module.split("."), f"{alias.name}.py")
                module = f"{node.module}.{alias.name}" if inner.exists() else node.module
                yield module, alias.name, node in tree.body
        elif isinstance(node, ast.Import):
            yield from ((alias.name, "", node in tree.body) for alias in node.names)


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def layer(module):
    folder = [*module.split("."), ""][1]
    return LAYERS.index(folder) if folder in LAYERS else 0


def test_the_core_imports_only_earlier_layers():
    for path in CORE:
        for module, _, _ in imports(path):
            assert not module.startswith("andrey_ci"), (path, module)
            if module.startswith("andrey_core") and module_of(path) != "andrey_core":
                assert layer(module) <= layer(module_of(path)), (path, module)


def test_no_core_modules_import_each_other_as_they_load():
    needs = {
        module_of(p): {module for module, _, early in imports(p) if early} - {module_of(p)}
        for p in CORE
    }
    assert len(list(TopologicalSorter(needs).static_order())) >= len(CORE)


def test_plugins_and_the_workbench_import_public_names_and_never_each_other():
    assert OUTSIDE
    for path in OUTSIDE:
        own = next(part for part in path.relative_to(ROOT).parts if part.startswith("andrey_ci_"))
        for module, name, _ in imports(path):
            package = module.split(".")[0]
            assert package != "andrey", path
            assert package == own or not package.startswith("andrey_ci_"), (path, module)
            if package == "andrey_core":
                assert "._" not in f"{module}.{name}", (path, module, name)
