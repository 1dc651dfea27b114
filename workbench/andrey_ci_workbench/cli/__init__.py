"""The `andrey-ci` command."""

from andrey_ci_workbench.cli.entry import main

__all__ = ["main"]
