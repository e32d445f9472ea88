"""`warpsan hang` on the CPU device: schedulers, proofs, verdicts, exploration and replay."""

import random
import re
import shutil
from pathlib import Path

import progress
import pytest
from architectures import IN_FULL
from case_checks import CUDA_CASES, ENDING_CASES, FIXED_CASES
from waiting import with_patience

SOURCE = Path(__file__).parent / "programs/hangs.cu"
SCHEDULERS = ["independent", "stack", "fair"]
EXPLORE = "--scheduler=fair --explore"


@pytest.fixture
def hang(warpsan, built):
    def call(*words, options=""):
        program, *rest = words if len(words) > 1 else ("hangs", *words)
        rest = filter(None, rest)
        return warpsan("hang", "--device=cpu", *options.split(), built / program, *rest, timeout=60)

    return call


@pytest.fixture
def at(line):
    return lambda comment: line(SOURCE, comment)[1]


def only(run, verdict, evidence, kind="hang"):
    assert len(run.findings) == 1, run.text
    [finding] = run.findings
    severity = "error" if kind == "hang" else "warning"
    assert (finding["kind"], finding["severity"]) == (kind, severity), run.text
    assert (finding["verdict"], finding["evidence"]) == (verdict, evidence), run.text
    return finding


def places(finding):
    return [(place["line"], place["role"]) for place in [finding, *finding["related"]]]


def assert_healthy(run):
    assert (run.status, run.findings) == (0, []), run.text
    assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_barrier_that_one_role_never_reaches(hang, scheduler):
    run = hang("hang_role_barrier", "30", options=f"--scheduler={scheduler}")
    finding = only(run, "program", "proved")
    assert places(finding) == [(19, "waits"), (24, "spins")]
    assert "threads 0-63 of block (0,0,0) wait at barrier 0 for thread 64" in run.text
    assert (run.status, run.out, run.coverage["checked"]) == (1, "", 1)


def test_a_hang_stands_when_the_program_gives_up(hang):
    run = with_patience(
        lambda seconds: hang("hang_lock_in_warp", str(seconds), options="--exit-on-first-error")
    )
    assert places(only(run, "program", "unfinished")) == [(12, "spins"), (16, "waits")]
    assert "thread 0 of block (0,0,0) waits for threads 1-31 of the same warp" in run.text
    assert (run.status, run.out) == (3, "hung\n")


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_the_timeout_decides_while_the_host_could_write(hang, scheduler):
    run = hang("hang_lock_in_warp", "30", options=f"--scheduler={scheduler} --timeout=0.1")
    assert only(run, "program", "timeout")["line"] == 12


@pytest.mark.parametrize(
    "name",
    [name for name in ENDING_CASES if not CUDA_CASES[name].crashes]
    + [f"{name}-fixed" for name in FIXED_CASES],
)
def test_a_case_that_ends_has_no_hang(hang, name):
    run = hang(name, "")
    assert_healthy(run)
    case = CUDA_CASES[name.removesuffix("-fixed")]
    assert run.out == case.stated("fixed" if name.endswith("-fixed") else "output") + "\n"


@pytest.mark.parametrize(
    "words",
    [
        ("hangs", "groups"),
        ("hangs", "tree_sum"),
        ("runtime", "lane_groups"),
        ("kernels", "cooperative"),
        ("kernels", "calls"),
        ("algorithms", "cub_scan"),
    ],
    ids="-".join,
)
def test_every_scheduler_gives_the_same_results(hang, on_cpu, words):
    expected = on_cpu(*words, tool="none").out
    rejoins = [f"stack --reconverge={where}" for where in ("earliest", "never")]
    for scheduler in SCHEDULERS + (rejoins if words[0] == "hangs" else []):
        run = hang(*words, options=f"--scheduler={scheduler}")
        assert_healthy(run)
        assert run.out == expected, scheduler


@pytest.mark.parametrize(
    "scenario",
    [
        "give_way",
        "large_lock",
        "two_loops",
        "clocked",
        "counted",
        "fitting_grid",
        "from_thread",
        "from_copy",
        "from_host_function",
    ],
)
def test_a_wait_that_ends_is_no_hang(hang, scenario):
    run = hang(scenario, options="--exit-on-first-error")
    assert_healthy(run)
    assert run.out == "finished\n"


def test_the_papers_lock_hangs_only_on_a_stack(hang, at):
    finding = only(hang("lock_by_id", options="--scheduler=stack"), "scheduler", "proved")
    assert places(finding) == [
        (at("lock_by_id spins"), "spins"),
        (at("lock_by_id releases"), "held"),
    ]
    for options in ("--scheduler=fair", "", "--scheduler=stack --reconverge=never"):
        assert_healthy(hang("lock_by_id", options=options))
    options = "--scheduler=stack --reconverge=never --branch-order=highest"
    only(hang("lock_by_id", options=options), "scheduler", "proved")


def test_taking_turns_hangs_if_the_sides_join_late(hang):
    for where in ("compiler", "earliest"):
        assert_healthy(hang("take_turns", options=f"--scheduler=stack --reconverge={where}"))
    only(hang("take_turns", options="--scheduler=stack --reconverge=loop"), "scheduler", "proved")


@pytest.mark.parametrize(
    ("scenario", "verdict", "comment", "words"),
    [
        ("counting", "program", "await spins", "which stays 0; likewise 64 in 2 more blocks"),
        ("host_flag", "program", "await spins", "the host and all other work are waiting too"),
        ("each_other", "program", "await spins", "thread 0 of block (0,0,0) spins on 0x"),
        ("noisy", "program", "await_noisily spins", "threads 0-31 of block (0,0,0) spin on 0x"),
        ("under_lock", "program", None, "likewise 1 in 1 more block"),
        ("large_grid", "scheduler", "grid_barrier spins", "72 blocks are never run"),
        ("crossed", "program", None, "wait for thread 16 of the same warp"),
    ],
)
def test_a_proved_hang_ends_the_program(hang, at, scenario, verdict, comment, words):
    if scenario == "crossed" and int(IN_FULL) < 90:
        pytest.skip("both masks reach one WARPSYNC, in a helper, and the device lets them meet")
    run = hang(scenario)
    finding = only(run, verdict, "proved")
    assert comment is None or finding["line"] == at(comment)
    assert words in run.text
    assert (run.status, run.out) == (1, "")


def test_a_hang_in_a_graph_names_its_launch_and_keeps_the_output(hang):
    run = hang("in_graph")
    finding = only(run, "program", "proved")
    assert (finding["launch"], finding["replay"], run.out) == (3, 1, "launching\n")
    assert finding["kernel"].startswith("await(") and finding["host_stack"]


def test_a_slow_kernel_is_slow_and_not_checked(hang, at):
    run = hang("slow", options="--timeout=0.2")
    assert places(only(run, "slow", "timeout", "launch")) == [(at("iterate runs"), "runs")]
    assert [entry["reason"] for entry in run.coverage["unchecked"]] == ["unfinished"]


def test_a_spin_that_counts_is_only_likely_a_hang(hang):
    assert only(hang("backoff", options="--timeout=0.2"), "unknown", "timeout")["role"] == "spins"


def test_a_kernel_left_waiting_for_the_host_is_a_warning(hang):
    only(hang("left_waiting"), "waiting", "unfinished", "launch")


@pytest.mark.parametrize(
    ("scenario", "options", "verdict"),
    [
        ("locks_in_warps", EXPLORE, "program"),
        ("locks_in_blocks", EXPLORE, "program"),
        ("locks_in_warps", "--explore", "program"),
        ("give_way", EXPLORE, "order"),
    ],
)
def test_an_explored_hang_replays(hang, scenario, options, verdict):
    run = hang(scenario, options=options)
    found = only(run, verdict, "explored")
    assert run.out == "finished\n"
    replay = re.search(r"to replay it: (.*)", run.text)[1]
    assert replay.endswith(found["schedule"])
    again = hang(scenario, options=replay)
    assert places(only(again, verdict, "replayed")) == places(found)
    assert again.out == ""


@pytest.mark.parametrize("schedule", ["1/9999//", "1//77/", "1///", "2///"])
def test_a_schedule_that_does_not_fit_says_so(hang, schedule):
    run = hang("locks_in_warps", options=f"--scheduler=fair --replay={schedule}")
    assert_healthy(run)
    assert "--replay" in run.report["remarks"][0]


@pytest.mark.parametrize("scenario", ["small_lock", "tree_sum"])
def test_a_whole_search_has_nothing_to_remark(hang, scenario):
    run = hang(scenario, options=EXPLORE)
    assert_healthy(run)
    assert run.report["remarks"] == []


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("small_lock", "reached its bound after 20 states"),
        ("large_fill", "more than 4096 threads"),
        ("clocked", "reads a clock"),
        ("plainly_from_copy", "waits for the host"),
    ],
)
def test_a_search_that_is_not_whole_says_why(hang, scenario, cause):
    run = hang(scenario, options="--scheduler=fair --explore-bound=20")
    assert_healthy(run)
    assert cause in run.report["remarks"][0]


@pytest.mark.skipif(IN_FULL != "90", reason="it spells out sm_90's code")
def test_the_trace_shows_masks_and_stack(hang):
    text = hang("lock_by_id", options="--scheduler=stack --trace").text
    first_split = r"0\.0 ffffffff \w+ @P0 BRA \w+ +\| active 00000001@\w+ stack "
    assert re.search(first_split + r"\(break ffffffff \w+\) \(diverge fffffffe \w+\)\n", text)
    assert re.search(r"00000001 \w+ BSYNC B0 +\| active fffffffe@\w+ break 00000001 stack", text)
    assert re.search(
        r"\| ready \w+@\w+ bsync 00000001@", hang("lock_by_id", options="--trace").text
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scheduler=volta", "takes independent, stack or fair, not 'volta'"),
        ("--reconverge=loop", "--reconverge needs --scheduler stack"),
        ("--scheduler=fair --strict", "--strict needs --scheduler independent"),
        ("--replay=1/2", "takes a schedule as --explore prints it"),
        ("--explore-bound=0", "from 1 on"),
        ("--explore --watchdog", "--explore does not go with --watchdog"),
    ],
)
def test_a_wrong_call(hang, options, message):
    run = hang("slow", options=options)
    assert run.status == 2 and message in run.text


@pytest.mark.skipif(not progress.TABLE.exists(), reason="../shared/progress is absent")
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on the PATH")
def test_a_sample_of_the_progress_tests(command, built, tmp_path):
    tests = random.Random(6).sample(progress.read_tests(), 30)
    program = progress.build(tests, tmp_path)
    for index, test in enumerate(tests):
        layout = list(progress.LAYOUTS)[index % len(progress.LAYOUTS)]
        for column, where in (("weak_fairness", layout), ("gpu_stack", "lanes")):
            found = progress.hangs(command, program, index, where, progress.COLUMNS[column])
            assert bool(found) == (test[column] != "ends"), (test, column)
