"""What stops a kernel on the CPU device never ends in a clean report, under any tool."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/faults.cu"
TOOLS = ["fp", "fp --screen", "hang", "race", "fence", "diverge", "port", "none"]


@pytest.fixture
def stopped(on_cpu):
    def call(scenario, tool, *options):
        tool, *mode = tool.split()
        run = on_cpu("faults", scenario, tool=tool, options=["--error-exitcode=9", *mode, *options])
        assert run.status == 9, run.text
        return run

    return call


def errors(run):
    return [finding for finding in run.findings if finding["severity"] == "error"]


@pytest.mark.parametrize("tool", [*TOOLS, "race --traces"])
@pytest.mark.parametrize("fault", ["address", "alignment", "assertion", "trap"])
def test_a_fault_is_an_error_with_its_line(stopped, line, tool, fault):
    [error] = errors(stopped(fault, tool))
    assert (error["kind"], error["fault"], error["launch"]) == ("fault", fault, 2)
    assert (Path(error["file"]).name, error["line"]) == (SOURCE.name, line(SOURCE, fault)[1])
    assert error["thread"] == [0 if fault == "alignment" else 2, 0, 0]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_launch_behind_a_fault_is_not_checked(stopped, line, tool):
    run = stopped("in_graph", tool)
    [error] = errors(run)
    assert (error["line"], error["replay"]) == (line(SOURCE, "address")[1], 1)
    assert "healthy, 1 of 2 launches (unfinished: an earlier launch stopped" in run.text


@pytest.mark.parametrize("tool", TOOLS)
def test_an_unsupported_instruction_leaves_its_kernel_unchecked(stopped, tool):
    run = stopped("instruction", tool)
    [kernel] = run.coverage["unchecked"]
    assert (errors(run), run.coverage["checked"], kernel["reason"]) == ([], 1, "unfinished")
    assert "unchecked-kernels" in run.report["incomplete_reasons"]
    assert "the CPU device cannot run TLD" in run.text


def test_a_launch_whose_trace_is_lost_counts_once(stopped):
    """The launch before it may lose its trace too."""
    run = stopped("instruction", "race --traces")
    assert "fetches, 1 of 1 launches (unfinished: the CPU device cannot run TLD" in run.text


@pytest.mark.parametrize("tool", ["fp", "hang"])
@pytest.mark.parametrize("scenario", ["runtime_call", "launch_attribute"])
def test_a_refused_call_makes_the_report_incomplete(stopped, tool, scenario):
    run = stopped(scenario, tool)
    assert (errors(run), run.report["incomplete_reasons"]) == ([], ["unsupported-calls"])


def test_a_fault_can_be_suppressed_by_its_kind(on_cpu, tmp_path):
    path = tmp_path / "rules"
    run = on_cpu("faults", "trap", tool="hang", options=["--gen-suppressions"])
    path.write_text(run.text.partition("# end of suppressions")[0])
    assert errors(on_cpu("faults", "trap", tool="hang", options=[f"--suppressions={path}"])) == []


@pytest.mark.parametrize("scenario", ["address", "instruction"])
def test_a_kernel_that_was_left_out_still_stops_the_program(stopped, scenario):
    run = stopped(scenario, "fp", "--kernel-name=healthy")
    assert len(errors(run)) == (scenario == "address") and run.report["incomplete"]
