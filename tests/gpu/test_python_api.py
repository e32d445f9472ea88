"""`import warpsan` and `pytest --warpsan` with PyTorch and NVIDIA's driver."""

import importlib.util
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT
from python_checks import Project, stage_package

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("torch") is None, reason="torch is not installed"
)

PROGRAM = ROOT / "tests/gpu/programs/python_api.py"
# The exception of each block, and a kind that is among its findings.
EXPECTED = {
    **dict.fromkeys(["train", "healthy", "ignored backward", "capture", "ignored replay"]),
    **dict.fromkeys(["root", "root again", "backward", "replay"], ("Error", "nan")),
    "product": ("Error", "inf"),
    "too late": ("StartError", None),
}


def test_every_way_to_start_sees_the_same(command, tmp_path):
    site = stage_package(command, tmp_path)

    def run(way):
        (tmp_path / way).mkdir()
        before = [command, "fp", "--json=report.json"] if way == "launcher" else []
        return Project(tmp_path / way, [site]).run(
            "-X", "faulthandler", PROGRAM, way, before=before
        )

    ways = ["launcher", "early", "late"]
    with ThreadPoolExecutor() as pool:
        runs = dict(zip(ways, pool.map(run, ways)))
    assert {way: run.status for way, run in runs.items()} == dict.fromkeys(ways, 0)
    for way, run in runs.items():
        printed = json.loads(run.out)
        for name, expected in EXPECTED.items():
            error, modules = printed["outcomes"][name] or (None, {})
            kind = expected[1] if expected and expected[1] in modules else None
            assert (error and (error, kind)) == expected, (way, name, printed["outcomes"])
        assert printed["outcomes"]["root"][1] == {"nan": "1"}, way
        assert printed["health"]["errors"] >= 4, way
        assert (run.report["device"], run.report["incomplete_reasons"]) == ("gpu", []), way
    # No library has kept a way around the agent.
    launches = {way: run.coverage["launches"] for way, run in runs.items()}
    assert len(set(launches.values())) == 1, launches


def test_the_plugin_fails_the_tests_with_errors(command, tmp_path):
    project = Project(tmp_path, [stage_package(command, tmp_path)])
    project.write("conftest.py", "import torch; assert torch.cuda.is_available()")
    tests = """
        import pytest, torch

        def root(x): return torch.full([8], x, device="cuda").sqrt()

        def test_first(): root(-1.0)
        def test_healthy(): assert root(4.0).sum().item() == 16
        def test_same_instruction(): root(-2.0)

        @pytest.mark.warpsan_ignore
        def test_ignored(): assert root(-3.0).isnan().all()
        """
    run, outcomes = project.pytest(tests, "-p", "warpsan.pytest_plugin", "--warpsan")
    assert outcomes == {
        "test_first": "FAILED",
        "test_healthy": "PASSED",
        "test_same_instruction": "FAILED",
        "test_ignored": "PASSED",
    }
    assert run.out.count("\nwarpsan found 1 error in this test") == 2
