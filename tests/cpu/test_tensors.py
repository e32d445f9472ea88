"""A finding names the operation, and the tensor and the element in which its value first stood."""

import json
import os
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "programs/python_tensors.py"


@pytest.mark.parametrize("python", [sys.executable, *os.environ.get("PYTHONS", "").split()])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scenario", ["born", "loaded", "staged", "named", "reused"])
def test_the_element_is_the_planted_one(warpsan, built, scenario, seed, python):
    env = {"CUBIN": str(built / "tensors.cubin"), "PYTHONPATH": ""}
    run = warpsan("fp", "--device=cpu", python, SCRIPT, scenario, str(seed), env=env)
    assert run.status == 0 and "hook gave" not in run.text, run.text
    [finding] = run.problems
    tensor = finding["tensor"]
    if tensor:
        assert tensor.pop("inferred") == (scenario == "staged")
    assert (tensor, finding["op"]) == (json.loads(run.out), None)


@pytest.mark.parametrize(("number", "op"), [*enumerate(["log_softmax", "add_", "layer_norm"])])
def test_the_operation_is_the_outermost_without_its_overload(on_cpu, number, op):
    [finding] = on_cpu("operators", str(number)).problems
    assert (finding["op"], finding["tensor"]) == (f"aten::{op}", None)
