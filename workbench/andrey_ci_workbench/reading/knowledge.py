"""Background knowledge from Tetrad's format, JSON or TOML."""

import json
import re
import tomllib
from collections import Counter
from itertools import permutations
from typing import Any

import attrs

from andrey_ci_workbench.reading.files import PathLike, read_text, reading
from andrey_core import InputError, Knowledge
from andrey_core.errors import listing, require_known

_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}
_NAME = re.compile(r'"([^"]+)"|(\S+)')


def read_knowledge(path: PathLike) -> Knowledge:
    """Read `.json` or `.toml` with the fields of `Knowledge`, or else Tetrad's format."""
    with reading(path) as file:
        text = read_text(file, None)
        try:
            if file.suffix.lower() == ".json":
                return _from_fields(json.loads(text, object_pairs_hook=_no_repeats))
            if file.suffix.lower() == ".toml":
                return _from_fields(tomllib.loads(text))
        except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"It is not valid {file.suffix[1:].upper()}: {error}.") from None
        return _from_tetrad(text)


def _no_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in items).items() if count > 1]:
        raise InputError(f"It gives {listing(repeated)} more than once.")
    return dict(items)


def _from_fields(fields: Any) -> Knowledge:
    valid = attrs.fields_dict(Knowledge)
    if not isinstance(fields, dict):
        raise InputError(f"It must be an object with some of the fields {listing(valid)}.")
    require_known("Knowledge", fields, valid)
    for field, groups in fields.items():
        if not isinstance(groups, list) or not all(
            isinstance(group, list) and all(isinstance(name, str | int) for name in group)
            for group in groups
        ):
            raise InputError(f'{field} must be lists of names, such as [["a", "b"]].')
    # The columns of a file are named by text, even where it is a number.
    return Knowledge(**{f: [list(map(str, g)) for g in groups] for f, groups in fields.items()})


def _from_tetrad(text: str) -> Knowledge:
    tiers: dict[int, list[str]] = {}
    closed: set[int] = set()
    pairs: dict[str, list[list[str]]] = {"forbidden": [], "required": []}
    section = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("//", "#")) or line.lower() == "/knowledge":
            continue
        words = [quoted or bare for quoted, bare in _NAME.findall(line)]
        if line.lower() in _SECTIONS:
            section = _SECTIONS[line.lower()]
        elif section == "tiers" and (tier := re.fullmatch(r"(\d+)(\*?)", words[0])):
            tiers.setdefault(int(tier[1]), []).extend(words[1:])
            closed |= {int(tier[1])} if tier[2] else set()
        elif section in pairs and len(words) == 2:
            pairs[section].append(words)
        else:
            expected = {
                None: f"one of {', '.join(_SECTIONS)}",
                "tiers": "a tier such as '1 a b' or '1* a b'",
            }.get(section, "two names, the cause first (quote a name that has spaces)")
            raise InputError(f"Line {number} should be {expected}; it is {line[:60]!r}.")
    if section is None:
        raise InputError(f"It has none of the sections {', '.join(_SECTIONS)}.")
    within = [
        pair for level in sorted(closed) for pair in permutations(dict.fromkeys(tiers[level]), 2)
    ]
    return Knowledge(
        tiers=[tiers[level] for level in sorted(tiers)],
        required=pairs["required"],
        forbidden=[*pairs["forbidden"], *within],
    )
