"""Constants, pointers to functions, launches from the device, and kernels that need their place."""

import pytest
from case_checks import LINKED_CASES
from linkage_checks import TOOLS, LinkageChecks, births, planted


class TestLinkage(LinkageChecks):
    @pytest.fixture
    def folder(self, programs):
        return programs

    @pytest.fixture
    def env(self):
        return {}

    @pytest.mark.parametrize(
        ("scenario", "expected"),
        [
            ("kernels", [("child", "div0", 1)]),
            ("graph", [("amplify", "inf", 1)]),
            ("green_context", []),
        ],
    )
    def test_from_device(self, unchanged, scenario, expected):
        run = unchanged("fp", "from-device", scenario)
        assert births(run) == planted("from_device", expected), run.text

    @pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool != "fp"])
    def test_children_under_other_tools(self, unchanged, tool):
        unchanged(tool, "from-device", "kernels")

    @pytest.mark.parametrize("tool", TOOLS)
    @pytest.mark.parametrize("name", ["resized_registers", "row_barriers_clean"])
    def test_case_that_needs_its_resources(self, natively, unchanged, name, tool):
        assert natively(name).stdout == LINKED_CASES[name].stated("output") + "\n"
        assert "error" not in [f["severity"] for f in unchanged(tool, name).findings]
