"""The launcher and the agent together, on a mock driver."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

SAMPLES = (Path(__file__).parent.parent / "fixtures/samples.cu").read_text().splitlines()
FIRST_LINE = 1 + [line.endswith("// line first") for line in SAMPLES].index(True)


@pytest.fixture
def env(programs):
    return {"LD_LIBRARY_PATH": str(programs / "mock")}


@pytest.fixture
def program(programs):
    return [programs / "mock-program", programs / "fixtures/samples.cubin"]


def test_a_birth_reaches_the_report(warpsan, program, env):
    run = warpsan("fp", *program, "divide_integers", "first", "packed", env=env)
    assert (run.status, run.out) == (0, "twin with abc\n" * 3)
    [finding] = run.findings
    assert (finding["kernel"], finding["line"], finding["launch"]) == ("first", FIRST_LINE, 2)
    assert (finding["operation"], finding["count"], finding["count_exact"]) == (
        "3e+38 * 2",
        2,
        True,
    )
    assert (run.coverage["kernels"], run.coverage["checked"], run.coverage["launches"]) == (2, 2, 3)
    assert "x[threadIdx.x] *= factor;" in run.text


def test_a_twin_gets_the_cache_preference(warpsan, program, env):
    run = warpsan("fp", *program, "first", "prefer", "first", "prefer", "first", env=env)
    assert run.out == "twin with abc\n" + "".join(
        f"twin with abc\npreferring {n}\n" for n in (1, 2)
    )


@pytest.mark.parametrize(
    ("variable", "kernel"),
    [
        ("MOCK_REFUSE_ATTRIBUTES", "divide_integers"),
        ("MOCK_HIDE_STREAMS", "(a kernel that was not identified)"),
    ],
)
def test_a_call_that_fails_leaves_the_launch_unchecked(warpsan, program, env, variable, kernel):
    words = ["--error-exitcode=9", *program, "prefer", "divide_integers"]
    run = warpsan("fp", *words, env={**env, variable: "1"})
    assert (run.status, run.out) == (9, "original with abc\npreferring 1\n"), run.text
    [entry] = run.coverage["unchecked"]
    assert (entry["kernel"], entry["reason"]) == (kernel, "driver-refused")


def test_the_json_has_the_documented_fields(warpsan, program, env):
    report = warpsan("fp", *program, "first", env=env).report
    assert (report["schema"], report["tool"], report["device"]) == (1, "fp", "gpu")
    assert (report["command"][2:], report["exit_code"]) == (["first"], 0)
    assert {"kernels", "checked", "unchecked", "skipped_launches"} <= report["coverage"].keys()
    fields = "kind severity format origin kernel launch offset instruction file line count fates"
    assert {*fields.split(), "related", "host_stack"} <= report["findings"][0].keys()


@pytest.mark.parametrize(
    ("tool", "kernel", "status"),
    [("fp", "first", 9), ("fp", "divide_integers", 0), ("none", "first", 0)],
)
def test_error_exitcode(warpsan, program, env, tool, kernel, status):
    assert warpsan(tool, "--error-exitcode", "9", *program, kernel, env=env).status == status


def test_a_full_block_gets_a_twin_that_fits(warpsan, program, env):
    run = warpsan("fp", *program, "crowded", env=env)
    assert (run.out, run.coverage["unchecked"]) == ("twin with abc\n", [])


@pytest.mark.parametrize("step", ["unload", "destroy", "fork"])
def test_counts_add_up_across(warpsan, program, env, step):
    run = warpsan("fp", *program, "first", step, "first", env=env)
    assert run.status == 0, run.text
    assert [(f["count"], f["count_exact"]) for f in run.findings] == [(2, True)]


def test_child_processes_are_checked(warpsan, program, env):
    run = warpsan(
        "fp", "sh", "-c", '"$@" first & "$@" first inlined; wait', "sh", *program, env=env
    )
    assert [(f["kernel"], f["count"]) for f in run.findings] == [("first", 2), ("inlined", 1)]
    assert ", process " in run.text


@pytest.mark.parametrize(("step", "number"), [("abort", signal.SIGABRT), ("kill", signal.SIGKILL)])
def test_a_sudden_end_keeps_its_report_and_status(warpsan, program, env, step, number):
    run = warpsan("fp", *program, "first", "first", step, env=env)
    assert (run.status, run.report["exit_code"]) == (-number, 128 + number)
    assert [(f["count"], f["count_exact"]) for f in run.findings] == [(2, False)]


@pytest.mark.parametrize(
    ("setting", "reason"),
    [({"MOCK_SM": "70"}, "unsupported-architecture"), ({"MOCK_REFUSE": "1"}, "driver-refused")],
)
def test_without_a_twin_the_original_runs_and_is_named(warpsan, program, env, setting, reason):
    run = warpsan("fp", "--error-exitcode=4", *program, "first", env={**env, **setting})
    assert (run.status, run.out) == (4, "original with abc\n")
    assert [(u["kernel"], u["reason"]) for u in run.coverage["unchecked"]] == [("first", reason)]
    assert "NOTHING WAS CHECKED" in run.text


def test_results_without_a_probe_are_named(warpsan, program, env):
    run = warpsan("fp", *program, "add_in_bulk", env=env)
    gap = "bulk reductions in memory"
    assert run.coverage["partly_checked"] == [{"kernel": "add_in_bulk", "missing": [gap]}]
    assert f"not checked within 1 of them: the results of {gap}" in run.text


def test_no_launch_is_not_clean(warpsan, program, env):
    run = warpsan("fp", "--error-exitcode=4", *program, env=env)
    assert run.status == 4
    assert "NOTHING WAS CHECKED: the program launched no kernel" in run.text


def test_an_installed_tree_can_move_to_any_path(command, native, program, env, tmp_path):
    tree, temporary = tmp_path / "a b:c", tmp_path / "t m p"
    temporary.mkdir()
    subprocess.run(
        ["cmake", "--install", command.parent.parent, "--prefix", tmp_path / "first"],
        check=True,
        capture_output=True,
    )
    shutil.move(tmp_path / "first", tree)
    run = native(
        tree / "bin/warpsan", "fp", *program, "first", env={**env, "TMPDIR": str(temporary)}
    )
    assert run.stderr.endswith("ERROR SUMMARY: 1 errors, 0 warnings\n")
    assert list(temporary.iterdir()) == []


def test_the_agent_exports_only_driver_symbols(command, native):
    listed = native(
        "nm", "-D", "--defined-only", command.parent.parent / "lib/warpsan/libcuda.so.1"
    )
    names = [line.split()[-1] for line in listed.stdout.splitlines()]
    assert "cuLaunchKernel" in names
    assert [name for name in names if not name.startswith("cu")] == []


def test_a_skipped_launch_runs_the_original_and_needs_no_twin(warpsan, program, env):
    steps = ["first", "inlined", "packed"]
    run = warpsan("fp", "--kernel-name=inlined", *program, *steps, env=env)
    assert run.out.split()[::3] == ["original", "twin", "original"]
    run = warpsan("fp", "--launch-skip=3", *program, *steps, env={**env, "MOCK_REFUSE": "1"})
    assert [entry["reason"] for entry in run.coverage["unchecked"]] == ["skipped"] * 2
