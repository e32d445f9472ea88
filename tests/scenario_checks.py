"""What fp must find in the scenario programs, on either device.

A subclass gives two fixtures that run a program of that name under fp: `run_here`, and
`checked_here`, which asserts that nothing changed and nothing was left out.
"""

import signal
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent / "gpu/programs"


def marked(program, name):
    path = SOURCES / f"{program}.cu"
    lines = path.read_text().splitlines()
    return path.name, 1 + [line.endswith(f"// birth {name}") for line in lines].index(True)


def summary(finding):
    return Path(finding["file"]).name, finding["line"], finding["kind"], finding["count"]


class ScenarioChecks:
    def test_a_birth_is_told_in_full_and_not_where_it_is_passed_on(self, checked_here):
        run = checked_here("kernels", "planted")
        [finding] = run.problems
        assert summary(finding) == (*marked("kernels", "planted"), "inf", 1)
        assert finding["kernel"] == "overflow_then_spread(float*, float)"
        assert (finding["launch"], finding["block"], finding["thread"]) == (
            2,
            [2, 0, 0],
            [77, 0, 0],
        )
        assert sorted(finding["operands"]) == ["2", "3e+38"]
        assert finding["instruction"].startswith("FMUL ")
        assert finding["count_exact"]
        assert "float scaled = x[i] * factor;" in run.text
        assert run.text.endswith("ERROR SUMMARY: 1 errors, 0 warnings\n")

    @pytest.mark.parametrize(
        ("scenario", "kind", "kernels"),
        [
            ("shuffle", "nan", 1),
            ("limit", "inf", 2),
            ("cooperative", "div0", 1),
            ("variables", "div0", 1),
            ("parameters", "inf", 2),
            ("calls", "inf", 1),
            ("doubles", "nan", 1),
        ],
    )
    def test_kernel(self, checked_here, scenario, kind, kernels):
        run = checked_here("kernels", scenario)
        assert [summary(f) for f in run.problems] == [
            (*marked("kernels", scenario), kind, 1)
        ] * kernels
        if scenario == "limit":
            assert "registers 64 255" in run.out

    def test_constants_from_math_functions_are_births(self, checked_here):
        findings = checked_here("kernels", "functions").problems
        assert {(f["kind"], f["format"], f["operation"], f["launch"]) for f in findings} == {
            ("inf", "f64", "exp(1000)", 2),
            ("nan", "f64", "a NaN from a math function or a constant", 2),
            ("nan", "f32", "a NaN from a math function or a constant", 2),
            ("div0", "f32", "log(0)", 2),
        }

    @pytest.mark.parametrize(
        ("scenario", "mark", "launch", "replay", "count"),
        [
            ("streams", "streams", 3, None, 1),
            ("capture", "scale", 6, 3, 32),
            ("beside_capture", "scale", 1, None, 1),
            ("graph_update", "scale", 3, 2, 1),
            ("node_update", "scale", 2, 2, 1),
            ("child_graph", "scale", 2, 1, 1),
            ("graph_constants", "constant", 2, 2, 1),
            ("reset", "scale", 1, None, 3),
            ("children", "scale", 1, None, 3),
            ("unsynchronised", "streams", 1, None, 1),
            ("bad_launch", "scale", 1, None, 1),
        ],
    )
    @pytest.mark.parametrize("build", ["launches", "launches-per-thread"])
    def test_launch(self, checked_here, build, scenario, mark, launch, replay, count):
        [finding] = checked_here(build, scenario).problems
        assert summary(finding) == (*marked("launches", mark), "inf", count)
        assert (finding["launch"], finding["replay"], finding["count_exact"]) == (
            launch,
            replay,
            True,
        )

    def test_updated_graphs_keep_their_arguments(self, checked_here):
        run = checked_here("launches", "many_updates")
        assert (run.problems, run.coverage["launches"]) == ([], 30)

    def test_a_disabled_node_is_no_launch(self, checked_here):
        run = checked_here("launches", "disabled_node")
        assert ([f["replay"] for f in run.problems], run.coverage["launches"]) == ([3], 4)

    def test_a_graph_that_sets_constants_is_checked(self, checked_here):
        assert checked_here("launches", "graph_sets_constants").problems == []

    def test_threads(self, checked_here):
        run = checked_here("launches", "threads")
        assert [summary(f) for f in run.problems] == [(*marked("launches", "scale"), "inf", 8)]
        assert run.coverage["launches"] == 800

    def test_a_kernel_that_waits_for_a_first_launch_gets_it(self, checked_here):
        assert checked_here("launches", "waiting").problems == []

    @pytest.mark.parametrize(
        ("scenario", "status"),
        [("aborts", -signal.SIGABRT), ("killed", -signal.SIGKILL), ("faults", 3)],
    )
    def test_a_bad_end_keeps_its_status_and_its_report(self, checked_here, scenario, status):
        run = checked_here("launches", scenario, status=status)
        births = [f for f in run.problems if f["kind"] != "fault"]
        assert [summary(f) for f in births] == [(*marked("launches", "scale"), "inf", 1)]
        sees_fault = scenario == "faults" and run.report["device"] == "cpu"
        assert len(run.problems) == 1 + sees_fault
        assert "at least 1 time" in run.text
