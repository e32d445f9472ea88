"""Headroom and its warning, on either device. See scenario_checks.py for the fixtures."""

import math

import pytest
from architectures import IN_FULL

needs_gauges = pytest.mark.skipif(
    not 80 <= int(IN_FULL) < 100, reason="Turing has no bf16, and Blackwell no gauges"
)


def cut(value):
    mantissa, exponent = math.frexp(value)
    return math.ldexp(math.floor(mantissa * 32) / 32, exponent)


def warnings_of(run):
    return [finding for finding in run.problems if finding["kind"] == "headroom"]


@needs_gauges
class HeadroomChecks:
    @pytest.mark.parametrize("seed", ["1", "2", "3", "4"])
    def test_the_largest_values_are_those_that_the_host_finds(self, checked_here, seed):
        run = checked_here("headroom", "measure", seed)
        stored = {name: cut(float(value)) for name, value in map(str.split, run.out.splitlines())}
        rows = run.report["headroom"]
        assert {row["name"]: row["largest"] for row in rows} == stored
        for row in rows:
            assert row["name"].startswith(row["format"])
            limit = 16 if row["format"] == "f16" else 128
            assert row["bits"] == pytest.approx(limit - math.log2(row["largest"]), abs=0.006)
        assert run.problems == []

    @pytest.mark.parametrize(
        "growth",
        [
            ("f16", "1", "1.057"),
            ("f16", "500", "1.025"),
            ("f16", "20", "1.01"),
            ("bf16", "1", "1.56"),
        ],
    )
    def test_growth_is_told_well_before_the_first_inf(self, run_here, growth):
        run = run_here("headroom", *growth, "1000")
        [warning] = warnings_of(run)
        assert (warning["severity"], warning["format"]) == ("warning", growth[0])
        assert warning["launch"] + 20 <= int(run.out)
        assert [finding["kind"] for finding in run.problems] == ["inf", "headroom"]
        assert warning["cause"]["finding"] == 0 and "led to" not in run.text
        assert f"an overflow came in launch {int(run.out)}\n" in run.text
        assert warning["file"].endswith("headroom.cu")
        if growth[0] == "f16":
            assert warning["launch"] + warning["launches_left"] == pytest.approx(
                int(run.out), rel=0.1
            )

    @pytest.mark.parametrize(
        "course",
        [
            ("30000", "1", "200"),
            ("500", "1", "200", "90"),
            ("0.001", "1.057", "200"),
            ("60000", "0.95", "200"),
        ],
        ids=["steady", "leap", "far", "falling"],
    )
    def test_what_does_not_near_the_limit_gets_no_warning(self, checked_here, course):
        assert checked_here("headroom", "f16", *course).problems == []

    def test_the_verdict_tells_of_growth(self, checked_here):
        run = checked_here("headroom", "f16", "1", "1.057", "170")
        assert "verdict: f16 values are growing toward their limit, in launch 137" in run.text
        [row] = run.report["headroom"]
        assert [launch for launch, _ in row["history"]] == list(range(1, 170, 17))

    @pytest.mark.parametrize("option", ["--headroom-period=0", "--screen"])
    def test_headroom_is_not_always_measured(self, checked_here, option):
        run = checked_here("headroom", "f16", "1", "1.057", "170", options=[option])
        assert (run.problems, run.report["headroom"]) == ([], [])

    def test_a_long_history_is_thinned_out(self, checked_here):
        run = checked_here("headroom", "f16", "1", "1.01", "300", options=["--headroom-period=1"])
        [row] = run.report["headroom"]
        times, bits = zip(*row["history"])
        assert 32 <= len(times) <= 64
        assert (times, bits) == (tuple(sorted(times)), tuple(sorted(bits, reverse=True)))
        assert bits[-1] == row["bits"]
