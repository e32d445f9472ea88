import pytest
from directive_checks import DirectiveChecks
from port_checks import PortChecks


class TestPort(PortChecks, DirectiveChecks):
    @pytest.fixture
    def device(self):
        return ["--device=cpu", "--strict"]
