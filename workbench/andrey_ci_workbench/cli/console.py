"""Lines for the person at the terminal."""

import sys


def note(text: str) -> None:
    """One line on standard error, which leaves standard output to the result."""
    print(" ".join(text.splitlines()), file=sys.stderr, flush=True)
