"""The journal and the options, with what only a GPU's driver and PyTorch have."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from option_checks import OptionChecks, load_dump

ALLOCATORS = [sys.executable, Path(__file__).parent / "programs/allocators.py"]
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


class TestOptions(OptionChecks):
    @pytest.fixture
    def device(self, programs):
        return ["--device=gpu"], programs

    def test_a_node_that_cannot_be_switched_is_unchecked(self, scenario):
        run = scenario("lost_node", "--launch-skip=2")
        assert (run.status, run.out) == (0, scenario("lost_node", tool="none").out)
        [entry] = run.coverage["unchecked"]
        assert (entry["reason"], entry["launches"]) == ("unsupported-graph", 4)


def test_only_the_first_mapping_is_poisoned(warpsan, programs):
    run = warpsan("fp", "--poison", programs / "print-journal", *ALLOCATORS, "mappings")
    first, second, *lines = run.out.splitlines()
    assert (first, second) == ("ffffffff", "7"), run.text
    notes = [(n["kind"], n["detail"]) for n in map(json.loads, lines) if n["kind"] != "fill"]
    assert notes == [("allocate", 1), ("allocate", 0), ("free", 0), ("free", 0)]


@needs_torch
def test_poison_covers_blocks_that_pytorch_reuses(warpsan):
    run = warpsan("fp", "--poison", *ALLOCATORS, "reuse")
    assert run.out == "fresh True reused True\nreplayed True\n", run.text
    assert "PyTorch ran with backend:cudaMallocAsync" in run.text


@needs_torch
@pytest.mark.parametrize("expandable", [False, True])
def test_poison_says_when_pytorch_keeps_its_cache(warpsan, expandable):
    env = {"PYTORCH_CUDA_ALLOC_CONF": f"backend:native,expandable_segments:{expandable}"}
    run = warpsan("fp", "--poison", *ALLOCATORS, "reuse", env=env)
    assert run.out.startswith("fresh True reused False\n"), run.text
    assert "PyTorch kept its own allocator" in run.text
    assert "could not be filled" not in run.text


@needs_torch
def test_start_step(warpsan):
    run = warpsan("fp", "--start-step=5", *ALLOCATORS, "training")
    assert run.status == 0, run.text
    checked = run.coverage["launches"] - run.coverage["skipped_launches"]
    assert 0 < 4 * checked <= run.coverage["skipped_launches"] < 6 * checked


@needs_torch
def test_a_start_step_that_never_comes(warpsan):
    run = warpsan("fp", "--start-step=9", *ALLOCATORS, "training")
    assert "the last launch was in step 5, so the checks never started" in run.text
    assert "NOTHING WAS CHECKED" in run.text


@needs_torch
def test_a_dump_holds_the_tensors_of_a_pytorch_kernel(warpsan, tmp_path):
    options = ["--exit-on-first-error", "--dump-on-error", tmp_path / "dumps"]
    run = warpsan("fp", *options, *ALLOCATORS, "overflow")
    assert (run.status, run.out) == (1, "10000000000.0\n"), run.text
    _, index, load = load_dump(tmp_path / "dumps")
    result, source = index["parameters"][-1]["pointers"]

    def second_value(pointer, time):
        data = load(index["buffers"][pointer["buffer"]][time])
        return data[pointer["offset"] :].view("f4")[1]

    assert second_value(source, "before") == pytest.approx(1e10)
    assert second_value(result, "before") < second_value(result, "after") == float("inf")
