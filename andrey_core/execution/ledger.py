"""What a search finds in its checkpoint and adds to it: answers by query, and whole results."""

import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from andrey_core.citest.asker import Asker
from andrey_core.citest.base import CITest
from andrey_core.citest.queries import Answers, Queries, Status, will_do
from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.execution.checkpoint import Checkpoint
from andrey_core.execution.fingerprint import code_digest, digest, fingerprint

_ASKING_ONLY = ("search", "result", "execution", "graph")
"""Folders of the core that choose the queries, and cannot change an answer."""
_ANSWERS = "answers given"
_SAVE_SECONDS = 1.0
"""As much work as an interruption may cost."""
_WORTH_KEEPING_SECONDS = 2e-6
"""Writing, sorting and finding an answer take about this long, so a quicker one is redone."""
_PROBES = 8
"""For each size of set. A change that shows in half of the answers escapes once in 256 times."""


class _Known(NamedTuple):
    """The answers with one size of set, sorted by `keys`."""

    keys: Array
    answers: Answers


class Ledger:
    """The work in `checkpoint` that is still true of `subject`, a test or a score.

    Any other is dropped.
    """

    def __init__(self, checkpoint: Checkpoint, subject: Any, versions: Mapping[str, str]) -> None:
        self._checkpoint = checkpoint
        self._known: dict[str, _Known] = {}
        self._unsaved: defaultdict[str, list[dict[str, Array]]] = defaultdict(list)
        self._uses: Counter[str] = Counter()
        self._due = time.monotonic() + _SAVE_SECONDS
        try:
            code, held = fingerprint(subject, core_without=_ASKING_ONLY)
            method = {"code": digest(code, sorted(versions.items())), "held": held}
            before = checkpoint.method or {}
            same = before.get("code") == method["code"]
            self._stored = checkpoint.keys() if same else set()
            keep = same and before["held"] == held
            if same and not keep:
                sizes = [int(key.split()[-1]) for key in self._stored if key.startswith(_ANSWERS)]
                same = all(self._still_answers(subject, size) for size in sorted(sizes))
                # Whole results have only the answers to vouch for them.
                keep = same and bool(sizes)
            if checkpoint.method is not None and not same:
                cause = (
                    "is of another version of the test or score"
                    if before
                    else "has an older format"
                )
                note = f"The checkpoint {checkpoint.path} {cause}, so its answers are redone."
                warnings.warn(note, stacklevel=1)
            checkpoint.adopt(method, keep=keep)
        except BaseException:
            checkpoint.close()
            raise
        if not keep:
            self._stored, self._known = set(), {}

    def _still_answers(self, test: CITest, size: int) -> bool:
        """Whether a test with the same code, but other values in it, repeats a few answers."""
        keys, answers = self._load(size)
        # From the least p-value to the greatest, so that both verdicts are tried.
        order = np.argsort(answers.p, kind="stable")
        count = min(_PROBES, len(order) // 4 + 2)
        at = np.unique(order[np.linspace(0, len(order) - 1, count).astype(int)])
        rows = keys[at].view(">u4").reshape(len(at), -1).astype(np.int32)
        starts = np.arange(len(at) + 1, dtype=np.int32)
        fresh = Asker(test).ask(Queries(rows[:, :2].copy(), rows[:, 2:].copy(), starts), 1.0)
        p, status = answers.p[at], answers.status[at]
        alike = np.maximum(fresh.status, Status.EXACT) == np.maximum(status, Status.EXACT)
        equal = alike & np.isclose(fresh.p, p, 1e-6, 0, equal_nan=True)
        return bool(np.where(status == Status.BOUND, fresh.p >= p, equal).all())

    def _numbered(self, key: str) -> str:
        """A key that tells apart the times that a search does one thing."""
        self._uses[key] += 1
        return f"{key} {self._uses[key]}"

    def whole(self, compute: Callable[[], dict[str, Array]], *inputs: Any) -> dict[str, Array]:
        """The result of `compute`, which depends on the search's settings and on `inputs`."""
        key = self._numbered(digest(code_digest(compute), fingerprint(*inputs)))
        if key in self._stored:
            for found in list(self._checkpoint.load(key)):
                return found
        self._checkpoint.add([(key, found := compute())], packed=True)
        return found

    def has_answers(self, size: int) -> bool:
        """Whether an earlier run left any answers with this many conditions."""
        return self._key(size) in self._stored

    def recall(self, queries: Queries, alpha: float | None) -> tuple[Answers, Bools]:
        """The answers of earlier runs, and which queries have none. It needs `has_answers`."""
        keys, known = self._load(queries.sets.shape[1])
        asked = _as_keys(_sorted_columns(queries))
        at = np.minimum(np.searchsorted(keys, asked), len(keys) - 1)
        answers = Answers(known.p[at], known.status[at])
        return answers, (keys[at] != asked) | ~will_do(answers.p, answers.status, alpha)

    def keep(self, queries: Queries, answers: Answers, seconds: float | None) -> None:
        """Take new answers, and save if it is time. With `seconds`, quick ones are left out."""
        if seconds is None or seconds > _WORTH_KEEPING_SECONDS * len(queries):
            columns = _sorted_columns(queries)
            block = {
                "columns": columns.astype(np.min_scalar_type(columns.max())),
                "p": answers.p.copy(),
                "status": answers.status.astype(np.int8),
            }
            self._unsaved[self._key(queries.sets.shape[1])].append(block)
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Write the answers that are new since the last save."""
        unsaved, self._unsaved = self._unsaved, defaultdict(list)
        if unsaved:
            self._checkpoint.add((key, _joined(blocks)) for key, blocks in unsaved.items())
        self._due = time.monotonic() + _SAVE_SECONDS

    def close(self) -> None:
        try:
            self.save()
        finally:
            self._checkpoint.close()

    def _key(self, size: int) -> str:
        return f"{_ANSWERS} {size}"

    def _load(self, size: int) -> _Known:
        if (key := self._key(size)) not in self._known:
            found = _joined(list(self._checkpoint.load(key)))
            # A query's first place is the one that is found, so early stops go last.
            order = np.argsort(~will_do(found["p"], found["status"], None), kind="stable")
            keys, first = np.unique(_as_keys(found["columns"][order]), return_index=True)
            at = order[first]
            self._known[key] = _Known(keys, Answers(found["p"][at], found["status"][at]))
        return self._known[key]


def _joined(blocks: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _sorted_columns(queries: Queries) -> Ints:
    return Queries(np.sort(queries.pairs), np.sort(queries.sets), queries.starts).columns()


def _as_keys(columns: Ints) -> Array:
    """Each row as one string of bytes, which NumPy can sort and search."""
    return np.ascontiguousarray(columns, ">u4").view(f"S{4 * columns.shape[1]}").ravel()
