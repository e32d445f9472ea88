"""The programs of tests/cases on the GPU."""

import importlib.util
import sys

import pytest
from case_checks import CUDA_CASES, ENDING_CASES, FIXED_CASES, PYTHON_CASES


@pytest.fixture
def run_script(checked):
    def call(name):
        framework = name.partition("_")[0]
        if importlib.util.find_spec(framework) is None:
            pytest.skip(f"{framework} is not installed")
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return checked(sys.executable, PYTHON_CASES[name].path, env=env)

    return call


# What a missing fence does to the output is a matter of luck.
@pytest.mark.parametrize("name", [name for name in ENDING_CASES if not name.startswith("fence")])
def test_cuda_case(checked, programs, name):
    CUDA_CASES[name].check(checked(programs / name))


@pytest.mark.parametrize("name", FIXED_CASES)
def test_fixed_case(checked, programs, name):
    CUDA_CASES[name].check(checked(programs / f"{name}-fixed"), fixed=True)


@pytest.mark.parametrize("name", PYTHON_CASES)
def test_python_case(run_script, name):
    run = run_script(name)
    PYTHON_CASES[name].check(run)
    if name == "torch_graph_padding":
        first = run.problems[0]
        assert (first["operation"], first["replay"], first["count"]) == ("0 / 0", 3, 8)
