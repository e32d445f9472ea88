"""The runs of `fence` on a GPU, and `--repair`, on a mock driver."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
NOT_STALE = "--check=! grep -q stale"


@pytest.fixture
def env(programs, tmp_path):
    return {"LD_LIBRARY_PATH": str(programs / "mock"), "XDG_CONFIG_HOME": str(tmp_path)}


@pytest.fixture
def program(programs):
    return [programs / "mock-program", programs / "fixtures/samples.cubin"]


@pytest.fixture
def script(program):
    """A shell script that first launches a kernel. $WARPSAN_LOG is set in the stressed runs."""
    return lambda text: ["sh", "-c", f'"$@" >/dev/null; {text}', "sh", *program, "first"]


def test_runs_alternate_and_a_clean_series_says_how_little_it_proves(warpsan, program, env):
    run = warpsan(
        "fence", "--runs=3", "--seed=41", "--error-exitcode=9", *program, "first", env=env
    )
    assert (run.status, run.out) == (0, "original with abc\ntwin with abc\n" * 3)
    series = run.report["series"]
    assert (series["seed"], series["launches"], series["stressed_launches"]) == ("41", 3, 3)
    assert (run.findings, run.coverage["checked"], run.coverage["launches"]) == ([], 1, 3)
    for text in ("seed 41", "with stress:    0 of 3 runs failed", "no proof"):
        assert text in run.text


@pytest.mark.parametrize(
    ("failure", "ending", "status"),
    [
        ("exit 7", "status", 7),
        ("kill -KILL $$", "signal", -signal.SIGKILL),
        ("echo stale", "check", 1),
    ],
)
def test_each_way_to_fail_is_counted(warpsan, script, env, failure, ending, status):
    words = script(f'[ -z "$WARPSAN_LOG" ] || {failure}')
    run = warpsan("fence", "--runs=2", "--seed=5", NOT_STALE, *words, env=env)
    series, [finding] = run.report["series"], run.findings
    assert (series["without_stress"]["failed"], series["with_stress"][ending]) == (0, 2)
    assert (run.status, finding["kind"], finding["seed"]) == (status, "race", "5")
    assert "runs fail under stress" in run.text


def test_a_timeout_ends_the_program_and_its_children(warpsan, script, env):
    words = script('[ -z "$WARPSAN_LOG" ] || { sleep 200; true; }')
    run = warpsan("fence", "--runs=1", "--timeout=1.5", *words, env=env, timeout=60)
    assert (run.status, run.report["series"]["with_stress"]["timeout"]) == (1, 1)


def test_a_program_that_always_fails_is_not_blamed_on_stress(warpsan, script, env):
    run = warpsan("fence", "--exit-on-first-error", "--error-exitcode=9", *script("false"), env=env)
    assert (run.status, run.report["series"]["with_stress"]["runs"]) == (9, 1)
    assert "need not be a fence" in run.text


def test_runs_that_fail_less_under_stress_say_so(warpsan, script, env):
    run = warpsan("fence", "--runs=2", *script('[ -n "$WARPSAN_LOG" ]'), env=env)
    assert "0 of 2 runs failed with stress and 2 of 2 without" in run.text
    assert "less often under stress" in run.text and "--repair" not in run.text


def test_a_program_without_kernels_runs_twice_and_is_not_clean(warpsan, env):
    run = warpsan("fence", "--error-exitcode=9", "echo", "ran", env=env)
    assert (run.status, run.out, run.findings) == (9, "ran\n" * 2, [])
    assert "NOTHING WAS CHECKED" in run.text
    assert warpsan("fence", "/no/such/program", env=env).status == 127


def test_a_kernel_that_cannot_be_rewritten_is_stressed_all_the_same(warpsan, program, env):
    run = warpsan("fence", "--runs=2", *program, "first", env=env | {"MOCK_REFUSE": "1"})
    assert (run.coverage["checked"], run.report["series"]["stressed_launches"]) == (0, 2)


def test_launches_that_are_left_out_get_no_stress(warpsan, program, env):
    run = warpsan("fence", "--runs=2", "--kernel-name=first", *program, "first", "inlined", env=env)
    assert (run.report["series"]["launches"], run.coverage["skipped_launches"]) == (2, 2)
    assert [kernel["reason"] for kernel in run.coverage["unchecked"]] == ["skipped"]


def test_the_profile_is_taken_by_the_name_of_the_gpu(warpsan, program, env, tmp_path):
    def pattern():
        return warpsan("fence", "--runs=1", *program, "first", env=env).report["series"]["pattern"]

    assert not pattern()["from_profile"]
    (tmp_path / "warpsan").mkdir()
    (tmp_path / "warpsan/profile.json").symlink_to(ROOT / "tests/fixtures/version1.profile")
    assert pattern() == {"patch_words": 64, "sequence": "ssl", "spread": 8, "from_profile": True}


@pytest.mark.parametrize("is_pipe", [False, True])
def test_every_run_reads_the_same_input(command, script, env, tmp_path, is_pipe):
    path = tmp_path / "input"
    path.write_bytes(b"line\n" * 50000)
    with path.open() as file:
        done = subprocess.run(
            [command, "fence", "--runs=2", *script("wc -l")],
            **({"input": path.read_bytes()} if is_pipe else {"stdin": file}),
            env=os.environ | env,
            capture_output=True,
            timeout=60,
        )
    assert done.stdout == b"50000\n" * 4


def test_an_interruption_reports_the_runs_so_far(command, script, env):
    """Its stdin is a pipe that never ends, which must not hold it up."""
    words = [command, "fence", "--runs=100000", *script("echo ran >&2")]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, env=os.environ | env, stdin=pipe, stderr=pipe, text=True) as fence:
        for _ in range(5):
            while "ran" not in fence.stderr.readline():
                assert fence.poll() is None
        fence.terminate()
        text = fence.stderr.read()
    assert fence.returncode == -signal.SIGTERM
    assert "ended the runs early" in text and "ERROR SUMMARY: 0 errors" in text


@pytest.mark.parametrize(
    ("variables", "launcher"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "4"}, "mpirun -n 4"),
        ({"SLURM_STEP_NUM_TASKS": "1", "PMI_SIZE": "2"}, "mpiexec -n 2"),
        ({"SLURM_STEP_NUM_TASKS": "8", "PMIX_RANK": "0"}, "srun -n 8"),
        ({"FLUX_JOB_SIZE": "6", "PMI_SIZE": "6", "SLURM_STEP_NUM_TASKS": "2"}, "flux run -n 6"),
        ({"PMIX_RANK": "3"}, "mpirun -n RANKS"),
    ],
)
def test_one_rank_refuses_and_names_the_command(warpsan, env, variables, launcher):
    run = warpsan("fence", "--runs=2", "echo", "it's", env=env | variables)
    assert (run.status, run.out, run.report) == (2, "", None)
    assert run.text.endswith(f" --runs=2 {launcher} echo 'it'\\''s'\n")


def test_a_shell_under_slurm_is_no_rank(warpsan, env):
    variables = {"SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"}
    assert warpsan("fence", "true", env=env | variables).status == 0


@pytest.mark.parametrize(
    ("scope", "name"), [("CTA", "block"), ("GPU", "device"), ("SYS", "system")]
)
def test_repair_names_the_line_and_the_scope(warpsan, program, env, line, tmp_path, scope, name):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(f"{env['LD_LIBRARY_PATH']}/libcuda.so.1")
    env |= {"MOCK_NEEDS_FENCE": scope, "LD_LIBRARY_PATH": f"{env['LD_LIBRARY_PATH']}:{tmp_path}"}
    run = warpsan("fence", "--runs=4", "--repair", NOT_STALE, *program, "inlined", env=env)
    [finding], repair = run.findings, run.report["series"]["repair"]
    assert finding["line"] == line(ROOT / "tests/fixtures/samples.cu", "line intrinsic")[1]
    assert (finding["kernel"], finding["scope"]) == ("inlined", name)
    assert (repair["outcome"], repair["kept"], repair["places"]) == ("found", 1, 2)
    assert all(0.25 <= cost.pop("joules") < 1 for cost in repair["costs"].values())
    assert repair["costs"] == {
        fences: {"instructions": count, "kernel_seconds": (1 + count) / 1000}
        for count, fences in enumerate(("none", "found", "all"))
    }
    assert "evidence, and no proof" in run.text


def test_repair_says_when_fences_do_not_help_or_are_not_needed(warpsan, script, env):
    for text, outcome, findings in (("false", "failed", 1), ("true", "not-needed", 0)):
        run = warpsan("fence", "--runs=2", "--repair", *script(text), env=env)
        repair = run.report["series"]["repair"]
        assert (repair["outcome"], repair["costs"], len(run.findings)) == (outcome, {}, findings)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fence", "--runs=0"], "from 1 on"),
        (["fence", "--timeout=soon"], "seconds above 0"),
        (["fence", "--stress=high"], "tuned, random, cache or none"),
        (["fence", "--profile=/no/such"], "cannot be read"),
        (["fence", "--check=/no/such"], "--check cannot be run"),
        (["fence", "--repair", "--device=cpu"], "needs a GPU"),
        (["fp", "--repair"], "an option of fence"),
    ],
)
def test_wrong_calls(warpsan, env, words, message):
    run = warpsan(*words, "true", env=env)
    assert run.status == 2 and message in run.text
