"""The SQLite file that holds a search's finished work.

`search` has one row, which says what search the file belongs to and what method did the work.
`work` has blocks of named arrays, filed under keys that say what they answer. Nothing records
the order of a search's stages. Formats 1 and 2 did, and not the method, so their work is redone.
"""

import io
import json
import os
import re
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from andrey_core.data.arrays import Array
from andrey_core.errors import CheckpointError

FORMAT = 3
_APPLICATION = 0x414E4349  # "ANCI"
_PATIENCE_SECONDS = 3
"""For another run to let go of the file: enough for one that is ending."""


class Checkpoint:
    """The file at `path`, created if absent, and locked until it is closed.

    `identity` has the search's settings. `as_given` has some of them as the caller wrote them; a
    setting that agrees in either form is the same, so that a new default is no new search.
    `reworded` names those that formats 1 and 2 recorded in another way, and so cannot be compared.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        identity: Mapping[str, Any],
        as_given: Mapping[str, Any],
        reworded: Collection[str] = (),
    ) -> None:
        self.path = os.path.expanduser(path)
        self._search = json.loads(json.dumps([identity, as_given], default=_lasting_repr))
        self.method: dict[str, str] | None = None
        """What did the work in the file: None if it is new, and empty if it does not say."""
        with self._explained("opened"):
            self._database = sqlite3.connect(
                self.path, isolation_level=None, timeout=_PATIENCE_SECONDS
            )
            try:
                with self._transaction():
                    # Set inside the transaction, or two runs could each hold half of the lock.
                    self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
                    self._inspect(reworded)
            except BaseException:
                self._database.close()
                raise

    def _inspect(self, reworded: Collection[str]) -> None:
        run = self._database.execute
        application, version = (
            run(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if not application and not run("SELECT 1 FROM sqlite_master").fetchone():
            return
        if application != _APPLICATION:
            raise CheckpointError(f"{self.path} is not an andrey-ci checkpoint. Use another path.")
        if not 1 <= version <= FORMAT:
            raise CheckpointError(
                f"The checkpoint {self.path} has format {version}, and this andrey-ci reads "
                f"formats 1 to {FORMAT}. Upgrade andrey-ci, or use another path."
            )
        try:
            if version < FORMAT:
                identity = json.loads(run("SELECT identity FROM search").fetchone()[0])
                as_given, self.method = identity, {}
            else:
                header, checksum = run("SELECT identity, checksum FROM search").fetchone()
                if zlib.crc32(header.encode()) != checksum:
                    raise ValueError(checksum)
                identity, as_given, self.method = json.loads(header)
            differ = _differences(self._search, identity, as_given)
        except (TypeError, ValueError, AttributeError, RecursionError) as error:
            raise self._damaged("its header cannot be read") from error
        if differ := [key for key in differ if version == FORMAT or key not in reworded]:
            raise CheckpointError(
                f"The checkpoint {self.path} belongs to another search: it differs in "
                f"{', '.join(differ)}. Use another path, or delete it to start again."
            )

    def adopt(self, method: dict[str, str], *, keep: bool) -> None:
        """Record the method of the work to come. Unless `keep`, the work so far is dropped."""
        if keep and method == self.method:
            return
        run, header = self._database.execute, json.dumps([*self._search, method])
        with self._explained("written"), self._transaction():
            if not keep:
                for table in ("search", "state", "work"):
                    run(f"DROP TABLE IF EXISTS {table}")
                run(f"PRAGMA application_id = {_APPLICATION}")
                run(f"PRAGMA user_version = {FORMAT}")
                run("CREATE TABLE search (identity TEXT, checksum INTEGER)")
                run("CREATE TABLE work (key TEXT, checksum INTEGER, arrays BLOB)")
            run("DELETE FROM search")
            run("INSERT INTO search VALUES (?, ?)", (header, zlib.crc32(header.encode())))
        self.method = method

    def keys(self) -> set[str]:
        """Those under which there is any work."""
        with self._explained("read"):
            return {str(key) for (key,) in self._database.execute("SELECT key FROM work")}

    def load(self, key: str) -> Iterator[dict[str, Array]]:
        """Every block that was added under `key`."""
        query = "SELECT checksum, arrays FROM work WHERE key = ? ORDER BY rowid"
        with self._explained("read"):
            for checksum, content in self._database.execute(query, (key,)):
                if not isinstance(content, bytes) or _checksum(key, content) != checksum:
                    raise self._damaged("its content fails its checksum")
                yield dict(np.load(io.BytesIO(content), allow_pickle=False))

    def add(self, blocks: Iterable[tuple[str, Mapping[str, Any]]], *, packed: bool = False) -> None:
        """Add all of these blocks, each under its key, or none. `packed` compresses them."""
        with self._explained("written"), self._transaction():
            for key, arrays in blocks:
                (np.savez_compressed if packed else np.savez)(buffer := io.BytesIO(), **arrays)
                row = (key, _checksum(key, content := buffer.getvalue()), content)
                self._database.execute("INSERT INTO work VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN EXCLUSIVE")
        with self._database:
            yield

    def _damaged(self, how: object) -> CheckpointError:
        return CheckpointError(
            f"The checkpoint {self.path} is damaged: {how}. Use another path, or delete it to "
            "start again."
        )

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damage.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise self._damaged(error) from error
            if code == sqlite3.SQLITE_BUSY:
                raise CheckpointError(
                    f"The checkpoint {self.path} is in use by another run. Wait for that to end, "
                    "or use another path."
                ) from None
            advice = " What it held is intact: make room, then run the search again."
            raise CheckpointError(
                f"The checkpoint {self.path} cannot be {verb}: {error}."
                + advice * (verb == "written")
            ) from error


def _checksum(key: str, content: bytes) -> int:
    return zlib.crc32(content, zlib.crc32(key.encode()))


def _lasting_repr(value: object) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))


def _differences(
    ours: list[dict[str, Any]], identity: dict[str, Any], as_given: dict[str, Any]
) -> list[str]:
    """The names of our settings that agree with the stored ones in neither form."""
    settings, given = ours
    return [
        name
        for name, value in settings.items()
        if _stated(value) != _stated(identity.get(name))
        and not (name in given and name in as_given and given[name] == as_given[name])
    ]


def _stated(value: Any) -> Any:
    """Without its empty fields, so that one added by a later release makes no difference."""
    if not isinstance(value, dict):
        return value
    return {name: inner for name, inner in value.items() if inner not in (None, [], {})} or None
