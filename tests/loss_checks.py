"""Underflow and saturation, on either device. See scenario_checks.py for the fixture."""

import pytest
from architectures import IN_FULL
from case_checks import LOSS_CASES

needs_fp8 = pytest.mark.skipif(int(IN_FULL) < 89, reason="fp8 conversions came with sm_89")


class LossChecks:
    @pytest.mark.parametrize("seed", ["1", "2", "3"])
    @needs_fp8
    def test_losses_are_those_that_the_host_counts(self, checked_here, seed):
        run = checked_here("losses", seed, options=["--kinds=nan,underflow,saturation"])
        found = [
            [f["kernel"], f["kind"], f["count"], round(f["share"] * f["elements"]), f["elements"]]
            for f in run.problems
        ]
        assert sorted(" ".join(map(str, row)) for row in found) == sorted(run.out.splitlines())
        assert {(f["severity"], f["count_exact"]) for f in run.problems} == {("warning", True)}

    @needs_fp8
    def test_losses_need_asking_for(self, checked_here):
        assert checked_here("losses", "1").problems == []
        only = checked_here("losses", "1", options=["--kinds=saturation"])
        assert {finding["kind"] for finding in only.problems} == {"saturation"}

    @pytest.mark.parametrize("name", LOSS_CASES)
    @needs_fp8
    def test_loss_case(self, checked_here, name):
        case = LOSS_CASES[name]
        run = checked_here(name, options=case.options)
        case.check(run)
        [finding] = run.problems
        assert (finding["operation"], finding["share"]) == ("(e4m3)1536 gave 448", 0.25)
        case.check(checked_here(f"{name}-fixed", options=case.options), fixed=True)
