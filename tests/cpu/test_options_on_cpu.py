import pytest
from option_checks import OptionChecks


class TestOptions(OptionChecks):
    @pytest.fixture
    def device(self, built):
        return ["--device=cpu", "--strict"], built
