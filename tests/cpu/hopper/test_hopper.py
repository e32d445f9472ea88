"""Hopper's asynchronous operations, clusters and overlapping launches on the CPU device."""

import re
import zlib
from pathlib import Path

import pytest
from architectures import IN_FULL
from case_checks import ANSWER, ORDERING_CASES
from race_checks import MISTAKES, assert_mistake_found, assert_silent, lines_of

pytestmark = pytest.mark.skipif(IN_FULL != "90", reason="only sm_90 has these instructions")

SOURCE = Path(__file__).parents[2] / "gpu/programs/hopper.cu"
CHECKS = 23
# Of each line of 1,024 products that round, as an H200 printed it.
RECORDED = {"f16": 0x2EADF0DA, "bf16": 0xE9C86D9C, "tf32": 0xEA1C47B7, "e4m3": 0x390B71E8}
HANGS = {
    "lost_arrival": ("pipeline", "lacks 1 of 65 arrivals"),
    "absent_block": ("clusters", "at the cluster's barrier for 64 threads"),
    "greedy": ("registers", "for registers"),
}


def marked(mistake, role):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    [number] = [n for n, text in lines if re.search(rf"//( \w+)* {mistake} {role}\b", text)]
    return number


@pytest.mark.parametrize("words", ["fp", "hang", "fence", "fence --seed=1", "fence --seed=2"])
def test_right_programs_give_right_results_and_no_finding(on_cpu, words):
    tool, *options = words.split()
    run = on_cpu("hopper", "all", tool=tool, options=options)
    assert_silent(run)
    assert re.findall(r"wrong=(\d+)", run.out) == ["0"] * CHECKS


@pytest.mark.parametrize("mistake", MISTAKES)
def test_race(on_cpu, mistake):
    assert_mistake_found(on_cpu("hopper", MISTAKES[mistake][0], mistake, tool="race"), mistake)


@pytest.mark.parametrize("mistake", ["wrong_parity", "reused_source", "reused_factor"])
def test_a_missing_wait_changes_the_result(on_cpu, mistake):
    run = on_cpu("hopper", MISTAKES[mistake][0], mistake, tool="none")
    assert re.search("wrong=[1-9]", run.out), run.out


@pytest.mark.parametrize("mistake", HANGS)
def test_hang(on_cpu, mistake):
    scenario, words = HANGS[mistake]
    run = on_cpu("hopper", scenario, mistake, tool="hang")
    [finding] = run.findings
    assert (finding["kind"], finding["evidence"]) == ("hang", "proved"), run.text
    assert marked(mistake, "waits") in lines_of(finding) and words in run.text, run.text


def test_the_memory_of_a_block_that_has_ended_is_a_fault(on_cpu):
    run = on_cpu("hopper", "clusters", "ended_block", tool="hang")
    assert [finding["kind"] for finding in run.findings] == ["fault"], run.text
    assert "block 1 of the cluster, which has ended" in run.text


def test_what_is_not_known_is_refused(on_cpu):
    run = on_cpu("hopper", "tensors", "nan_fill", tool="hang")
    assert (run.out, run.findings) == ("", []), run.text
    assert "cannot run a tensor copy that fills with NaNs" in run.text
    assert "unchecked-kernels" in run.report["incomplete_reasons"]


def test_the_multiprocessors_decide_whether_a_grid_fits(on_cpu):
    run = on_cpu("hopper", "fixed_grid", tool="hang")
    assert [finding["kind"] for finding in run.findings] == ["hang"], run.text
    assert "the 128 that fill the device's 4 multiprocessors" in run.text
    assert_silent(on_cpu("hopper", "fixed_grid", tool="hang", options=["--multiprocessors=5"]))


@pytest.mark.parametrize("name", ORDERING_CASES)
def test_case(on_cpu, name):
    case = ORDERING_CASES[name]
    answer = ANSWER.fullmatch(case.stated("expect"))
    others = {int(line) for line in re.findall(r"line (\d+)", case.stated("pairs") or "")}
    # A program that hangs gives up after so many seconds.
    run = on_cpu(name, "1", tool="hang" if case.hangs else "fence")
    [finding] = run.findings
    assert (finding["kind"], finding["severity"]) == (answer["kind"], "error"), run.text
    assert finding["line"] == int(answer["line"]) and others <= lines_of(finding), run.text


@pytest.mark.parametrize("tool", ["fence", "hang"])
@pytest.mark.parametrize("name", ORDERING_CASES)
def test_fixed_case(on_cpu, name, tool):
    run = on_cpu(f"{name}-fixed", "100", tool=tool)
    assert_silent(run)
    assert run.out == ORDERING_CASES[name].stated("fixed") + "\n"


def test_products_round_as_on_a_gpu(on_cpu):
    lines = on_cpu("hopper", "all", tool="none").out.splitlines()
    rounded = [line for line in lines if line.startswith("rounded ")]
    assert {line.split()[1][:-1]: zlib.crc32(line.encode()) for line in rounded} == RECORDED
