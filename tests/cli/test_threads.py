"""The agent under several threads. `make test-threads` runs these under ThreadSanitizer."""

from pathlib import Path

import pytest

KNOWN = Path(__file__).parent / "threads.supp"
LAUNCHES = 4 * 3 * 4  # threads, rounds, and launches in a round
SCENARIOS = [
    "one_module",
    "own_modules",
    "own_contexts",
    "attached",
    "primary",
    "green",
    "libraries",
]
MODES = [
    "fp --poison",
    "fp --sample=2",
    "fp --exit-on-first-error --suppressions={rules}",
    "fp --dump-on-error={rules}.dump",
    "fence --runs=1",
    "hang",
    "diverge",
]


@pytest.fixture
def threads(warpsan, command, programs, tmp_path):
    def call(mode, scenario):
        rules = tmp_path / "rules"
        rules.write_text("version = 1\n[all]\nkind = inf\n")
        program = command.parent.parent / "programs/mock-threads"
        words = [*mode.format(rules=rules).split(), program, programs / "fixtures/samples.cubin"]
        env = {"LD_LIBRARY_PATH": str(programs / "mock")}
        env["TSAN_OPTIONS"] = f"suppressions={KNOWN} atexit_sleep_ms=0"
        # The leak checker misreads the thread-local blocks of threads that outlive main().
        env["ASAN_OPTIONS"] = "intercept_tls_get_addr=0"
        run = warpsan(*words, scenario, env=env)
        assert run.status == 0 and "Sanitizer" not in run.text, run.text
        assert (run.coverage["launches"], run.coverage["unchecked"]) == (LAUNCHES, []), run.text
        return run

    return call


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_launch_is_checked_and_counted(threads, scenario):
    run = threads("fp", scenario)
    assert run.out.count("twin with") == LAUNCHES
    assert [(f["count"], f["count_exact"]) for f in run.findings] == [(LAUNCHES, True)], run.text


@pytest.mark.parametrize("scenario", ["one_module", "primary"])
@pytest.mark.parametrize("mode", MODES)
def test_other_modes(threads, mode, scenario):
    threads(mode, scenario)
