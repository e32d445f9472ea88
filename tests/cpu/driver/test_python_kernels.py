"""Kernels that Python compiles, checked with no GPU and no PyTorch."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
DEVIATION = ROOT / "examples/no_gpu/triton_deviation.py"
ROOTS = Path(__file__).parent / "programs/numba_roots.py"
TRITON = str(ROOT / "build/tools/triton")


@pytest.fixture
def python(warpsan, built, tmp_path):
    def call(*words, path=""):
        env = {
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), path])),
            "TRITON_CACHE_DIR": str(tmp_path),
        }
        return warpsan("fp", "--device=cpu", "--strict", sys.executable, "-B", *words, env=env)

    return call


def test_a_triton_kernels_nan_has_its_python_line(python):
    if not (find_spec("triton") or PathFinder.find_spec("triton", [TRITON])):
        pytest.skip("make test installs Triton")
    run = python(DEVIATION, path=TRITON)
    assert (run.out, run.report["incomplete"]) == ("[ 1. nan]\n", False), run.text
    [finding] = run.problems
    assert (finding["kind"], finding["file"]) == ("nan", str(DEVIATION))
    assert "tl.sqrt(variance)" in DEVIATION.read_text().splitlines()[finding["line"] - 1]


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")
def test_a_numba_kernels_nan_has_its_python_line(python, line):
    run = python(ROOTS)
    assert (run.out, run.report["incomplete"]) == ("[1.0, 2.0, nan]\n", False), run.text
    [finding] = run.problems
    assert [finding["file"], finding["line"]] == line(ROOTS, "birth")
    assert "NVIDIA's" not in run.text, "its compiler asks for a private table, but does without"


@pytest.mark.skipif(not find_spec("cupy"), reason="CuPy is not installed")
def test_cupy_is_told_what_stops_it(python):
    remark = python("-c", "import cupy; cupy.ones(1)").report["remarks"][0]
    assert "has NVIDIA's CUDA runtime linked into it" in remark and "rebuild" not in remark
