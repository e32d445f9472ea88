"""The wheel that WARPSAN_WHEEL names, or the one in dist/, on the GPU."""

import importlib.util
import os
import sys

import pytest
from case_checks import PYTHON_CASES
from conftest import ROOT
from package_checks import run_fp, succeed


def test_an_installed_wheel_checks_pytorch(tmp_path):
    wheel = os.environ.get("WARPSAN_WHEEL") or next((ROOT / "dist").glob("*.whl"), None)
    if not wheel or importlib.util.find_spec("torch") is None:
        pytest.skip("this needs PyTorch, and a wheel from `make release`")
    prefix = tmp_path / "a b"
    succeed(sys.executable, "-m", "pip", "install", "--no-index", "--target", prefix, wheel)
    case = PYTHON_CASES["torch_where_log"]
    run = run_fp(prefix, "--device=gpu", sys.executable, case.path)
    case.check(run)
    assert run.report["device"] == "gpu"
    succeed(prefix / "bin/warpsan", "selftest")
