"""The watchdog, with what only a GPU and its driver have."""

import importlib.util
import sys

import pytest
from watchdog_checks import SOURCE, WatchdogChecks, only_finding


class TestWatchdog(WatchdogChecks):
    hopper = "cpu/"

    @pytest.fixture
    def watched(self, warpsan, programs):
        def call(name, *words, timeout=1, options=()):
            limit = [f"--timeout={timeout}"] if timeout else []
            return warpsan("hang", *limit, *options, programs / name, *words, timeout=60)

        return call

    @pytest.mark.parametrize("scenario", ["while_freeing", "with_full_queue"])
    def test_a_driver_that_does_not_answer(self, watched, scenario):
        assert only_finding(watched("stalls", scenario), "hang", "error", "stuck")["launch"] == 2

    def test_exported_memory_waits_for_another_rank(self, watched):
        only_finding(watched("stalls", "shared_with_peer"), "hang", "warning", "other-rank")

    def test_the_next_program_can_use_the_gpu(self, watched, native, programs):
        only_finding(watched("stalls", "named_barriers"), "hang", "error", "stuck")
        assert native(programs / "hang_role_barrier-fixed").stdout == "result=63\n"


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="triton is not installed")
def test_a_hang_in_triton(warpsan, line):
    script = SOURCE.with_name("triton_hang.py")
    run = warpsan("hang", "--timeout=3", sys.executable, script)
    finding = only_finding(run, "hang", "error", "stuck")
    assert [finding["file"], finding["line"]] == line(script, "spins")
    assert line(script, "launches") in [[f["file"], f["line"]] for f in finding["host_stack"]]
