import os
import subprocess
import sys

import pytest

from andrey_core import jit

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


def test_the_undocumented_names_of_numba_are_where_they_were():
    def one():
        return 1

    for decorator in (jit.kernel, jit.summing_kernel, jit.plain_kernel, jit.inline_kernel):
        assert jit._with_internals(decorator(one)).stats.cache_path


@pytest.mark.parametrize(
    "move",
    ["del numba.core.caching.IndexDataCacheFile.flush", "del numba.core.compiler_lock"],
)
def test_kernels_work_without_a_cache_if_those_names_move(move, tmp_path):
    (tmp_path / "summing.py").write_text(f"import numba\n{move}\n{SUMMING}")
    assert run_summing(tmp_path) == ["56.0", "0"]
    assert not list(tmp_path.rglob("*.nb?"))


THREADS = """
from concurrent.futures import ThreadPoolExecutor
from andrey_core import jit

@jit.inline_kernel
def twice(x):
    return 2 * x

@jit.kernel
def first(x):
    return twice(x) + 1

@jit.plain_kernel
def second(x):
    return first(twice(x))

with ThreadPoolExecutor(8) as pool:
    print(*pool.map(lambda function: function(3), [first, second] * 4))
"""


@pytest.mark.parametrize("disabled", ["0", "1"])
def test_threads_may_compile_at_once(disabled, tmp_path):
    (tmp_path / "summing.py").write_text(THREADS)
    assert run_summing(tmp_path, NUMBA_DISABLE_JIT=disabled) == ["7", "13"] * 4
