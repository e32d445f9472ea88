"""The programs of tests/cases on the CPU device."""

import pytest
from case_checks import CLEAN_CASES, CUDA_CASES, ENDING_CASES, FIXED_CASES


@pytest.mark.parametrize("name", ENDING_CASES)
def test_case(checked_on_cpu, name):
    case = CUDA_CASES[name]
    case.check(checked_on_cpu(name, status=case.status, options=case.options))


@pytest.mark.parametrize("name", CLEAN_CASES)
def test_clean_case_under_the_screen(checked_on_cpu, name):
    case = CUDA_CASES[name]
    case.check(checked_on_cpu(name, options=["--screen", *case.options]))


@pytest.mark.parametrize("name", FIXED_CASES)
def test_fixed_case(checked_on_cpu, name):
    case = CUDA_CASES[name]
    case.check(checked_on_cpu(f"{name}-fixed", options=case.options), fixed=True)


@pytest.mark.parametrize("name", [name for name, case in CUDA_CASES.items() if case.hangs])
def test_a_hang_stays_a_hang(checked_on_cpu, name):
    run = checked_on_cpu(name, "1", status=3)
    assert run.out == CUDA_CASES[name].stated("output") + "\n"
