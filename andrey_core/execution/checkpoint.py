"""A search's progress in an SQLite file.

A search is a fixed sequence of stages. Each stage's state is a few named arrays, stored under
its number; a resumed search goes through the same sequence and finds its states waiting. A
stage's prelude is stored under the negative of the number. Format 1 is the same without preludes.
"""

import io
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from andrey_core.arrays import Array
from andrey_core.errors import CheckpointError

FORMAT = 2
_APPLICATION = 0x414E4349  # "ANCI"
_PIECE_BYTES = 64 << 20  # SQLite refuses a value of a gigabyte.


class Checkpoint:
    """The file at `path`, created if absent, for the search that `identity` describes."""

    def __init__(self, path: str | os.PathLike[str], identity: Mapping[str, Any]) -> None:
        self._path = os.fspath(path)
        self._due = time.monotonic() + 1
        with self._explained("opened"):
            self._database = sqlite3.connect(self._path, isolation_level=None, timeout=30)
            try:
                self._claim(json.loads(json.dumps(identity, default=repr)))
            except BaseException:
                self._database.close()
                raise

    def _claim(self, identity: dict[str, Any]) -> None:
        run = self._database.execute
        application, version = (
            run(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if not application and not run("SELECT 1 FROM sqlite_master").fetchone():
            with self._transaction():
                run(f"PRAGMA application_id = {_APPLICATION}")
                run(f"PRAGMA user_version = {FORMAT}")
                run("CREATE TABLE search (identity TEXT)")
                run("CREATE TABLE state (stage, piece, arrays, PRIMARY KEY (stage, piece))")
                run("INSERT INTO search VALUES (?)", (json.dumps(identity),))
            return
        if application != _APPLICATION:
            raise CheckpointError(f"{self._path} is not an andrey-ci checkpoint. Use another path.")
        if not 1 <= version <= FORMAT:
            raise CheckpointError(
                f"The checkpoint {self._path} has format {version}, and this andrey-ci reads "
                f"formats up to {FORMAT}. Upgrade andrey-ci, or use another path."
            )
        stored = json.loads(run("SELECT identity FROM search").fetchone()[0])
        if differ := [key for key in identity if stored.get(key) != identity[key]]:
            raise CheckpointError(
                f"The checkpoint {self._path} belongs to another search: it differs in "
                f"{', '.join(differ)}. Use another path, or delete it to start again."
            )

    def load(self, stage: int) -> dict[str, Array] | None:
        """The last state saved for `stage`."""
        with self._explained("read"):
            query = "SELECT arrays FROM state WHERE stage = ? ORDER BY piece"
            content = b"".join(row[0] for row in self._database.execute(query, (stage,)))
        if not content:
            return None
        try:
            return dict(np.load(io.BytesIO(content), allow_pickle=False))
        except Exception as error:  # Damage shows up in zipfile, zlib or NumPy.
            raise CheckpointError(f"The checkpoint {self._path} is damaged: {error}") from error

    @property
    def due(self) -> bool:
        """Whether enough work has been done since the last save to be worth another."""
        return time.monotonic() >= self._due

    def save(self, stage: int, state: Mapping[str, Any]) -> None:
        """Replace the state of `stage`, wholly or not at all."""
        start = time.monotonic()
        buffer = io.BytesIO()
        np.savez(buffer, **state)
        content = buffer.getbuffer()
        with self._explained("written"), self._transaction():
            self._database.execute(f"PRAGMA user_version = {FORMAT}")
            self._database.execute("DELETE FROM state WHERE stage = ?", (stage,))
            for at in range(0, len(content), _PIECE_BYTES):
                row = (stage, at, content[at : at + _PIECE_BYTES])
                self._database.execute("INSERT INTO state VALUES (?, ?, ?)", row)
        now = time.monotonic()
        self._due = now + max(1, 4 * (now - start))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = " What it held is intact: make room, then run the search again."
            raise CheckpointError(
                f"The checkpoint {self._path} cannot be {verb}: {error}."
                + advice * (verb == "written")
            ) from error
