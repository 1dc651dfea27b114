"""Tetrad's knowledge format."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from andrey_core import InputError, Knowledge
from andrey_core.errors import require_choice

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_DELIMITERS = {
    **{"whitespace": r"\s", "space": r"\s", "tab": "\t"},
    **{"comma": ",", "semicolon": ";", "colon": ":", "pipe": "|"},
}
# Up to here, pairs are cheap, and plainer to read in a result than two groups.
_MOST_PAIRS = 1000
_Block = tuple[list[str], list[str]]
"""Causes and effects."""


def tetrad_knowledge(text: str, columns: Iterable[str]) -> Knowledge:
    known = dict.fromkeys(map(str, columns))
    tiers: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    blocks: dict[str, list[_Block]] = {section: [] for section in _SECTIONS}
    for section, delimiter, lines in _sections(text):
        if section.endswith("group"):
            if len(lines) % 2:
                raise InputError(f"Line {lines[-1][0]} lists causes, but no effects follow it.")
            sides = [_matched(_split(line, delimiter), known) for _, line in lines]
            blocks[section] += zip(sides[::2], sides[1::2])
            continue
        for number, line in lines:
            if section == "addtemporal":
                tier = re.fullmatch(rf"(\d{{1,9}})([*-]*)((?:[\s{delimiter}].*)?)", line)
                if not tier:
                    raise _unexpected(number, line, "a tier such as '1 a b', '1* a b' or '1- a b'")
                level = int(tier[1])
                tiers.setdefault(level, []).extend(_matched(_split(tier[3], delimiter), known))
                flags[level] = flags.get(level, "") + tier[2]
            elif len(names := _split(line, delimiter)) == 2:
                blocks[section].append((_matched(names[:1], known), _matched(names[1:], known)))
            else:
                expected = "two names, the cause first (quote a name that has spaces)"
                raise _unexpected(number, line, expected)
    required = dict.fromkeys(_pairs([*blocks["requiredirect"], *blocks["requiredgroup"]]))
    single = [block for block in blocks["forbiddirect"] if len(block[0]) == len(block[1]) == 1]
    forbidden: list[Any] = list(_pairs(single))
    # A required edge is an exception to a rule for many columns, but contradicts one for its own.
    wide = [block for block in blocks["forbiddirect"] if len(block[0]) + len(block[1]) > 2]
    for block in [*wide, *blocks["forbiddengroup"], *_flagged(tiers, flags)]:
        few = len(block[0]) * len(block[1]) <= _MOST_PAIRS
        forbidden += [pair for pair in _pairs([block]) if pair not in required] if few else [block]
    return Knowledge(
        tiers=[tiers[level] for level in sorted(tiers)], required=required, forbidden=forbidden
    )


def _sections(text: str) -> list[tuple[str, str, list[tuple[int, str]]]]:
    """Each section's name, its delimiter, and its numbered lines."""
    found: list[tuple[str, str, list[tuple[int, str]]]] = []
    delimiter = _DELIMITERS["whitespace"]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith(("//", "#")):
            continue
        if head := re.fullmatch(r"/knowledge(?:\s+(.*))?", line.lower()):
            require_choice(f"The delimiter in line {number}", head[1] or "space", _DELIMITERS)
            delimiter = _DELIMITERS[head[1] or "space"]
        elif line.lower() in _SECTIONS:
            found.append((line.lower(), delimiter, []))
        elif found:
            found[-1][2].append((number, line))
        else:
            raise _unexpected(number, line, f"one of {', '.join(_SECTIONS)}")
    if not found:
        raise InputError(f"It has none of the sections {', '.join(_SECTIONS)}.")
    return found


def _unexpected(number: int, line: str, expected: str) -> InputError:
    return InputError(f"Line {number} should be {expected}; it is {line[:60]!r}.")


def _split(line: str, delimiter: str) -> list[str]:
    found = re.findall(rf'"([^"]+)"|([^\s{delimiter}][^{delimiter}]*)', line)
    return [quoted or bare.strip() for quoted, bare in found]


def _matched(names: list[str], columns: dict[str, None]) -> list[str]:
    """The names, with wildcards filled in. One that fits nothing stays, to be refused by name."""
    found = []
    for name in names:
        fits = []
        if "*" in name and name not in columns:
            pattern = re.sub(r"[?\[]", r"[\g<0>]", name)  # Only the star is special.
            fits = [column for column in columns if fnmatchcase(column, pattern)]
        found += fits or [name]
    return found


def _flagged(tiers: dict[int, list[str]], flags: dict[int, str]) -> Iterator[_Block]:
    """What a tier's flags forbid: `*` edges within it, and `-` edges past the next tier."""
    for level in sorted(tiers):
        names = list(dict.fromkeys(tiers[level]))
        if "*" in flags[level]:
            yield names, names
        if "-" in flags[level]:
            yield names, [name for later in tiers if later > level + 1 for name in tiers[later]]


def _pairs(blocks: Iterable[_Block]) -> Iterator[tuple[str, str]]:
    return ((a, b) for block in blocks for a, b in product(*block) if a != b)
