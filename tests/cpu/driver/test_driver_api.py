"""Libraries, virtual memory, pools and a graph's memory on the CPU device."""

import sys
from pathlib import Path

import pytest

ALLOCATORS = Path(__file__).parents[2] / "gpu/programs/allocators.py"


@pytest.fixture
def driver_calls(on_cpu, built):
    return lambda scenario, **more: on_cpu(
        "../driver-calls", built / "driver_calls.cubin", scenario, **more
    )


def assert_clean(run):
    assert (run.status, run.findings, run.report["incomplete"]) == (0, [], False), run.text


@pytest.mark.parametrize("tool", ["fp", "hang"])
@pytest.mark.parametrize(
    "scenario",
    ["library_in_two_contexts", "library_contents", "kernel_attributes", "mappings", "versions"],
)
def test_driver_calls(driver_calls, scenario, tool):
    assert_clean(driver_calls(scenario, tool=tool))


@pytest.mark.parametrize("scenario", ["without_access", "after_unmapping"])
def test_an_address_that_is_not_usable_faults(driver_calls, scenario):
    run = driver_calls(scenario)
    assert (run.status, [f["kind"] for f in run.findings]) == (0, ["fault"]), run.text


def test_a_lacking_call_can_be_looked_up_and_is_reported_only_if_made(driver_calls):
    run = driver_calls("lacking_call")
    assert "driver_calls.c" not in run.text and "cuDevResourceGenerateDesc" not in run.text
    assert "does not support cuGraphicsUnregisterResource" in run.report["remarks"][0]


def test_only_the_first_mapping_is_poisoned(warpsan):
    run = warpsan("fp", "--device=cpu", "--poison", sys.executable, ALLOCATORS, "mappings")
    assert run.out.split() == ["ffffffff", "7"], run.text


@pytest.mark.parametrize("scenario", ["pools", "outliving_its_graph", "freed_by_another_graph"])
def test_ordered_memory(on_cpu, scenario):
    assert_clean(on_cpu("ordered_memory", scenario))


def test_a_graphs_memory_faults_after_its_free(on_cpu):
    run = on_cpu("ordered_memory", "used_after_its_free")
    assert (run.status, [f["kind"] for f in run.findings]) == (0, ["fault"]), run.text
