"""Opening a file, and naming it in whatever goes wrong."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from andrey_core import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Give the path, and put its name in front of any error in the block."""
    try:
        yield Path(path).expanduser()
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from None


def form_of(path: Path, sheet: str | None) -> str:
    """What the name of a table's file says that it is: "spreadsheet", "parquet" or "text"."""
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return "spreadsheet"
    if sheet is not None:
        raise InputError("It is not a spreadsheet, so it has no sheets.")
    return "parquet" if path.suffix.lower() in (".parquet", ".pq") else "text"


def read_text(path: Path, encoding: str | None, option: str | None = None) -> str:
    """The text with plain line ends and no byte-order mark. `option` can choose the encoding."""
    advice = "Save it as UTF-8" + (
        f", or name its encoding, such as {option} cp1252 or {option} utf-16." if option else "."
    )
    try:
        text = path.read_text(encoding or "utf-8")
    except LookupError:
        raise InputError(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError:
        raise InputError(f"It is not {encoding or 'UTF-8'} text. {advice}") from None
    if "\0" in text:
        raise InputError(f"It holds zero bytes, so it is not {encoding or 'UTF-8'} text. {advice}")
    return text.removeprefix("\ufeff")
