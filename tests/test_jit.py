import os
import subprocess
import sys

import pytest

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


SUMMING = """
import numpy as np
from andrey_core import kernel, simd
load = simd.loader(4)

@kernel
def total(values):
    return simd.total(load(values, 0) + load(values, 4)) + np.sort(values).sum()

print(total(np.arange(8.0)), len(total.compiled.stats.cache_hits))
"""


def run_summing(folder, **variables):
    if not (script := folder / "summing.py").exists():
        script.write_text(SUMMING)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder), **variables}
    return subprocess.check_output([sys.executable, script], env=environment, text=True).split()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_compiled_again(suffix, tmp_path):
    assert run_summing(tmp_path) == ["56.0", "0"]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    whole = file.read_bytes()
    for damaged in (b"", whole[:60] + b"?" * 200 + whole[260:]):
        file.write_bytes(damaged)
        assert run_summing(tmp_path) == ["56.0", "0"]
    assert run_summing(tmp_path) == ["56.0", "1"]


def test_kernels_work_where_numba_is_switched_off(tmp_path):
    assert run_summing(tmp_path, NUMBA_DISABLE_JIT="1") == ["56.0", "0"]
