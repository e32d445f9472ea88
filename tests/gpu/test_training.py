"""Healthy training is silent, and a fault in it is the first finding."""

import importlib.util
import json
import re
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)

SCRIPT = Path(__file__).parent / "programs/training.py"
FAULT_KINDS = {
    "transformer_f32": "nan",
    "transformer_bf16": "div0",
    "language_model": "nan",
    "convolutional": "div0",
    "loss_scaler": "inf",
}


def marked_line(model):
    lines = enumerate(SCRIPT.read_text().splitlines(), 1)
    [number] = [number for number, line in lines if line.endswith(f"# fault: {model}")]
    return number


def steps_with_nan_loss(output):
    return [int(step) for step in re.findall(r"^step (\d+) loss nan$", output, re.MULTILINE)]


@pytest.mark.parametrize("model", FAULT_KINDS)
def test_healthy_training_is_silent(checked, model):
    run = checked(sys.executable, SCRIPT, model)
    assert not re.search("nan|inf", run.out), run.out
    assert [f for f in run.findings if f["severity"] != "note"] == [], run.text
    if model == "loss_scaler":
        skipped = json.loads(run.out.rpartition("steps:")[2])
        assert skipped[:3] == [0, 1, 2] and len(skipped) < 9, run.out


@pytest.mark.parametrize(("model", "kind"), FAULT_KINDS.items())
def test_fault_is_the_first_finding(checked, model, kind):
    run = checked(sys.executable, SCRIPT, model, "fault")
    assert steps_with_nan_loss(run.out)[0] == 10
    first = run.findings[0]
    assert (first["severity"], first["kind"]) == ("error", kind), run.text
    assert (Path(first["file"]).name, first["line"]) == (SCRIPT.name, marked_line(model)), run.text


@pytest.mark.parametrize("model", FAULT_KINDS)
def test_the_screen_is_silent_until_the_fault(checked, model):
    healthy = checked(sys.executable, SCRIPT, model, options=["--screen"])
    assert healthy.problems == [], healthy.text
    faulty = checked(sys.executable, SCRIPT, model, "fault", options=["--screen"])
    assert faulty.problems[0]["severity"] == "error", faulty.text
    assert "--launch-skip" in faulty.problems[0]["rerun"]
