"""Public data sets, kept beside the repository. A test that needs one skips without it."""

from pathlib import Path

import pytest

_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared(name):
    path = _FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not available")
    return path
