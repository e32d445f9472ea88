"""Kernels that Python compiles, checked with no GPU and no PyTorch."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
DEVIATION = ROOT / "examples/no_gpu/triton_deviation.py"
ROOTS = Path(__file__).parent / "programs/numba_roots.py"


@pytest.fixture
def run_with(warpsan, built, tmp_path):
    """Runs a script with the packages that `make test` has put in build/tools/TOOL."""

    def call(tool, script, words=("fp",)):
        folder = ROOT / "build/tools" / tool
        if not folder.is_dir():
            pytest.skip(f"make test installs {tool}")
        path = filter(None, [folder, DEVIATION.parent, os.environ.get("PYTHONPATH")])
        env = {"PYTHONPATH": os.pathsep.join(map(str, path)), "TRITON_CACHE_DIR": str(tmp_path)}
        # Numba's CUDA target comes in through a .pth file, which PYTHONPATH does not read.
        start = (
            f"import runpy, site; site.addsitedir({str(folder)!r}); "
            f"runpy.run_path({str(script)!r}, run_name='__main__')"
        )
        return warpsan(*words, "--device=cpu", "--strict", sys.executable, "-Bc", start, env=env)

    return call


def test_a_triton_kernels_nan_has_its_python_line(run_with):
    run = run_with("triton", DEVIATION)
    assert (run.out, run.report["incomplete"]) == ("[ 1. nan]\n", False), run.text
    [finding] = run.problems
    assert (finding["kind"], finding["file"]) == ("nan", str(DEVIATION))
    assert "tl.sqrt(variance)" in DEVIATION.read_text().splitlines()[finding["line"] - 1]


def test_a_numba_kernels_nan_has_its_python_line(run_with, line):
    run = run_with("numba", ROOTS)
    assert (run.out, run.report["incomplete"]) == ("[1.0, 2.0, nan]\n", False), run.text
    [finding] = run.problems
    assert [finding["file"], finding["line"]] == line(ROOTS, "birth")
    assert "NVIDIA's" not in run.text, "its compiler asks for a private table, but does without"


@pytest.mark.parametrize("words", [["race"], ["race", "--traces"]])
@pytest.mark.parametrize(
    ("tool", "barrier"), [("triton", "tl.debug_barrier()"), ("numba", "cuda.syncthreads()")]
)
def test_a_race_has_both_lines_and_the_barrier_s_own_name(run_with, line, tool, barrier, words):
    script = ROOTS.with_name(f"{tool}_race.py")
    run = run_with(tool, script, words)
    [finding] = run.problems
    lines = {place["line"] for place in finding["related"]}
    store, load = (line(script, mark)[1] for mark in ("store", "load"))
    # Triton 3.9 gives a load the line after its own.
    assert lines in ({store, load}, {store, load + (tool == "triton")}), run.text
    assert barrier in finding["advice"], run.text


@pytest.mark.skipif(not find_spec("cupy"), reason="CuPy is not installed")
def test_cupy_is_told_what_stops_it(warpsan, built):
    run = warpsan("fp", "--device=cpu", sys.executable, "-c", "import cupy; cupy.ones(1)")
    remark = run.report["remarks"][0]
    assert "has NVIDIA's CUDA runtime linked into it" in remark and "rebuild" not in remark
