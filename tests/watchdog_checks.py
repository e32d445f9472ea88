"""The watchdog's verdicts, which both devices share. A subclass supplies `watched`, and in
`hopper` the way from its programs to those for sm_90a.
"""

import re
from pathlib import Path

import pytest
from architectures import IN_FULL
from case_checks import CUDA_CASES, ORDERING_CASES
from waiting import with_patience

SOURCE = Path(__file__).parent / "gpu/programs/stalls.cu"
HANG_CASES = [name for name, case in CUDA_CASES.items() if case.hangs]
ON_HOPPER = pytest.mark.skipif(IN_FULL != "90", reason="its program is built only for sm_90")


def only_finding(run, kind, severity, verdict):
    assert len(run.findings) == 1, run.text
    [finding] = run.findings
    found = (finding["kind"], finding["severity"], finding["verdict"])
    assert found == (kind, severity, verdict), run.text
    assert run.status != 0 and "finished" not in run.out
    return finding


class WatchdogChecks:
    @pytest.fixture
    def at(self, line):
        return lambda comment: line(SOURCE, comment)[1]

    @pytest.mark.parametrize("name", HANG_CASES)
    def test_case(self, watched, name):
        case = CUDA_CASES[name]
        finding = only_finding(watched(name, "20"), "hang", "error", "stuck")
        own, other = (int(re.search(r"line (\d+)", case.stated(k))[1]) for k in ("expect", "pairs"))
        assert case.line_of(finding) == own
        assert [case.line_of(place) for place in finding["related"]] == [other]
        fixed = watched(f"{name}-fixed", timeout=None)
        assert (fixed.status, fixed.out, fixed.findings) == (0, case.stated("fixed") + "\n", [])

    @ON_HOPPER
    def test_cause_of_bytes_that_never_come(self, watched):
        run = watched(f"{self.hopper}hang_expect_tx", "20")
        finding = only_finding(run, "hang", "error", "stuck")
        [announcer] = finding["related"]
        assert (finding["line"], announcer["line"], announcer["role"]) == (29, 24, "announces")
        assert announcer["text"].startswith("block (1,0,0) last announced 512 bytes")
        fields = ("parity", "arrivals", "missing_arrivals", "missing_bytes", "excess_bytes")
        assert [finding[field] for field in fields] == [0, 1, 0, 224, 0], run.text
        assert finding["operation"].startswith("128 threads spin on the mbarrier at shared 0x600")

    @ON_HOPPER
    def test_cause_of_an_arrival_that_never_comes(self, watched):
        run = watched(f"{self.hopper}hopper", "pipeline", "lost_arrival")
        finding = only_finding(run, "hang", "error", "stuck")
        [consumers] = finding["related"]
        assert re.match("3 threads .* parity 0 lacks 1 of 65 arrivals", finding["operation"])
        assert re.match("192 threads .* parity 1 lacks 1 of 1 arrivals", consumers["text"])

    @ON_HOPPER
    def test_cause_in_a_late_round_of_a_pipeline(self, watched, at):
        finding = only_finding(watched("stalls", "last_tile"), "hang", "error", "stuck")
        assert (finding["line"], finding["parity"], finding["missing_bytes"]) == (
            at("tiles spins"),
            1,
            48,
        )
        announcer, waiting = finding["related"]
        assert (announcer["line"], waiting["line"]) == (at("tiles announces"), at("tiles waits"))
        assert "last announced 176 bytes" in announcer["text"]
        assert waiting["text"].startswith("96 threads wait at this barrier, or at one that follows")

    @ON_HOPPER
    def test_cause_of_blocks_that_never_start(self, watched):
        run = watched(f"{self.hopper}hang_grid_not_resident", "20")
        finding = only_finding(run, "hang", "error", "stuck")
        assert (finding["line"], finding["limited_by"]) == (17, "registers"), run.text
        assert finding["blocks"] == 2 * finding["unstarted_blocks"] > 0
        assert "holds only 4, because each of a block's 256 threads takes 64 registers" in run.text

    @ON_HOPPER
    @pytest.mark.parametrize("name", [name for name, c in ORDERING_CASES.items() if c.hangs])
    def test_cause_removed(self, watched, name):
        run = watched(f"{self.hopper}{name}-fixed", "100", timeout=None)
        output = ORDERING_CASES[name].stated("fixed") + "\n"
        assert (run.status, run.out, run.findings) == (0, output, []), run.text
        assert run.coverage["checked"] == 1 and run.report["incomplete_reasons"] == []

    def test_a_program_that_gives_up_first_is_described(self, watched):
        run = with_patience(
            lambda factor: watched("hang_role_barrier", str(2 * factor), timeout=None)
        )
        only_finding(run, "hang", "error", "stuck")
        assert (run.status, run.out) == (3, "hung\n")

    @pytest.mark.parametrize(
        ("scenario", "launch", "replay"), [("unset_flag", 2, None), ("in_graph", 6, 3)]
    )
    def test_the_stuck_launch_and_its_threads(self, watched, at, scenario, launch, replay):
        finding = only_finding(watched("stalls", scenario), "hang", "error", "stuck")
        assert (finding["launch"], finding["replay"]) == (launch, replay)
        assert (finding["line"], finding["role"]) == (at("await spins"), "spins")
        assert (finding["block"], finding["thread"]) == ([2, 0, 0], [0, 0, 0])
        assert finding["operation"].startswith("1 thread spins on the value at 0x")
        assert sum(int(place["text"].split()[0]) for place in finding["related"]) == 63
        assert at("await waits") in [place["line"] for place in finding["related"]]
        assert finding["host_stack"][0]["function"].startswith((scenario, "main", "run_scenario"))

    def test_a_loop_that_nothing_ends(self, watched, at):
        finding = only_finding(watched("stalls", "endless"), "hang", "error", "stuck")
        assert finding["line"] == at("hoisted spins")
        assert finding["operation"].startswith("32 threads spin in a loop that nothing can end")

    def test_barriers_that_never_fill(self, watched, at):
        finding = only_finding(watched("stalls", "named_barriers"), "hang", "error", "stuck")
        [other] = finding["related"]
        assert (finding["line"], finding["operation"][:15]) == (
            at("crossed second"),
            "64 threads wait",
        )
        assert (other["line"], other["text"][:15]) == (at("crossed first"), "32 threads wait")

    def test_a_slow_kernel_is_no_hang(self, watched, at):
        finding = only_finding(watched("stalls", "slow"), "launch", "warning", "slow")
        assert (finding["line"], finding["role"]) == (at("linger runs"), "runs")

    @pytest.mark.parametrize(("scenario", "comment"), [("relayed", "relay"), ("voted", "vote")])
    def test_a_block_that_spins_through_one_thread(self, watched, at, scenario, comment):
        finding = only_finding(watched("stalls", scenario), "hang", "error", "stuck")
        assert (finding["line"], finding["role"]) == (at(f"{comment} spins"), "spins")

    @pytest.mark.parametrize("scenario", ["contended", "tickets"])
    def test_work_through_atomics_is_no_hang(self, watched, scenario):
        only_finding(watched("stalls", scenario), "launch", "warning", "slow")

    def test_a_collective_waits_for_another_rank(self, watched):
        only_finding(watched("stalls", "collective"), "hang", "warning", "other-rank")

    def test_a_kernel_that_was_left_out_is_named(self, watched):
        run = watched("stalls", "unset_flag", options=["--launch-count=1"])
        assert only_finding(run, "launch", "warning", "unseen")["launch"] == 2

    def test_a_sleeping_host_has_stalled(self, watched):
        only_finding(watched("stalls", "host_sleeps"), "launch", "warning", "host")

    @pytest.mark.parametrize(
        ("scenario", "timeout"), [("host_computes", 1), ("long_queue", 1), ("released_late", 10)]
    )
    def test_a_healthy_program_runs_to_its_end(self, watched, scenario, timeout):
        run = watched("stalls", scenario, timeout=timeout)
        assert (run.status, run.out, run.findings) == (0, "finished\n", []), run.text
        assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == []
