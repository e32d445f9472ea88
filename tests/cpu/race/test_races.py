"""`race` on the CPU device, with its observer and with the GPU's traces."""

import re
from pathlib import Path

import pytest
from case_checks import CUDA_CASES

ROOT = Path(__file__).parents[3]
EXAMPLES = {path.stem: path for path in sorted(ROOT.glob("examples/fence/*.cu"))}
SOURCE = (ROOT / "tests/cpu/programs/races.cu").read_text()
RIGHT = re.findall(r"^RIGHT\((\w+)\)", SOURCE, re.MULTILINE)
FAULTY = {
    "no_acquire": ("error", "acquire"),
    "narrow_release": ("error", "scope"),
    "narrow_acquire": ("error", "scope"),
    "narrow_atomic": ("error", "scope"),
    "early_signal": ("error", "barrier"),
    "late_store": ("error", "release"),
    "relaxed_lock": ("error", "release"),
    "tested_volatile": ("error", "release"),
    "volatile_stack": ("error", "release"),
    "atomic_sum": ("error", "release"),
    "overwritten": ("error", "release"),
    "shared_flag": ("error", "release"),
    "no_syncthreads": ("error", "synchronisation"),
    "no_syncwarp": ("error", "synchronisation"),
    "small_tile": ("error", "synchronisation"),
    "after_arrival": ("error", "synchronisation"),
    "copied_tile": ("error", "synchronisation"),
    "overlap": ("error", "synchronisation"),
    "peek": ("warning", "synchronisation"),
    "same_value": ("note", "synchronisation"),
}
# All cores, and one core in two orders.
SCHEDULES = [(), ("--seed=1",), ("--seed=2",)]


@pytest.fixture(params=[[], ["--traces"]], ids=["observer", "traces"])
def method(request):
    return request.param


@pytest.fixture
def race(warpsan, built, method):
    def call(program, *words, options=()):
        options = ["--device=cpu", *method, *options]
        run = warpsan("race", *options, built / program, *words, timeout=120)
        assert run.status == 0, run.text
        assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
        return run

    return call


def lines_of(finding, *roles):
    return {place["line"] for place in finding["related"] if place["role"] in roles}


def accesses(finding):
    return lines_of(finding, "earlier", "later")


def marked(name, role):
    lines = enumerate(SOURCE.splitlines(), 1)
    return {number for number, text in lines if re.search(rf"// {name}( \w+)* {role}\b", text)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(race, method, programs, name):
    if method and name == "task_queue":
        pytest.skip("only an observer makes blocks take turns, without which one may do every task")
    stated = re.findall(
        r"^// expect: (\w+) at line (\d+); pairs line (\d+) with line (\d+)$",
        EXAMPLES[name].read_text(),
        re.MULTILINE,
    )
    expected = [(missing, int(line), {int(a), int(b)}) for missing, line, a, b in stated]
    program = programs.parent / "fence" / name
    for options in SCHEDULES:
        run = race(program, "3", options=options)
        assert run.out == "wrong=0\n"
        assert [(f["missing"], f["line"], accesses(f)) for f in run.findings] == expected, run.text
        assert {(f["kind"], f["severity"], Path(f["file"]).name) for f in run.findings} == {
            ("race", "error", EXAMPLES[name].name)
        }
        assert race(f"{program}-fixed", "3", options=options).findings == []


def test_the_case_with_a_missing_release(race):
    case = CUDA_CASES["fence_missing_release"]
    run = race(case.name)
    [finding] = run.findings
    assert run.out == case.stated("output") + "\n"
    assert f"at line {case.line_of(finding)};" in case.stated("expect")
    assert [f"line {line}" in case.stated("pairs") for line in accesses(finding)] == [True]
    assert "error: race (missing release) in add_in_turn" in run.text
    assert race(f"{case.name}-fixed").findings == []


def test_every_faulty_kernel_has_an_answer():
    assert re.findall(r"^FAULTY\((\w+)\)", SOURCE, re.MULTILINE) == list(FAULTY)


@pytest.mark.parametrize("name", FAULTY)
def test_race(race, method, name):
    # Only a trace tells a cp.async from a store.
    expected = ("error", "wait") if method and name == "copied_tile" else FAULTY[name]
    # Its lock has no acquire, which volatile data does without.
    left = {("warning", "acquire")} if method and name == "volatile_stack" else set()
    for options in SCHEDULES:
        run = race("races", name, options=options)
        assert run.findings, run.text
        for finding in run.findings:
            assert (finding["severity"], finding["missing"]) == expected, run.text
            assert finding["line"] in (marked(name, "blamed") or accesses(finding)), run.text
            assert accesses(finding) == marked(name, "access"), run.text
            assert lines_of(finding, "fence") == marked(name, "fence"), run.text
        fixed = race("races", name, "fixed", options=options)
        assert {(f["severity"], f["missing"]) for f in fixed.findings} == left, fixed.text


@pytest.mark.parametrize("name", RIGHT)
def test_right_program(race, name):
    for options in SCHEDULES:
        run = race("races", name, "3", options=options)
        assert run.findings == [], run.text


def test_an_election_that_leaves_no_code_orders_the_lanes(race):
    assert race("unordered", "elected").findings == []


@pytest.mark.parametrize(
    "name", ["thrust_sort", "thrust_reduce", "thrust_scan", "cub_scan", "cub_histogram"]
)
def test_library(race, name):
    run = race("algorithms", name)
    assert run.findings == [], run.text


@pytest.mark.parametrize("name", ["no_acquire", "no_syncthreads", "peek"])
def test_fence_runs_the_same_detector(on_cpu, name):
    def summary(tool):
        run = on_cpu("races", name, tool=tool, options=["--seed=1"])
        return [(f["kind"], f["severity"], f["missing"], accesses(f)) for f in run.findings]

    assert summary("fence") == summary("race") != []


@pytest.mark.parametrize("method", [[]])
def test_memory_does_not_grow_with_the_length_of_the_run(race):
    short, long = (int(race("races", "long_run", n).out.split()[1]) for n in ("10", "2000"))
    assert long - short < 2048, "kilobytes"


def test_a_race_fails_the_run_on_request(warpsan, built):
    words = ["race", "--device=cpu", "--error-exitcode=9", built / "races"]
    assert warpsan(*words, "no_acquire").status == 9
    assert warpsan(*words, "no_acquire", "fixed").status == 0
