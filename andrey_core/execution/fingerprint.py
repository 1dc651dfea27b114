"""Digests of the code that computes something, and of the values that this code holds."""

import hashlib
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from andrey_core.citest.base import CITest
from andrey_core.data.table import Table
from andrey_core.scores.contract import Score

_CORE = __name__.partition(".")[0]
_SOURCE = (".py", ".cu", ".so", ".pyd")
_PLAIN = (bool, int, float, complex, str, bytes, type(None), type(...))
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


class Fingerprint(NamedTuple):
    """Two digests that are the same in every process."""

    code: str
    """Of the code that can be reached from the values, and of its parameters: the floats and tuples
    that it names directly. Where these differ, the method does."""
    held: str
    """Of all else in attributes, closures and globals, and of the versions of libraries. These may
    differ where the method does not, as a counter or a cache does."""


def fingerprint(*values: Any, core_without: Collection[str] = ()) -> Fingerprint:
    """Digest `values`, and the source of the core but for the folders `core_without`."""
    walk = _Walk()
    walk.own = {_top(getattr(value, "__module__", None)) for value in values if _computes(value)}
    for value in values:
        walk.hold(value)
    while walk.waiting:
        walk.visit(walk.waiting.pop())
    sources = [_source(name, ()) for name in sorted(walk.sources - {_CORE})]
    code = digest(sorted(walk.code), sources, _core_source(tuple(core_without)))
    return Fingerprint(code, walk.held.hexdigest())


def digest(*values: object) -> str:
    """A SHA-256 of values whose `repr` is all of them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def code_digest(function: Any) -> str:
    """Of one function's own instructions and defaults. Its place in a file does not count."""
    while isinstance(function, partial):
        function = function.func
    defaults = [getattr(function, name, None) for name in ("__defaults__", "__kwdefaults__")]
    return digest(_literal((getattr(function, "__code__", None), *defaults)))


class _Walk:
    """Pickle finds all that a value holds; the functions and classes among it are set aside."""

    def __init__(self) -> None:
        self.code: set[str] = set()
        self.sources: set[str] = set()
        self.own: set[str] = set()
        """Packages that are read even where they are installed as libraries."""
        self.held = hashlib.sha256()
        self.waiting: list[Any] = []
        self._seen: dict[int, Any] = {}

    def hold(self, value: Any) -> None:
        walk = self

        class Pickler(pickle.Pickler):
            def persistent_id(self, inner: Any) -> str | None:
                return walk._set_aside(inner)

        try:
            Pickler(SimpleNamespace(write=self.held.update), pickle.HIGHEST_PROTOCOL).dump(value)
        except Exception:  # A lock, a file or the like: nothing says that it is as it was.
            self.held.update(uuid.uuid4().bytes)

    def hold_named(self, name: str, value: Any) -> None:
        self._note_parameter(name, value)
        self.hold(value)

    def _note_parameter(self, name: str, value: Any) -> None:
        if isinstance(value, (float, tuple, frozenset)):
            self.code.add(digest(name, _literal(value)))

    def _set_aside(self, value: Any) -> str | None:
        if isinstance(value, Table):
            return value.digest
        if isinstance(value, partial):
            self.code.add(digest(_literal((value.args, value.keywords))))
        if not isinstance(value, (FunctionType, type, ModuleType)):
            if not _computes(value):
                return None
            attributes = getattr(value, "__dict__", {})
            if not isinstance(attributes.get("__wrapped__"), FunctionType):
                for name, inner in attributes.items():
                    if not isinstance(getattr(type(value), name, None), cached_property):
                        self._note_parameter(name, inner)
                return None
            value = attributes["__wrapped__"]  # Of a cache or a kernel, only the function counts.
        if id(value) not in self._seen:
            self._seen[id(value)] = value
            self.waiting.append(value)
        return value.__name__

    def visit(self, value: Any) -> None:
        top = _top(value.__name__ if isinstance(value, ModuleType) else value.__module__)
        module = sys.modules.get(top)
        if isinstance(value, type) and issubclass(value, CITest | Score):
            self.own.add(top)
        if isinstance(value, FunctionType):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                with suppress(ValueError):  # The cell is empty.
                    self.hold_named(name, cell.cell_contents)
        file = getattr(module, "__file__", None) or ""
        library = top in sys.stdlib_module_names or file.startswith(_LIBRARIES)
        if library and top not in self.own:
            version = str(getattr(module, "__version__", ""))
            self.held.update(digest(top, version, code_digest(value)).encode())
            return
        # A script or a notebook is mostly other things, so only what the value uses of it counts.
        if file and top != "__main__":
            self.sources.add(top)
        if top == _CORE:
            return
        if isinstance(value, FunctionType):
            # Instructions count beside the source, which may have been edited since it was loaded.
            self.code.add(code_digest(value))
            self.hold((value.__defaults__, value.__kwdefaults__))
            if not hasattr(module, "__path__"):
                for name in sorted(set(_names(value.__code__)) & value.__globals__.keys()):
                    self.hold_named(name, value.__globals__[name])
        elif isinstance(value, type):
            self.hold(value.__bases__)
            for name, member in vars(value).items():
                if callable(member) or not name.startswith(("__", "_abc_")):
                    self.hold_named(name, _function_of(member))


def _computes(value: Any) -> bool:
    """Whether this is a function, a test or a score."""
    return callable(value) or isinstance(value, Score)


def _function_of(member: Any) -> Any:
    if isinstance(member, (staticmethod, classmethod)):
        return member.__func__
    if isinstance(member, cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member


def _top(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _literal(value: Any) -> Any:
    """What source can spell out of `value`, in a form with a lasting `repr`."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _literal(value.co_consts)
    if isinstance(value, tuple):
        return [_literal(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(repr(_literal(item)) for item in value)
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items() if isinstance(item, _PLAIN)}
    return value if isinstance(value, _PLAIN) else None


@cache
def _core_source(without: tuple[str, ...]) -> str:
    return _source(_CORE, without)


def _source(name: str, without: Collection[str]) -> str:
    """A digest of the files of an imported package, or of a lone module."""
    module = sys.modules[name]
    files = [
        file
        for folder in map(Path, getattr(module, "__path__", ()))
        for file in sorted(folder.rglob("*"))
        if file.suffix in _SOURCE and file.relative_to(folder).parts[0] not in without
    ] or [Path(module.__file__ or "")]
    return digest([hashlib.sha256(f.read_bytes()).digest() for f in files if f.is_file()])
