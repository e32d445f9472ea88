"""The scenarios that both devices share, with the answers that a GPU gives."""

import pytest
from fate_checks import FateChecks
from headroom_checks import HeadroomChecks
from loss_checks import LossChecks
from scenario_checks import ScenarioChecks
from screen_checks import ScreenChecks


class TestScenarios(ScenarioChecks, FateChecks, HeadroomChecks, LossChecks, ScreenChecks):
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
