"""Headroom by module and step, in PyTorch."""

import importlib.util
import sys

import pytest
from conftest import ROOT

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)


def test_growing_activations_are_told_20_steps_before_the_first_inf(warpsan):
    run = warpsan("fp", sys.executable, ROOT / "examples/growth.py")
    [warning] = [finding for finding in run.findings if finding["kind"] == "headroom"]
    failed = min(finding["step"] for finding in run.findings if finding["severity"] == "error")
    assert (warning["module"], warning["format"], warning["line"]) == ("3", "f16", 19)
    assert 200 <= failed and warning["step"] + 20 <= failed
    assert warning["steps_left"] == pytest.approx(failed - warning["step"], rel=0.5)
    rows = {row["name"]: row for row in run.report["headroom"] if row["pass"] == "forward"}
    assert rows["3"]["bits"] < rows["2"]["bits"] < rows["1"]["bits"] < rows["0"]["bits"]
    assert rows["3"]["unit"] == "step" and len(rows["3"]["history"]) >= 200 // 17
    assert run.coverage["unchecked"] == []
