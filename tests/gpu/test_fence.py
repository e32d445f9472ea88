"""`warpsan fence` under real stress."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent.parent.parent / "examples/fence"
EXAMPLES = sorted(path.stem for path in SOURCES.glob("*.cu"))
HIDDEN_RACES = ["race_tile_reuse", "race_cluster_neighbour", "race_dependent_launch"]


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


def test_a_grid_that_needs_the_whole_gpu_makes_its_own_stress(warpsan, programs):
    right, wrong = (
        warpsan("fence", "--runs=1", programs / "cpu/shaken", scenario)
        for scenario in ("full_fenced", "full_unfenced")
    )
    assert (right.out, right.report["series"]["self_stressed_launches"]) == ("stale=0\n" * 2, 100)
    plain, stressed = map(int, re.findall(r"stale=(\d+)", wrong.out))
    assert stressed > 3 * plain, wrong.out


def checked_runs(warpsan, program, *options):
    return warpsan("fence", "--check=grep -q wrong=0", *options, program)


@pytest.mark.parametrize("name", HIDDEN_RACES)
def test_delays_make_a_race_fail(warpsan, programs, name):
    run = checked_runs(warpsan, programs / "cpu" / name, "--runs=150", "--exit-on-first-error")
    assert run.report["series"]["with_stress"]["check"] == 1, run.text


@pytest.mark.parametrize("name", HIDDEN_RACES)
def test_delays_leave_its_fix_right(warpsan, programs, name):
    run = checked_runs(warpsan, programs / "cpu" / f"{name}-fixed", "--runs=8")
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text


def test_delays_leave_pipelines_right(warpsan, native, programs):
    run = warpsan("fence", "--runs=1", programs / "cpu/hopper", "all")
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
    assert run.out == 2 * native(programs / "cpu/hopper", "all").stdout


def test_stress_ends_after_a_fault(warpsan, programs):
    run = warpsan("fence", "--runs=2", programs / "cpu/shaken", "faults")
    assert run.report["series"]["with_stress"]["status"] == 2
