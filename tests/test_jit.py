import os
import subprocess
import sys

CALLEE = "from andrey_core import kernel\n\n@kernel\ndef inner():\n    return {}\n"
CALLER = """
from andrey_core import kernel
from sample.callee import inner

@kernel
def outer():
    return inner()
"""
RUN = "from sample.caller import outer; print(outer(), len(outer.compiled.stats.cache_hits))"


def test_a_cached_kernel_is_used_until_what_it_calls_changes(tmp_path):
    (package := tmp_path / "sample").mkdir()
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    environment, seen = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}, []
    for value in (1, None, 22):
        if value:
            (package / "callee.py").write_text(CALLEE.format(value))
        command = [sys.executable, "-c", RUN]
        seen.append(subprocess.check_output(command, cwd=tmp_path, env=environment).split())
    assert seen == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
