"""Whatever a job does with its processes, their findings are reported or the report says so."""

import os
import signal

import pytest

# The log's memory, as the job's last act.
TELL_MEGABYTES = 'echo $(($(stat -Lc %b "$WARPSAN_LOG") / 2048)) >&2'


@pytest.fixture
def env(programs):
    return {"LD_LIBRARY_PATH": str(programs / "mock")}


@pytest.fixture
def program(programs):
    return [programs / "mock-program", programs / "fixtures/samples.cubin"]


@pytest.fixture
def job(warpsan, program, env):
    """Runs a shell script, whose "$@" starts the program."""

    def call(script, *options):
        words = ["--error-exitcode=9", *options, "sh", "-c", script, "sh", *program]
        return warpsan("fp", *words, env=env)

    return call


def assert_found(run, count=1):
    assert (run.status, run.report["incomplete_reasons"]) == (9, []), run.text
    found = [(f["kernel"], f["count"], f["count_exact"]) for f in run.findings]
    assert found == [("first", count, True)]


@pytest.fixture
def is_sanitized(programs):
    return not (programs / "cpu").is_dir()


def test_every_process_of_a_long_job_is_checked(job, is_sanitized):
    count = 60 if is_sanitized else 500
    loop = f'for i in $(seq {count // 2}); do "$@" first; done'
    run = job(f'{loop} & {loop}; wait; "$@" divide_integers; {TELL_MEGABYTES}')
    assert_found(run, count)
    assert (run.report["processes"], run.coverage["launches"]) == (count + 1, count + 1)
    assert int(run.text.split()[0]) < 100  # the last 8 stay open, with 4 to 9 MB each


def test_every_context_of_a_process_is_checked(job):
    run = job('"$@" $(for i in $(seq 300); do echo first destroy; done); ' + TELL_MEGABYTES)
    assert_found(run, 300)
    assert int(run.text.split()[0]) < 150


def test_a_process_waits_for_a_launcher_that_lags(job, is_sanitized):
    if is_sanitized:
        pytest.skip("filling the log takes too long under the sanitizer")
    contexts = "$(for i in $(seq 700); do echo first destroy; done)"
    wake = "head -n 600 >/dev/null; sleep 0.3; kill -CONT $PPID; cat >/dev/null"
    assert_found(job(f'kill -STOP $PPID; "$@" {contexts} | ({wake})'), 700)


def test_processes_that_were_read_early_keep_their_ranks_and_gaps(job):
    rank = 'PMI_RANK=$((i % 2)) PMI_SIZE=2 "$@"'
    run = job(f"i=1; MOCK_REFUSE=1 {rank} inlined; for i in $(seq 40); do {rank} first; done")
    assert [(f["count"], f["ranks"]) for f in run.findings] == [(40, [0, 1])]
    assert [kernel["kernel"] for kernel in run.coverage["unchecked"]] == ["inlined"]


@pytest.fixture
def limit(is_sanitized):
    if is_sanitized:
        pytest.skip("the sanitizer needs more address space")
    return "ulimit -v 3000000"


def test_a_child_with_little_address_space_is_checked(job, limit):
    assert_found(job(f'{limit}; "$@" $(for i in $(seq 50); do echo first destroy; done)'), 50)


def test_warpsan_itself_needs_little_address_space(command, native, program, env, limit):
    script = 'for i in $(seq 20); do "$@" first & done; wait'
    words = [command, "fp", "sh", "-c", script, "sh", *program]
    run = native("sh", "-c", f'{limit}; exec "$@"', "sh", *words, env=env)
    assert ", 20 times\n" in run.stderr and run.stderr.endswith("1 errors, 0 warnings\n")


@pytest.mark.parametrize(
    "prefix",
    [
        "unshare --user --map-root-user --pid --fork --mount-proc",
        "unshare --user --map-root-user --pid --fork --mount-proc --net",
    ],
)
def test_a_child_in_other_namespaces_is_checked(job, native, prefix):
    if native(*prefix.split(), "true").returncode:
        pytest.skip("this machine allows no namespaces")
    assert_found(job(f'for i in $(seq 12); do {prefix} "$@" first; done'), 12)


def test_a_long_path_to_the_folder_is_no_obstacle(job, env, tmp_path):
    env["TMPDIR"] = tmp_path / ("long" * 30)
    env["TMPDIR"].mkdir()
    assert_found(job('WARPSAN_RUN= "$@" first'))
    assert list(env["TMPDIR"].iterdir()) == []


def test_a_process_that_cannot_reach_the_log_is_named(job):
    run = job('"$@" divide_integers; rm "${LD_LIBRARY_PATH%%:*}/log"; WARPSAN_RUN= "$@" first')
    assert (run.status, run.out.split()[3], run.findings) == (9, "original", [])
    assert run.report["incomplete_reasons"] == ["unchecked-processes"]
    assert "could not reach warpsan's log" in run.report["remarks"][0]


AFTER_THE_PROGRAM = "while kill -0 $$ 2>/dev/null; do sleep 0.01; done"


def test_a_worker_that_outlives_the_program_is_checked(job):
    assert_found(job(f'({AFTER_THE_PROGRAM}; setsid "$@" first &) &', "--linger=200"))


def test_a_worker_is_ended_at_its_first_error(job):
    script = f'({AFTER_THE_PROGRAM}; "$@" first inlined; sleep 200) &'
    run = job(script, "--linger=200", "--exit-on-first-error")
    assert (run.status, [finding["kernel"] for finding in run.findings]) == (9, ["first"])


def test_a_daemon_is_left_running_and_makes_the_report_incomplete(job):
    run = job('"$@" divide_integers; setsid sleep 200 >/dev/null 2>&1 & echo $!', "--linger=0.1")
    daemon = int(run.out.split()[-1])
    os.kill(daemon, signal.SIGKILL)
    assert (run.status, run.report["incomplete_reasons"]) == (9, ["running-processes"])
    assert f"process {daemon} (" in run.text


def test_a_child_that_warpsan_inherits_is_not_the_job_s(command, native, program, env):
    script = 'sleep 200 >/dev/null 2>&1 & echo $!; exec "$@"'
    words = [command, "fp", "--error-exitcode=9", "--linger=0", *program, "divide_integers"]
    run = native("sh", "-c", script, "sh", *words, env=env)
    os.kill(int(run.stdout.split()[0]), signal.SIGKILL)
    assert run.returncode == 0, run.stderr
