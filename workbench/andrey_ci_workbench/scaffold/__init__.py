"""Writes the distribution of a new test."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from andrey_core import InputError, available_tests
from andrey_core.hookspecs import PROTOCOL

__all__ = ["new_plugin"]

# The project's own tests and distributions, which need not be installed to be taken.
_RESERVED = ("chisq", "cmiknn", "discrete", "gpdc", "gsq", "kci", "normal_scores", "rcot")
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "plugin.py": "$package/__init__.py",
    "py.typed": "$package/py.typed",
    "checks.py": "tests/test_$name.py",
}


def new_plugin(name: str, parent: Path) -> Path:
    """Write `parent/andrey-ci-<name>`, a working plugin with its tests, and return that folder."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 30:
        raise InputError(
            f"{name!r} cannot name a test. Use up to 30 lower-case letters, digits and single "
            "underscores, starting with a letter, such as 'my_test'."
        )
    words = {
        "name": name,
        "package": f"andrey_ci_{name}",
        "distribution": f"andrey-ci-{name.replace('_', '-')}",
        "class_name": name.title().replace("_", "").removesuffix("Test") + "Test",
        "protocol": str(PROTOCOL),
    }
    if installed := available_tests().get(name):
        raise InputError(f"The name {name!r} is taken by {installed.distribution}. Choose another.")
    if name in _RESERVED or find_spec(words["package"]):
        raise InputError(f"The name {name!r} is taken by {words['package']}. Choose another.")
    folder = Path(parent) / words["distribution"]
    if folder.exists():
        raise InputError(f"{folder} already exists. Remove it, or choose another name or folder.")
    try:
        for source, target in _FILES.items():
            template = (files(__name__) / "templates" / f"{source}.in").read_text(encoding="utf-8")
            path = folder / Template(target).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(template).substitute(words), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error
    return folder
