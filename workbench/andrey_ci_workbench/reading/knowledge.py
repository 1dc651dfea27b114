"""Background knowledge from Tetrad's format, JSON or TOML."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs

from andrey_ci_workbench.reading.files import PathLike, read_text, reading
from andrey_ci_workbench.reading.tetrad import tetrad_knowledge
from andrey_core import InputError, Knowledge
from andrey_core.errors import listing, require_known


def read_knowledge(path: PathLike, columns: Iterable[str] = ()) -> Knowledge:
    """Read `.json` or `.toml` with the fields of `Knowledge`, or else Tetrad's format.

    Tetrad's wildcards, such as `pre_*`, are matched against `columns`.
    """
    with reading(path) as file:
        text, form = read_text(file, None), file.suffix[1:].upper()
        if form not in ("JSON", "TOML"):
            return tetrad_knowledge(text, columns)
        try:
            if form == "JSON":
                fields = json.loads(text, object_pairs_hook=_no_repeats)
            else:
                fields = tomllib.loads(text)
        except RecursionError:
            raise InputError("It is nested too deep: each field is a list of lists.") from None
        except ValueError as error:
            raise InputError(f"It is not valid {form}: {str(error).rstrip('.')}.") from None
        return _from_fields(fields)


def _no_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in items).items() if count > 1]:
        raise ValueError(f"it gives {listing(repeated)} more than once")
    return dict(items)


def _from_fields(fields: Any) -> Knowledge:
    valid = attrs.fields_dict(Knowledge)
    if not isinstance(fields, dict):
        raise InputError(f"It must be an object with some of the fields {listing(valid)}.")
    require_known("Knowledge", fields, valid)
    return Knowledge(**{field: _names(lists, field, 0) for field, lists in fields.items()})


def _names(value: Any, field: str, depth: int) -> Any:
    # A side of a forbidden pair may be a list too.
    if isinstance(value, list) and depth < (3 if field == "forbidden" else 2):
        return [_names(item, field, depth + 1) for item in value]
    if depth < 2 or type(value) not in (str, int):
        raise InputError(f'{field} must be lists of names, such as [["a", "b"]].')
    # The columns of a file are named by text, even where it is a number.
    return str(value)
