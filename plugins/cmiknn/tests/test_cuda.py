"""The CUDA source and its launch code, on a GPU where there is one and on the host always."""

import ctypes
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from andrey_ci_cmiknn import cuda, device
from andrey_ci_cmiknn.cpu import Cpu

import andrey_core as ac
from andrey_core.data import backend, cupy


def real_cupy():
    try:
        return cupy()
    except ac.InputError:
        return None


class HostCupy:
    """NumPy, with a `RawModule` that the C++ compiler builds behind shim.h."""

    asnumpy = staticmethod(np.array)

    def __init__(self, folder):
        self.folder = folder

    def __getattr__(self, name):
        return getattr(np, name)

    def RawModule(self, code):
        names = re.findall(r"__global__ void (?:__launch_bounds__\(.*\)\s+)?(\w+)\(", code)
        shim = Path(__file__).with_name("shim.h").read_text()
        built = self.folder / f"{hash(code)}.so"
        text = shim + code + "".join(f"LAUNCHER({name})\n" for name in names)
        command = ["g++", "-x", "c++", "-std=c++17", "-O1", "-shared", "-fPIC", "-o", built, "-"]
        if not built.exists():
            subprocess.run(command, input=text, text=True, check=True)
        library = ctypes.CDLL(str(built))

        def get_function(name):
            def launch(grid, block, args):
                words = [a.ctypes.data if isinstance(a, np.ndarray) else int(a) for a in args]
                shape, words = np.array([*(*grid, 1)[:2], *block]), np.array(words)
                getattr(library, f"launch_{name}")(shape.ctypes, words.ctypes)

            return launch

        return SimpleNamespace(get_function=get_function)


@pytest.fixture(scope="module", params=["host", pytest.param("gpu", marks=pytest.mark.gpu)])
def xp(request, tmp_path_factory):
    if request.param == "gpu":
        return real_cupy() or pytest.skip("no GPU")
    if not shutil.which("g++"):
        pytest.skip("no C++ compiler")
    return HostCupy(tmp_path_factory.mktemp("shim"))


@pytest.mark.parametrize("rank_type", [np.int16, np.int32])
def test_source_compiles_with_nvrtc(rank_type):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(cuda.source(rank_type).encode(), b"counts.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_90"])
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0


@pytest.mark.parametrize("rank_type", [np.int16, np.int32])
@pytest.mark.parametrize(
    ("rows", "blocks", "dims", "k"),
    [
        (2, 1, 0, 1),
        (37, 1, 0, 3),
        (131, 3, 1, 13),
        (130, 5, 3, 129),
        (701, 1, 2, 70),
        (99, 2, 1, 1),
    ],
)
def test_counts_equal_the_cpus(xp, rank_type, rows, blocks, dims, k, monkeypatch):
    monkeypatch.setattr(cuda, "_TILE_CELLS", 50 * rows)
    rng = np.random.default_rng(rows)
    x, y = (rng.permutation(rows).astype(rank_type) for _ in range(2))
    z = np.argsort(rng.random((dims, rows))).astype(rank_type) // rng.integers(
        1, 3, dtype=rank_type
    )
    sources = rng.integers(rows, size=(blocks, rows, 64)).astype(rank_type)
    sources[0, :, 0] = np.argsort(x)[y]  # One copy equals y, and another is constant.
    sources[0, :, 1] = 0
    found, expected = (c.count(x, sources, y, z, k) for c in (cuda.Cuda(xp), Cpu()))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("residualize", [True, False])
def test_search_is_the_same_on_either_backend(xp, residualize, monkeypatch):
    monkeypatch.setattr(device, "cupy", lambda: xp)
    data = np.random.default_rng(0).standard_normal((120, 4)).cumsum(axis=1)
    options = {"n_permutations": 299, "residualize": residualize}
    found = []
    for name in ("cpu", "cuda"):
        monkeypatch.setenv("ANDREY_BACKEND", name)
        result = ac.pc(data, "cmiknn", test_options=options)
        queries = [result.deciding_query(a, b) for a in range(4) for b in range(a)]
        found.append((result.graph, queries))
    assert found[0] == found[1]


def test_auto_uses_the_gpu_from_the_threshold(xp, monkeypatch):
    monkeypatch.setattr(device, "cupy", lambda: xp)
    monkeypatch.setenv("ANDREY_BACKEND", "auto")
    monkeypatch.setenv("ANDREY_CMIKNN_GPU_THRESHOLD", "10000")
    assert isinstance(device.choose_counter(99), Cpu)
    assert isinstance(device.choose_counter(100).counter, cuda.Cuda)


def test_a_device_that_miscounts_is_not_used(xp, monkeypatch):
    true_source = cuda.source
    monkeypatch.setattr(
        cuda, "source", lambda kind: true_source(kind).replace("> k) break", "> k + 1) break")
    )
    monkeypatch.setattr(device, "cupy", lambda: xp)
    monkeypatch.setattr(device, "_checked_gpu", device._checked_gpu.__wrapped__)
    monkeypatch.setenv("ANDREY_BACKEND", "auto")
    device.report_fallback.cache_clear()
    with pytest.warns(UserWarning, match="counts differ.*the CPU is used"):
        assert isinstance(device.choose_counter(10_000), Cpu)
    monkeypatch.setenv("ANDREY_BACKEND", "cuda")
    with pytest.raises(ac.PluginError, match="counts differ"):
        device.choose_counter(10_000)


def test_without_a_gpu_cuda_is_an_error_and_auto_uses_the_cpu(monkeypatch):
    monkeypatch.setattr("andrey_core.data.backend._probe", lambda: (None, "no driver", False))
    monkeypatch.setenv("ANDREY_BACKEND", "auto")
    assert isinstance(device.choose_counter(10_000), Cpu)
    monkeypatch.setenv("ANDREY_BACKEND", "cuda")
    with pytest.raises(ac.InputError, match=r"no GPU can be used \(no driver\)"):
        ac.make_test("cmiknn", np.random.default_rng(0).random((50, 2)))(0, 1)


@pytest.mark.parametrize(
    ("failure", "driver", "reports"),
    [
        ("Failure finding libnvrtc.so", 13000, 1),
        ("cudaErrorInsufficientDriver: too old", 11000, 1),
        ("cudaErrorInsufficientDriver: too old", 0, 0),
        ("cudaErrorNoDevice: none", 13000, 0),
    ],
)
def test_auto_reports_a_gpu_that_is_there_but_unusable_once(
    failure, driver, reports, monkeypatch, recwarn
):
    def zeros(count):
        raise RuntimeError(failure)

    runtime = SimpleNamespace(runtime=SimpleNamespace(driverGetVersion=lambda: driver))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(zeros=zeros, cuda=runtime))
    monkeypatch.setattr(backend, "_probe", backend._probe.__wrapped__)
    monkeypatch.setenv("ANDREY_BACKEND", "auto")
    device.report_fallback.cache_clear()
    assert all(isinstance(device.choose_counter(10_000), Cpu) for _ in range(3))
    assert [failure in str(warning.message) for warning in recwarn] == [True] * reports


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: full")])
def test_auto_goes_on_on_the_cpu_when_the_gpu_is_full(error, monkeypatch):
    def count(*query):
        if calls.append(1) or len(calls) > 2:
            raise error
        return Cpu().count(*query)

    data, calls = np.random.default_rng(0).standard_normal((120, 4)).cumsum(axis=1), []
    monkeypatch.setenv("ANDREY_BACKEND", "cpu")
    expected = ac.pc(data, "cmiknn")
    monkeypatch.setattr(device, "cupy", lambda: None)
    monkeypatch.setattr(
        device, "_checked_gpu", lambda _: SimpleNamespace(count=count, first_batch=4)
    )
    monkeypatch.setenv("ANDREY_BACKEND", "auto")
    monkeypatch.setenv("ANDREY_CMIKNN_GPU_THRESHOLD", "0")
    device.report_fallback.cache_clear()
    with pytest.warns(UserWarning, match="out of GPU memory"):
        found = ac.pc(data, "cmiknn", n_jobs=1)
    assert (found.graph, len(calls)) == (expected.graph, 3)
    assert found.deciding_query(0, 3) == expected.deciding_query(0, 3)


@pytest.mark.parametrize("name", ["numpy", "none", "MPS", "metal"])
def test_the_other_packages_backends_mean_the_cpu(name, monkeypatch):
    monkeypatch.setenv("ANDREY_BACKEND", name)
    assert backend.requested_backend() == "cpu"
