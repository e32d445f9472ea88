"""The GPU's method of `race`, with the CPU device in the GPU's place."""

import pytest
from race_checks import RaceChecks, assert_silent

TRACES = ["--device=cpu", "--strict", "--traces"]


class TestTraces(RaceChecks):
    @pytest.fixture
    def device(self, built):
        return TRACES


def test_a_driver_that_is_not_known_as_the_cpu_device_gets_probes(warpsan, built, cpu_as_gpu):
    run = warpsan("race", built / "unordered", "late_wait", env=cpu_as_gpu)
    assert [finding["missing"] for finding in run.findings] == ["wait"], run.text


def test_a_whole_trace_is_not_called_sampled(warpsan, built):
    run = warpsan("race", *TRACES, built / "unordered", "late_wait", "fixed")
    [share] = run.report["traced"]
    assert (share["blocks"], share["whole_blocks"]) == (1, 1) and "sampled" not in run.text


def test_launches_thin_out_unless_all_are_asked_for(warpsan, built, tmp_path):
    words = ["--trace-size=1", built / "unordered", "last_block", "fixed"]
    run = warpsan("race", *TRACES, f"--html={tmp_path / 'page'}", *words)
    [share] = run.report["traced"]
    assert (share["launches"], share["traced_launches"], share["blocks"]) == (7, 3, 7000)
    assert run.coverage["skipped_launches"] == 4
    for text in (run.text, (tmp_path / "page").read_text()):
        assert "traced 3 of 7 launches" in text

    run = warpsan("race", *TRACES, "--every-launch", *words)
    assert_silent(run)
    assert run.report["traced"][0]["begun_blocks"] == 7 * 16


def test_the_shares_of_processes_add_up(warpsan, built):
    twice = ["sh", "-c", '"$0" late_wait fixed && "$0" late_wait fixed', built / "unordered"]
    [share] = warpsan("race", *TRACES, *twice).report["traced"]
    assert (share["launches"], share["whole_blocks"]) == (2, 2)


@pytest.mark.parametrize("option", ["--every-launch", "--trace-size=4"])
def test_options_of_traces_are_refused_where_there_are_none(warpsan, option):
    run = warpsan("race", "--device=cpu", option, "true")
    assert run.status == 2 and "needs --traces" in run.text, run.text


@pytest.mark.parametrize(
    ("library", "scenario", "advice"),
    [
        ("triton", "last_block", "tl.debug_barrier()"),
        ("numba", "last_block", "cuda.syncwarp()"),
        ("other", "last_block", "__syncwarp()"),
        ("torch", "threads", "wait_stream()"),
    ],
)
def test_advice_is_in_the_dialect_of_the_caller(
    warpsan, built, tmp_path, library, scenario, advice
):
    caller = tmp_path / library / "launcher"
    caller.parent.mkdir()
    caller.write_bytes((built / "unordered").read_bytes())
    caller.chmod(0o755)
    [finding] = warpsan("race", *TRACES, "--trace-size=1", caller, scenario).findings
    assert advice in finding["advice"]
