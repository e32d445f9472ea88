"""The programs of tests/cases on the CPU device."""

import pytest
from case_checks import CUDA_CASES, ENDING_CASES, FIXED_CASES


@pytest.mark.parametrize("name", ENDING_CASES)
def test_case(checked_on_cpu, name):
    CUDA_CASES[name].check(checked_on_cpu(name))


@pytest.mark.parametrize("name", FIXED_CASES)
def test_fixed_case(checked_on_cpu, name):
    CUDA_CASES[name].check(checked_on_cpu(f"{name}-fixed"), fixed=True)


@pytest.mark.parametrize("name", [name for name, case in CUDA_CASES.items() if case.hangs])
def test_a_hang_stays_a_hang(checked_on_cpu, name):
    run = checked_on_cpu(name, "1", status=3)
    assert run.out == CUDA_CASES[name].stated("output") + "\n"
