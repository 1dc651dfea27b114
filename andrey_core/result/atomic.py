"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from andrey_core.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file at `path`. After any failure, what was there before is still there."""
    # Resolved, so that a link goes on pointing at the file.
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".andrey-ci-{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {os.fspath(path)}: it is not a regular file.")
        file = draft.open("xb")
        try:
            with file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
