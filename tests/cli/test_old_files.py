"""Files exactly as commit a574f90 wrote them. Each .txt holds what that run printed."""

import json
from pathlib import Path

import pytest
from format_checks import Page, read_sarif
from verdicts import below_verdict, verdict_of

OLD = Path(__file__).parent.parent / "fixtures/a574f90"
RUNS = ["fp", "fence", "repair", "hang", "diverge", "port", "none"]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.fixture
def report(command, native, tmp_path):
    def call(*words):
        run = native(command, "report", "--json", tmp_path / "again.json", *words)
        assert run.returncode == 0, run.stderr
        return run.stdout, json.loads((tmp_path / "again.json").read_text())

    return call


@pytest.mark.parametrize("name", [*RUNS, "inspect", "litmus", "tune"])
def test_a_report_opens_whole(report, tmp_path, name):
    path, page, log = OLD / f"{name}.json", tmp_path / "page.html", tmp_path / "log.sarif"
    old = json.loads(path.read_text())
    text, document = report("--html", page, "--sarif", log, path)
    assert holds(document, old)
    assert old["tool"] in Page(page).text
    assert len(read_sarif(log)["results"]) == len(old.get("findings", []))
    if name in RUNS:
        assert bool(verdict_of(text)) == bool(old["findings"])
        assert below_verdict(text) == path.with_suffix(".txt").read_text()


@pytest.mark.parametrize("name", RUNS)
def test_a_report_merges_with_a_copy(report, tmp_path, name):
    path, copy = OLD / f"{name}.json", tmp_path / "copy.json"
    copy.write_bytes(path.read_bytes())
    old, (_, merged) = json.loads(path.read_text()), report(path, copy)
    assert [f["count"] for f in merged["findings"]] == [2 * f["count"] for f in old["findings"]]
    assert merged["coverage"]["launches"] == 2 * old["coverage"]["launches"]
    for section, count in (("branches", "executions"), ("histograms", "nonfinite")):
        doubled = [2 * item[count] for item in old.get(section, [])]
        assert [item[count] for item in merged.get(section, [])] == doubled
    assert {s["instruction"] for s in merged["flow"]} == {s["instruction"] for s in old["flow"]}


def test_every_suppression_matches(report):
    _, document = report("--suppressions", OLD / "fp.supp", OLD / "fp.json")
    assert (document["findings"], document["suppressed"], document["remarks"]) == ([], 3, [])


def test_the_profile_gives_its_cost(warpsan, programs, cpu_as_gpu):
    program = programs / "cpu/branches"
    if not program.exists():
        pytest.skip("a sanitized build has no CUDA programs for the CPU device")
    shipped = warpsan("diverge", program, "sides", env=cpu_as_gpu)
    tuned = warpsan("diverge", "--profile", OLD / "profile", program, "sides", env=cpu_as_gpu)
    assert "a split is taken to cost" in shipped.text
    assert tuned.findings and "a split is taken to cost" not in tuned.text


def test_the_dump_opens_whole():
    numpy = pytest.importorskip("numpy")
    index = json.loads((OLD / "dump/index.json").read_text())
    [buffer] = index["buffers"]
    names = ["parameters.npy", buffer["before"], buffer["after"]]
    assert {path.name for path in (OLD / "dump").iterdir()} == {"index.json", *names}
    parameters, before, after = (numpy.load(OLD / "dump" / name) for name in names)
    scale = index["parameters"][1]
    assert parameters[scale["offset"] :][: scale["size"]].view("f4").tolist() == [2]
    assert (len(before), len(after)) == (buffer["size"], buffer["size"])
    assert before.view("f4")[2] == pytest.approx(3e38) and numpy.isnan(after.view("f4")[2])
