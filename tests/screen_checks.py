"""`fp --screen` against `fp`, on either device. See scenario_checks.py for the fixture."""

import shlex
from collections import defaultdict

import pytest
from fate_checks import MARKS

SCREEN = ["--screen"]
# For large arguments, which only the exact check can tell from a fault.
OVERFLOW_AND_RECOVER = {"good_tanh_double"}


def flagged(findings):
    """The launches that the findings name, as their own or in a fate."""
    return {f["launch"] for f in findings} | {x["launch"] for f in findings for x in f["fates"]}


class ScreenChecks:
    @pytest.mark.parametrize("scenario", [name for name in MARKS if name != "subnormals"])
    def test_the_screen_agrees_with_fp(self, checked_here, run_here, scenario):
        exact = run_here("fates", scenario)
        screened = checked_here("fates", scenario, options=SCREEN)
        seen = {f["launch"] for f in exact.problems if not f["inferred"]}
        assert seen <= flagged(screened.problems), screened.text
        assert bool(screened.problems) == bool(exact.problems), screened.text
        if any(f["severity"] == "error" for f in exact.problems):
            assert any(f["severity"] == "error" for f in screened.problems), screened.text

    def test_the_screen_judges_math_functions(self, checked_here, run_here):
        kinds = defaultdict(set)
        for finding in checked_here("functions", options=SCREEN).findings:
            kinds[finding["kernel"]].add(finding["severity"])
        noisy = {name for name in kinds if name.startswith("good") and kinds[name] != {"note"}}
        assert noisy == OVERFLOW_AND_RECOVER
        assert {f["kernel"] for f in run_here("functions").problems} <= kinds.keys()

    @pytest.mark.parametrize("scenario", ["into_matrix", "fatal", "hidden", "from_host"])
    def test_its_command_finds_the_birth(self, run_here, native, command, scenario):
        birth = run_here("fates", scenario).problems[0]
        screened = run_here("fates", scenario, options=SCREEN).problems
        first = next(f for f in screened if f["kind"] == birth["kind"])
        name, *words = shlex.split(first["rerun"])
        told = native(command, *words).stderr
        assert name == "warpsan" and f"fates.cu:{birth['line']}, launch {birth['launch']}," in told
        candidates = [place["line"] for place in first["related"] if place["role"] == "candidate"]
        assert birth["line"] in candidates or birth["origin"] == "loaded"

    def test_the_screen_can_end_the_program(self, run_here):
        stopped = run_here("fates", "into_matrix", options=[*SCREEN, "--exit-on-first-error"])
        assert (stopped.status, stopped.out, len(stopped.problems)) == (1, "", 1)
