"""Captures on a GPU, of our own kernels and of libraries', replayed on both devices."""

import importlib.util
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from capture_checks import SAME, CaptureChecks, load
from conftest import ROOT

needs_torch = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)
SCRIPT = Path(__file__).parent / "programs/library_launches.py"
KERNELS = {
    "gemm": "regex=nvjet|gemm",
    "attention": "flash_fwd",
    "fused_attention": "regex=sdpa.*fprop",
    "convolution": "regex=fprop|implicit|conv",
    "descriptors": "multiply_tiles",
    "inductor": "triton_",
}
# The others use no MUFU, and so end bit for bit on the CPU device. See docs/cpu-device.md.
LAST_PLACES = {"attention": 2, "fused_attention": 2, "inductor": 1}


class TestCaptures(CaptureChecks):
    @pytest.fixture
    def device(self):
        return "--device=gpu"

    @pytest.fixture
    def program(self, programs):
        return programs / "captured"


def keep(folder, name):
    if out := os.environ.get("OUT"):
        shutil.copytree(folder, Path(out, "captures", name))


@needs_torch
@pytest.mark.parametrize("name", KERNELS)
def test_a_library_s_launch_replays_bit_for_bit(warpsan, tmp_path, name):
    folder = tmp_path / "saved"
    options = ["--output", folder, "--kernel-name", KERNELS[name]]
    options += ["--kernel-name-exclude", "workspace"]
    run = warpsan("capture", *options, sys.executable, SCRIPT, name)
    assert run.status == 0, run.text
    keep(folder, name)
    assert "lacks" not in run.text and "not checked within" not in run.text, run.text
    assert any(not np.array_equal(each.before, each.after) for each in load(folder).buffers)
    again = warpsan("replay", folder)
    assert again.status == 0 and again.out.startswith(SAME), again.out + again.text
    on_cpu = warpsan("replay", "--device=cpu", folder)
    if not on_cpu.out.startswith(SAME):
        distances = re.findall(r"at most (\d+) in .* or (\d+) of a 32-bit one", on_cpu.out)
        assert distances, on_cpu.out + on_cpu.text
        assert max(min(map(int, each)) for each in distances) <= LAST_PLACES.get(name, 0), (
            on_cpu.out
        )


@needs_torch
def test_a_nan_in_training_is_found_again_on_the_cpu(warpsan, tmp_path):
    dumps, case = tmp_path / "dumps", ROOT / "tests/cases/training/one_birth.py"
    first = warpsan("fp", "--dump-on-error", dumps, sys.executable, case).problems[0]
    [folder] = dumps.iterdir()
    keep(folder, "training")
    assert json.loads((folder / "index.json").read_text())["launch"] == first["launch"]
    [again] = warpsan("fp", "--device=cpu", folder, timeout=60).problems
    same = ["kind", "severity", "format", "kernel", "offset", "operation"]
    assert [again[field] for field in same] == [first[field] for field in same]
