"""`warpsan diverge` and the divergence benchmark on the GPU."""

import json

import pytest
from diverge_checks import DivergeChecks, check_stack


class TestDiverge(DivergeChecks):
    crowd = 1

    @pytest.fixture
    def under(self, warpsan, programs):
        return lambda tool, name, *options: warpsan(tool, *options, programs / "branches", name)

    @pytest.fixture
    def device_name(self, warpsan):
        return warpsan("litmus", "--iterations=1", "MP").report["device_name"]


def test_tune_saves_the_cost_of_a_branch(warpsan, tmp_path):
    path = tmp_path / "profile.json"
    run = warpsan("tune", "--only=divergence", "--profile", path)
    assert run.status == 0, run.text
    check_stack(run.report["divergence"])
    fit = run.report["divergence"]["single"]["fit"]
    saved = json.loads(path.read_text())["devices"][run.report["device_name"]]["divergence"]
    assert saved.items() <= fit.items() and 1 < fit["branch_cycles"] < 100


@pytest.mark.parametrize("scenario", ["gemm", "factorisation"])
def test_libraries_give_the_same_results(warpsan, native, programs, scenario):
    if not (programs / "libraries").exists():
        pytest.skip("this toolkit has no libraries")
    run = warpsan("diverge", programs / "libraries", scenario)
    assert (run.status, run.out) == (0, native(programs / "libraries", scenario).stdout), run.text
    assert run.coverage["unchecked"] == [] and run.report["branches"]
