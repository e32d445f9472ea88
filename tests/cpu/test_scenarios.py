"""The scenarios that both devices share, with the answers that a GPU gives."""

import math

import pytest
from fate_checks import FateChecks
from headroom_checks import HeadroomChecks, needs_gauges
from leniency_checks import LeniencyChecks
from loss_checks import LossChecks
from scenario_checks import ScenarioChecks
from screen_checks import ScreenChecks


class TestScenarios(
    ScenarioChecks, FateChecks, HeadroomChecks, LeniencyChecks, LossChecks, ScreenChecks
):
    @pytest.fixture
    def checked_here(self, checked_on_cpu):
        return checked_on_cpu

    @pytest.fixture
    def run_here(self, on_cpu):
        return on_cpu


def test_selftest(warpsan, built):
    run = warpsan("selftest", "--device", "cpu")
    assert run.status == 0, run.text
    assert run.text.endswith(" passed, 0 failed\n")


@needs_gauges
def test_a_forecast_does_not_depend_on_which_warp_is_first(on_cpu):
    forecasts = set()
    for seed in range(1, 7):
        run = on_cpu("headroom", "f16", "1", "1.057", "170", options=[f"--seed={seed}"])
        [warning] = run.problems
        forecasts.add(warning["launch"] + warning["launches_left"])
    [forecast] = forecasts
    assert forecast == pytest.approx(math.log(65520, 1.057), abs=3)
