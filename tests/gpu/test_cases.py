"""The programs of tests/cases on the GPU."""

import importlib.util
import sys

import pytest
from case_checks import (
    CLEAN_CASES,
    CUDA_CASES,
    ENDING_CASES,
    FIXED_CASES,
    PYTHON_CASES,
    TRAINING_CASES,
)
from verdicts import assert_verdict_repairs, keep_report


@pytest.fixture
def run_script(checked):
    def call(case, *options):
        for library in case.libraries:
            if importlib.util.find_spec(library) is None:
                pytest.skip(f"{library} is not installed")
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return checked(sys.executable, case.path, options=[*options, *case.options], env=env)

    return call


# What a missing fence does to the output is a matter of luck.
@pytest.mark.parametrize("name", [name for name in ENDING_CASES if not name.startswith("fence")])
def test_cuda_case(checked, programs, name):
    case = CUDA_CASES[name]
    case.check(checked(programs / name, options=case.options))


@pytest.mark.parametrize("name", CLEAN_CASES)
def test_clean_case_under_the_screen(checked, programs, name):
    case = CUDA_CASES[name]
    case.check(checked(programs / name, options=["--screen", *case.options]))


@pytest.mark.parametrize("name", FIXED_CASES)
def test_fixed_case(checked, programs, name):
    case = CUDA_CASES[name]
    case.check(checked(programs / f"{name}-fixed", options=case.options), fixed=True)


@pytest.mark.parametrize("name", PYTHON_CASES)
def test_python_case(run_script, name):
    run = run_script(PYTHON_CASES[name])
    PYTHON_CASES[name].check(run)
    if name == "torch_graph_padding":
        first = run.problems[0]
        assert (first["operation"], first["replay"], first["count"]) == ("0 / 0", 3, 8)


@pytest.mark.parametrize("name", TRAINING_CASES)
def test_training_case(run_script, name):
    case = TRAINING_CASES[name]
    run = run_script(case)
    keep_report(name, run.report)
    case.check(run)
    assert_verdict_repairs(name, run.text)


@pytest.mark.parametrize("name", [name for name, case in TRAINING_CASES.items() if case.is_clean])
def test_training_case_under_the_screen(run_script, name):
    case = TRAINING_CASES[name]
    case.check(run_script(case, "--screen"))
