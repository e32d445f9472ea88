"""Pages of what only a GPU gives: a framework's kernels, and tune's measurements."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from format_checks import Page

CASE = Path(__file__).parent.parent / "cases/python/torch_half_rmsnorm.py"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
def test_a_pytorch_finding_has_its_python_line_and_its_sass(warpsan, tmp_path):
    page, log = tmp_path / "page.html", tmp_path / "log.sarif"
    run = warpsan("fp", "--html", page, "--sarif", log, sys.executable, CASE)
    finding, shown = run.problems[0], Page(page)
    assert f"{finding['offset']:04x} " in finding["sass"] and finding["sass"].count("\n") > 3
    assert finding["instruction"] in finding["sass"]
    assert "squares = x * x" in shown.text and "killed by rsqrt" in shown.text
    result = json.loads(log.read_text())["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"].endswith(CASE.name)
    assert place["region"]["startLine"] == 11


def test_tune_s_page_has_every_curve(warpsan, tmp_path):
    page = tmp_path / "page.html"
    run = warpsan("tune", "--seconds=3", "--profile", tmp_path / "profile.json", "--html", page)
    assert run.status == 0, run.text
    shown = Page(page)
    assert shown.tags.count("figure") == 8 and run.report["device_name"] in shown.text
