"""The stress and the rewriting of `fence` on a GPU, with the CPU device in the GPU's place."""

import pytest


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


def test_a_grid_that_needs_the_whole_gpu_gets_no_stress_and_is_not_clean(fence, built):
    run = fence("--error-exitcode=9", built / "shaken", "full")
    assert (run.status, run.findings) == (9, [])
    assert "NOTHING WAS STRESSED" in run.text


def test_fences_of_every_scope_leave_results_as_they_are(fence, built):
    """The check fails whatever the fences, so the search tries them all."""
    run = fence("--repair", "--check=false", built / "shaken", "small_scan")
    repair = run.report["series"]["repair"]
    assert (repair["outcome"], repair["runs"]) == ("failed", 4)
    assert repair["places"] >= 3 and "error 1" not in run.text


def test_stress_ends_after_a_fault(fence, built):
    assert fence(built / "shaken", "faults").report["series"]["with_stress"]["status"] == 1


@pytest.mark.parametrize("tool", ["fence --runs=1", "hang", "diverge", "port", "none"])
def test_no_tool_stalls_after_more_calls_than_the_journal_holds(warpsan, cpu_as_gpu, built, tool):
    words = ["sh", "-c", '"$0" flood </dev/null', built / "options"]
    run = warpsan(*tool.split(), *words, env=cpu_as_gpu, timeout=20)
    assert (run.status, run.coverage["checked"]) == (0, 1), run.text
