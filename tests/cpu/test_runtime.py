"""The stand-in runtime, and what a program is told when it cannot run."""

import re
from pathlib import Path

import pytest
from architectures import CHOSEN

SOURCE = (Path(__file__).parent / "programs/runtime.cu").read_text().splitlines()
STORE_LINE = 1 + [line.endswith("// fault store") for line in SOURCE].index(True)


@pytest.mark.parametrize(
    "scenario",
    [
        "errors",
        "properties",
        "allocations",
        "pitched",
        "symbols",
        "events",
        "built_graph",
        "parameter_address",
        "lane_groups",
        "library",
        "widened_load",
    ],
)
def test_calls(on_cpu, scenario):
    run = on_cpu("runtime", scenario)
    assert run.status == 0, run.text
    assert "does not support" not in run.text


@pytest.mark.parametrize(
    "scenario", ["thrust_sort", "thrust_reduce", "thrust_scan", "cub_scan", "cub_histogram"]
)
def test_algorithms(checked_on_cpu, scenario):
    assert checked_on_cpu("algorithms", scenario).findings == []


@pytest.mark.parametrize(
    ("scenario", "error"),
    [
        ("past_the_end", "cudaErrorIllegalAddress"),
        ("far_away", "cudaErrorIllegalAddress"),
        ("host_memory", "cudaErrorIllegalAddress"),
        ("misaligned", "cudaErrorMisalignedAddress"),
    ],
)
def test_a_bad_access_is_reported_and_its_error_stays(on_cpu, scenario, error):
    run = on_cpu("runtime", scenario)
    assert (run.status, run.out) == (0, f"{error}\n" * 2), run.text
    assert [f["kernel"] for f in run.findings] == ["store(int*, long long)"]
    assert "thread" in run.text
    assert f"runtime.cu:{STORE_LINE}" in run.text


@pytest.mark.parametrize(
    ("program", "scenario", "status", "call"),
    [
        ("runtime", "array", 0, "cudaMallocArray"),
        ("kernels", "texture", 90, "cudaCreateTextureObject"),
        ("launches", "conditional", 90, "cudaGraphConditionalHandleCreate"),
    ],
)
def test_an_unsupported_call_is_named(on_cpu, program, scenario, status, call):
    run = on_cpu(program, scenario)
    assert run.status == status
    assert re.search(rf"does not support {call};.*--device gpu", run.text)


@pytest.mark.parametrize(
    ("program", "options", "way_out"),
    [
        ("variance-static", [], "-cudart shared"),
        ("variance-ampere", ["--arch=sm_90"], "only sm_80. Build with -arch=sm_90"),
    ],
)
def test_a_program_that_cannot_run_is_told_the_way_out(on_cpu, program, options, way_out):
    run = on_cpu(program, options=["--error-exitcode=9", *options])
    assert run.status == 9
    assert way_out in run.text


@pytest.mark.skipif(int(CHOSEN or 90) < 90, reason="vector atomics came with sm_90")
@pytest.mark.parametrize("format", ["f32", "f16", "bf16"])
def test_vector_atomics_equal_scalar_ones(checked_on_cpu, format):
    sums, olds, vector_sums, vector_olds = checked_on_cpu("vector_atomics", format).out.splitlines()
    assert (vector_sums, vector_olds) == (sums, olds)


def test_ptx_gives_the_findings_of_sass(on_cpu):
    def births(run):
        return [(f["kind"], f["line"], f["count"]) for f in run.findings]

    assert births(on_cpu("variance-ptx")) == births(on_cpu("../../variance")) != []


def test_a_seed_keeps_the_results(on_cpu):
    seeded = on_cpu("kernels", "cooperative", options=["--seed=5"])
    assert (seeded.status, seeded.out) == (0, on_cpu("kernels", "cooperative").out), seeded.text


def test_only_the_runtimes_names_are_exported(command, native):
    library = command.parent.parent / "lib/warpsan/libcudart.so.13"
    symbols = native("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert "cudaMalloc@@libcudart.so.13" in symbols
    assert [s for s in symbols if not s.startswith(("cuda", "__cuda", "libcudart"))] == []
