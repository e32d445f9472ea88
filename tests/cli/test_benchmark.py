"""The benchmark's runner, on programs that only print figures."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

modes = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "bench/modes.py")))
PROGRAM = ["sh", "-c", 'echo "saxpy $0 $1 | gemm 2.5 beef |"; exit ${2:-0}']


def measure(*arguments):
    native = modes.Mode("native", arguments=["1.0", "ab12"])
    return modes.measure([native, modes.Mode("peer", arguments=list(arguments))], PROGRAM, 2)


def test_every_round_gives_its_figures():
    outcomes = measure("3.5", "ab12")
    assert [run.figures["saxpy"] for run in outcomes["peer"]] == [3.5, 3.5]
    assert outcomes["native"][1].figures["gemm"] == 2.5


def test_a_changed_result_ends_it():
    with pytest.raises(SystemExit, match=r"results differ under peer.*saxpy"):
        measure("3.5", "ab13")


def test_a_failed_run_ends_it():
    with pytest.raises(SystemExit, match="failed"):
        measure("3.5", "ab12", "1")
