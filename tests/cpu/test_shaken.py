"""The stress and the rewriting of `fence` on a GPU, with the CPU device in the GPU's place."""

import pytest
from architectures import IN_FULL


@pytest.fixture
def fence(warpsan, cpu_as_gpu):
    def call(*words):
        run = warpsan("fence", "--runs=1", "--seed=1", *words, env=cpu_as_gpu, timeout=120)
        assert run.report["device"] == "gpu" and run.coverage["unchecked"] == [], run.text
        return run

    return call


@pytest.mark.parametrize(
    ("scenario", "options", "blocks_move"),
    [
        ("shapes", [], True),
        ("graph", [], True),
        ("shapes", ["--keep-ids", "--stress=random"], False),
        ("in_order", ["--stress=cache"], False),
        ("small_scan", [], False),
    ],
)
def test_correct_programs_stay_correct(fence, built, scenario, options, blocks_move):
    run = fence(*options, built / "shaken", scenario)
    assert (run.status, run.findings) == (0, []), run.text
    homes = run.out.splitlines()
    assert (homes[: len(homes) // 2] != homes[len(homes) // 2 :]) == blocks_move


def test_a_grid_that_needs_the_whole_gpu_makes_its_own_stress(fence, built):
    run = fence("--error-exitcode=9", built / "shaken", "full")
    series = run.report["series"]
    assert (run.status, series["self_stressed_launches"], series["stressed_launches"]) == (0, 1, 1)
    assert "their own warps made it" in run.text


def test_without_delays_such_a_grid_gets_no_stress_and_is_not_clean(fence, built):
    run = fence("--error-exitcode=9", "--delay=none", built / "shaken", "full")
    assert (run.status, run.findings, run.report["series"]["delayed"]) == (9, [], "none")
    assert "NOTHING WAS STRESSED" in run.text


@pytest.mark.skipif(IN_FULL != "90", reason="only sm_90 has these instructions")
@pytest.mark.parametrize("scenario", ["pipeline", "tensors", "products", "clusters", "registers"])
def test_delays_leave_pipelines_right(fence, built, scenario):
    run = fence("--stress=none", built / "hopper", scenario)
    lines = run.out.splitlines()
    assert (run.status, lines[: len(lines) // 2]) == (0, lines[len(lines) // 2 :]), run.text
    assert "wrong=0" in run.out and "delays for warps and copies" in run.text


def test_fences_of_every_scope_leave_results_as_they_are(fence, built):
    """The check fails whatever the fences, so the search tries them all."""
    run = fence("--repair", "--check=false", built / "shaken", "small_scan")
    repair = run.report["series"]["repair"]
    assert (repair["outcome"], repair["runs"]) == ("failed", 4)
    assert repair["places"] >= 3 and "error 1" not in run.text


def test_stress_ends_after_a_fault(fence, built):
    assert fence(built / "shaken", "faults").report["series"]["with_stress"]["status"] == 1


@pytest.mark.parametrize("tool", ["fence --runs=1", "race", "hang", "diverge", "port", "none"])
def test_no_tool_stalls_after_more_calls_than_the_journal_holds(warpsan, cpu_as_gpu, built, tool):
    words = ["sh", "-c", '"$0" flood </dev/null', built / "options"]
    run = warpsan(*tool.split(), *words, env=cpu_as_gpu, timeout=20)
    assert (run.status, run.coverage["checked"]) == (0, 1), run.text
