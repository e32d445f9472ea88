"""The report names what holds NVIDIA's runtime, and advises a rebuild only where that can help."""

import shutil
import sys
from pathlib import Path

import pytest

ADVICE = "-cudart shared"
PROGRAMS = str(Path(__file__).parents[1] / "programs")


@pytest.fixture
def remark_on(warpsan, built, tmp_path):
    """Runs a program that checks a kernel and then calls a library with a static runtime."""

    def call(path):
        library = tmp_path / path
        library.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(built / "libstatic_runtime.so", library)
        script = (
            "import ctypes, ctypes_driver; ctypes_driver.launch(); "
            f"assert ctypes.CDLL({str(library)!r}).start()"
        )
        env = {"CUBIN": str(built / "places.cubin"), "PYTHONPATH": PROGRAMS}
        run = warpsan("fp", "--device=cpu", sys.executable, "-Bc", script, env=env)
        assert (run.status, run.coverage["checked"]) == (0, 1), run.text
        assert run.report["incomplete_reasons"] == ["unsupported-calls"]
        [remark] = run.report["remarks"]
        return remark.replace(f"{tmp_path}/", "")

    return call


def test_the_program_itself_can_be_rebuilt(on_cpu):
    remark = on_cpu("variance-static").report["remarks"][0]
    assert remark.startswith("the program has NVIDIA's CUDA runtime") and ADVICE in remark


def test_a_rebuild_is_not_promised_to_a_program_with_a_closed_library(warpsan, built, tmp_path):
    closed = shutil.copy(built / "libstatic_runtime.so", tmp_path / "libcufft.so.12")
    env = {"LD_PRELOAD": str(closed)}
    run = warpsan("fp", "--device=cpu", built / "variance-static", env=env)
    remark = run.report["remarks"][0]
    assert remark.startswith("the program has NVIDIA's CUDA runtime"), run.text
    assert "helps only if it never calls libcufft.so.12, which needs a GPU" in remark
    assert "capture" in remark


def test_a_library_may_be_rebuilt(remark_on):
    remark = remark_on("lib/libsolver.so")
    assert remark.startswith("lib/libsolver.so has NVIDIA's") and ADVICE in remark


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("site-packages/nvidia/libcublas.so.13", "libcublas.so.13 has NVIDIA's"),
        ("site-packages/arrays/_runtime.so", "arrays/_runtime.so has NVIDIA's"),
        ("lib/libcudart.so.12", "lib/libcudart.so.12 is NVIDIA's own"),
    ],
)
def test_no_rebuild_is_advised_for_what_others_built(remark_on, path, start):
    remark = remark_on(path)
    assert remark.startswith(start) and ADVICE not in remark
