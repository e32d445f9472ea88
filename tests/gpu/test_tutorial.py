"""The commands of docs/tutorial.md, in order. tests/packages covers its `pip install`."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from tutorial_checks import EXAMPLE, faulty_line, steps


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="torch is not installed")
def test_the_tutorial(command, native, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLE.parent)
    monkeypatch.chdir(tmp_path)
    installed = {"warpsan": command, "python": sys.executable}
    trainings = []
    for step in steps():
        done = native(*(installed.get(word, word) for word in step.words))
        said = f"{step.words}\n{done.stdout}{done.stderr}"
        assert done.returncode == step.status, said
        if "python" in step.words:
            trainings.append(done.stdout)

    assert ["step 11 loss nan" in out for out in trainings] == [True, True, False], trainings
    assert "step 12 loss" in trainings[-1] and "nan" not in trainings[-1]
    findings = json.loads(Path("report.json").read_text())["findings"]
    errors = [
        (finding["kind"], Path(finding["file"] or "").name, finding["line"], finding["step"])
        for finding in findings
        if finding["severity"] == "error"
    ]
    assert errors[:2] == [(kind, "train.py", faulty_line(), 11) for kind in ("div0", "nan")]
    assert Path("report.html").stat().st_size > 0
