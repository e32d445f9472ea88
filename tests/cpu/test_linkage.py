"""Constants and pointers to functions, with the CPU device in the place of a GPU."""

import pytest
from architectures import SAMPLED
from linkage_checks import BIRTHS, TOOLS, LinkageChecks, births, planted


class TestLinkage(LinkageChecks):
    @pytest.fixture
    def folder(self, built):
        return built

    @pytest.fixture
    def env(self, cpu_as_gpu):
        return cpu_as_gpu

    @pytest.mark.parametrize("tool", TOOLS)
    def test_blocks_that_wait_for_their_row(self, unchanged, tool):
        assert unchanged(tool, "row_barriers_clean", "50").out == "all met\n"


@pytest.mark.parametrize("scenario", ["reads", "addresses", "pointers"])
@pytest.mark.parametrize("sm", [sm for sm in SAMPLED if sm in ("75", "80", "120")])
def test_other_architectures(on_cpu, native, built, cpu_as_gpu, sm, scenario):
    expected = native(built / "linked-rdc", scenario, env={**cpu_as_gpu, "WARPSAN_ARCH": sm})
    run = on_cpu("linked-rdc", scenario, options=[f"--arch=sm_{sm}"])
    assert (run.status, run.out, run.coverage["unchecked"]) == (0, expected.stdout, []), run.text
    assert births(run) == planted("linked", BIRTHS[scenario]), run.text
