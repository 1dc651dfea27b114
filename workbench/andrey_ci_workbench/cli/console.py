"""Lines for the person at the terminal."""

import re
import sys
from collections.abc import Collection

_NAMED = re.compile(
    r"""(?<![\w'"/.-])  # Not in a quoted name or a path.
    (?: [a-z]+_[a-z_]+ | [a-z]+(?==|\ must\ be) | Drop )\b""",
    re.VERBOSE,
)
"""How a message names an option: `max_depth`, `missing=`, "alpha must be", or advice to drop."""
_ARGUMENTS = {
    "test_options": ["option"],
    "score_options": ["score_option", "option"],
    "n_subsamples": ["stability"],
    "Drop": ["drop"],
}
"""Where an argument's name is not the option's; the first that the command has is meant."""


def with_flags(message: str, arguments: Collection[str]) -> str:
    """`message`, and then the flag of each Python option that it names and the command has."""
    own = (
        next((name for name in _ARGUMENTS.get(word, [word]) if name in arguments), None)
        for word in _NAMED.findall(message)
    )
    flags = dict.fromkeys(f"--{name.replace('_', '-')}" for name in own if name)
    new = [flag for flag in flags if flag not in message]
    return f"{message} On the command line: {', '.join(new)}." if new else message


def note(text: str) -> None:
    """One line on standard error, which leaves standard output to the result."""
    print(" ".join(text.splitlines()), file=sys.stderr, flush=True)
