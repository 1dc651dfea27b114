"""Running a command, and ending it cleanly whatever happens."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from andrey_ci_workbench.cli.console import note, with_flags
from andrey_ci_workbench.cli.parser import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or else on the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe or a file gets UTF-8, as every file here does, whatever the locale. A name that
        # a terminal cannot show must not cost the result.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("Interrupted.")
        # An ordinary exit would wait for the threads that are still inside a kernel.
        os._exit(130)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _run(arguments: Sequence[str] | None) -> int:
    args = build_parser().parse_args(arguments)
    from andrey_core import AndreyError

    module, function = args.handler
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            note(f"warning: {with_flags(str(message), vars(args))}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            getattr(import_module(f"andrey_ci_workbench.cli.{module}"), function)(args)
        except AndreyError as error:
            note(f"error: {with_flags(str(error), vars(args))}")
            return 1
        except MemoryError:
            note("error: There is not enough memory. Use fewer --rows or --columns.")
            return 1
    return 0
