"""Healthy workloads from public libraries are silent and fully checked."""

import importlib.util
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "programs/healthy.py"
LIBRARIES = {
    "language": ["torch", "transformers"],
    "generation": ["torch", "transformers"],
    "vision": ["torch", "torchvision", "timm"],
    "speech": ["torch", "torchaudio", "transformers"],
    "training": ["torch", "triton"],
    "science": ["torch", "torch_geometric", "gpytorch", "torchdiffeq"],
    "in_jax": ["jax", "flax", "optax", "numpyro"],
    "in_cupy": ["cupy"],
}


@pytest.mark.parametrize("options", [[], ["--screen"]], ids=["fp", "screen"])
@pytest.mark.parametrize("group", LIBRARIES)
def test_healthy_workloads_are_silent(warpsan, group, options):
    if missing := [name for name in LIBRARIES[group] if not importlib.util.find_spec(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    run = warpsan("fp", *options, sys.executable, SCRIPT, group, env={"HEALTHY_DEVICE": "cuda"})
    assert " failed: " not in run.out, run.out + run.text
    assert (run.status, run.problems) == (0, []), run.text
    assert run.coverage["unchecked"] == []
    assert run.coverage["checked"] > 0, run.text
