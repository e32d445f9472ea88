"""`warpsan fence` under real stress."""

from pathlib import Path

import pytest

SOURCES = Path(__file__).parent.parent.parent / "examples/fence"
EXAMPLES = sorted(path.stem for path in SOURCES.glob("*.cu"))


@pytest.fixture
def examples(programs):
    return programs.parent / "fence"


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_broken_example_fails_under_stress(warpsan, examples, name):
    run = warpsan("fence", "--exit-on-first-error", examples / name, timeout=60)
    assert run.report["series"]["with_stress"]["status"] == 1, run.text
    assert (run.status, [finding["kind"] for finding in run.findings]) == (1, ["race"])


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_fixed_example_never_fails(warpsan, examples, name):
    run = warpsan("fence", "--runs=1", "--error-exitcode=9", examples / f"{name}-fixed", "2000")
    series = run.report["series"]
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
    assert series["stressed_launches"] > 0.9 * series["launches"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_repair_needs_few_fences(warpsan, examples, name):
    run = warpsan("fence", "--runs=4", "--repair", examples / name, "500")
    repair = run.report["series"]["repair"]
    assert repair["outcome"] == "found" and 1 <= len(run.findings) <= 4, run.text
    assert {Path(finding["file"]).stem for finding in run.findings} == {name}
    assert repair["costs"]["all"]["kernel_seconds"] > repair["costs"]["none"]["kernel_seconds"]


@pytest.mark.parametrize("scenario", ["shapes", "graph", "in_order", "clusters", "large_scan"])
def test_correct_programs_stay_correct(warpsan, programs, scenario):
    run = warpsan("fence", "--runs=1", "--error-exitcode=9", programs / "cpu/shaken", scenario)
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text


def test_a_grid_that_needs_the_whole_gpu_gets_no_stress(warpsan, programs):
    run = warpsan("fence", "--runs=1", programs / "cpu/shaken", "full")
    assert run.status == 0 and "NOTHING WAS STRESSED" in run.text


def test_stress_ends_after_a_fault(warpsan, programs):
    run = warpsan("fence", "--runs=2", programs / "cpu/shaken", "faults")
    assert run.report["series"]["with_stress"]["status"] == 2
