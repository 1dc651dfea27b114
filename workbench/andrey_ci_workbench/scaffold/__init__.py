"""Writes the distribution of a new test or score."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from andrey_core import InputError, available_scores, available_tests
from andrey_core.hookspecs import PROTOCOL

__all__ = ["new_plugin"]

# The project's own tests, scores and distributions, which need not be installed to be taken.
_RESERVED = ("chisq", "cmiknn", "discrete", "gpdc", "gsq", "kci", "normal_scores", "rcot")
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "$noun/README.md": "README.md",
    "gitignore": ".gitignore",
    "$noun/plugin.py": "$package/__init__.py",
    "py.typed": "$package/py.typed",
    "$noun/checks.py": "tests/test_$name.py",
}


def new_plugin(name: str, parent: Path, score: bool = False) -> Path:
    """Write `parent/andrey-ci-<name>`, a working test or `score` with its tests. Return it."""
    noun = "score" if score else "test"
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 30:
        raise InputError(
            f"{name!r} cannot name a {noun}. Use up to 30 lower-case letters, digits and single "
            f"underscores, starting with a letter, such as 'my_{noun}'."
        )
    words = {
        "name": name,
        "package": f"andrey_ci_{name}",
        "distribution": f"andrey-ci-{name.replace('_', '-')}",
        "class_name": name.title().replace("_", "").removesuffix(noun.title()) + noun.title(),
        "noun": noun,
        "group": "andrey_ci_scores" if score else "andrey_ci",
        "protocol": str(PROTOCOL),
    }
    if installed := (available_scores() if score else available_tests()).get(name):
        raise InputError(f"The name {name!r} is taken by {installed.distribution}. Choose another.")
    if name in _RESERVED or find_spec(words["package"]):
        raise InputError(f"The name {name!r} is taken by {words['package']}. Choose another.")
    folder = Path(parent) / words["distribution"]
    if folder.exists():
        raise InputError(f"{folder} already exists. Remove it, or choose another name or folder.")
    try:
        for source, target in _FILES.items():
            resource = files(__name__) / "templates" / f"{Template(source).substitute(words)}.in"
            template = resource.read_text(encoding="utf-8")
            path = folder / Template(target).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(template).substitute(words), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error
    return folder
