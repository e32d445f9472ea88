"""The GPU's watchdog, on the CPU device."""

import pytest
from watchdog_checks import WatchdogChecks


class TestWatchdog(WatchdogChecks):
    hopper = ""

    @pytest.fixture
    def watched(self, on_cpu):
        def call(*words, timeout=0.6, options=()):
            limit = [f"--timeout={timeout}"] if timeout else []
            return on_cpu(*words, tool="hang", options=["--watchdog", *limit, *options])

        return call


@pytest.mark.parametrize("program", [("algorithms", "thrust_sort"), ("causal_softmax",)])
def test_notes_change_no_result(on_cpu, program):
    run = on_cpu(*program, tool="hang", options=["--watchdog"])
    assert (run.status, run.out, run.findings) == (0, on_cpu(*program, tool="none").out, [])
    assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == []
