import pytest
from directive_checks import DirectiveChecks
from port_checks import PortChecks


class TestPort(PortChecks, DirectiveChecks):
    @pytest.fixture
    def device(self):
        return ["--device=gpu"]

    def test_costs_stay_within_the_kernels_time(self, port):
        for finding in port("loops", "2000").findings:
            assert 0 < 1e9 * finding["estimated_seconds"] <= finding["kernel_nanoseconds"] + 1
