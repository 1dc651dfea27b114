"""Follows the plugin guide from an empty folder, as a reader would."""

import re
from pathlib import Path

from sandbox import Sandbox

from andrey_core.testing import CHECKS

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_guide_works_as_written(tmp_path):
    sandbox, folder = Sandbox(tmp_path / "environment"), tmp_path / "plugin"
    folder.mkdir()
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (DOCS / "plugin-guide.md").read_text(), re.S | re.M
    )
    output, passed = "", []
    for language, text in blocks:
        if file := re.match(r"# file: (\S+)", text):
            (folder / file[1]).parent.mkdir(exist_ok=True)
            (folder / file[1]).write_text(text)
        elif language == "text":
            assert text == output
        else:
            output = sandbox.run(text, folder, {"sh": "bash", "python": "python"}[language])
            passed += re.findall(r"(\d+) passed", output)
    assert list(map(int, passed)) == [len(CHECKS), len(CHECKS) + 1]


def test_reference_lists_every_check():
    section = (DOCS / "plugin-reference.md").read_text().split("## Conformance suite")[1]
    assert re.findall(r"^\| `(\w+)` \|", section, re.M) == list(CHECKS)
