"""Parallel jobs on the CPU device: real Open MPI, and the variables of the other launchers."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from verdicts import below_verdict
from waiting import wait_until

STARTERS = {
    "torchrun": "RANK={r} LOCAL_RANK={r} WORLD_SIZE={n}",
    "mpich": "PMI_RANK={r} PMI_SIZE={n}",
    "srun": "SLURM_PROCID={r} SLURM_STEP_NUM_TASKS={n} SLURM_NTASKS=64 ENVIRONMENT=BATCH",
    "flux in srun": "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 FLUX_TASK_RANK={r} FLUX_JOB_SIZE={n}",
    "lightning": "NODE_RANK=0 LOCAL_RANK={r} WORLD_SIZE={n}",
    "torchrun in srun": "SLURM_PROCID=0 SLURM_NTASKS=2 RANK={r} LOCAL_RANK=0 WORLD_SIZE={n}",
    "mpirun in a pod": "RANK=0 WORLD_SIZE=2 OMPI_COMM_WORLD_RANK={r} OMPI_COMM_WORLD_SIZE={n}",
}
PLANTED = {0: "receive halve", 1: "halve receive halve", 2: "halve:5 spoil", 3: "receive halve"}
# Shared memory and the loopback device only.
MPIRUN = """mpirun --allow-run-as-root --host localhost:4 -n 4 --bind-to none --mca pml ob1
    --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1""".split()


@pytest.fixture
def job(built, programs):
    return [programs / "job", programs / "job.cubin"]


@pytest.fixture
def tool(command, tmp_path):
    return lambda *options, name="fp": [
        *[command, name, "--device=cpu", "--json", tmp_path / "r.json"],
        *options,
    ]


def start(starter, words, steps, size=4):
    """A command that starts one rank for each key of `steps`, as that launcher would."""
    lines = [
        f"{STARTERS[starter].format(r=rank, n=size)} {shlex.join(map(str, words))} {own} &"
        for rank, own in steps.items()
    ]
    return ["sh", "-c", "\n".join([*lines, "wait"])]


def variables(starter, rank, size):
    return dict(pair.split("=") for pair in STARTERS[starter].format(r=rank, n=size).split())


def files(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def merged(command, native, tmp_path):
    def call(pattern="r.rank*.json"):
        path = tmp_path / "merged"
        words = [command, "report", "--error-exitcode=9", "--json", path]
        run = native(*words, *tmp_path.glob(pattern))
        run.report = json.loads(path.read_text())
        path.unlink()
        return run

    return call


def assert_rank_two_is_first(text, report, received):
    assert text.partition("\n")[0].endswith(", on rank 2")
    assert below_verdict(text).startswith("a NaN was first born in rank 2, launch ")
    assert "  only received by: ranks 0-1, 3\n" in text
    assert [(f["kernel"], f["origin"], f["ranks"]) for f in report["findings"]] == [
        ("spoil", "born", [2]),
        ("halve", "loaded", received),
    ]
    assert report["ranks"] == {
        "size": 4, "reported": [0, 1, 2, 3], "missing": [], "cut_off": [], "unchecked": [],
        "born": [2], "received": [0, 1, 3],
    }  # fmt: skip


@pytest.mark.parametrize("is_inside", [True, False])
def test_open_mpi(native, tool, merged, built, programs, tmp_path, is_inside):
    if not (programs / "job-mpi").exists() or not shutil.which("ompi_info"):
        pytest.skip("Open MPI is not installed")
    program = [programs / "job-mpi", programs / "job.cubin"]
    program += ["halve", "print", "halve:5@2", "spoil@2", "reduce", "halve", "print"]
    run = native(*(MPIRUN + tool() if is_inside else tool() + MPIRUN), *program, timeout=120)
    assert (run.returncode, sorted(run.stdout.split())) == (0, ["0.5"] * 4 + ["nan"] * 4)
    own = [f"r.rank{rank}.json" for rank in range(4)]
    assert files(tmp_path) == (own if is_inside else ["r.json", *own])
    again = merged()
    assert_rank_two_is_first(again.stdout, again.report, [0, 1, 2, 3])
    assert is_inside or run.stderr.endswith(again.stdout)
    assert merged("r*.json").stdout == again.stdout


@pytest.mark.parametrize("starter", STARTERS)
def test_inside_a_launcher(native, tool, job, merged, tmp_path, starter):
    native(*start(starter, tool("--log-file", tmp_path / "log") + job, PLANTED))
    assert files(tmp_path)[:5] == [*(f"log.rank{rank}" for rank in range(4)), "r.rank0.json"]
    run = merged()
    assert_rank_two_is_first(run.stdout, run.report, [0, 1, 3])
    alone = (tmp_path / "log.rank1").read_text().rstrip("\n")
    alone = alone.replace("\n\n", "\n  incomplete:   ranks are missing\n\n", 1)
    assert merged("r.rank1.json").stdout == f"{alone}; INCOMPLETE: ranks are missing\n"


@pytest.mark.parametrize("starter", STARTERS)
def test_outside_a_launcher(warpsan, job, merged, starter):
    run = warpsan("fp", "--device=cpu", "--refresh=0", *start(starter, job, PLANTED))
    assert_rank_two_is_first(run.text, run.report, [0, 1, 3])
    assert merged("report.rank*.json").stdout == run.text
    assert [f["ranks"] for f in merged("report.rank1.json").report["findings"]] == [[1]]


# The parts of each framework that learn a rank, and how a program gives them one.
FRAMEWORKS = {
    "jax._src.distributed": (
        """class State:
            def initialize(self, num_processes, process_id):
                self.num_processes, self.process_id = num_processes, process_id""",
        "module.State().initialize(4, process_id=rank)",
    ),
    "lightning.fabric.plugins.environments.lightning": (
        """class LightningEnvironment:
            def set_global_rank(self, rank): self.global_rank = lambda: rank
            def set_world_size(self, size): self.world_size = lambda: size""",
        "e = module.LightningEnvironment(); e.set_global_rank(rank); e.set_world_size(4)",
    ),
}


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_framework_tells_the_rank(warpsan, built, tmp_path, name, is_late):
    """As on the second of two nodes. A late one has already launched a kernel."""
    definition, telling = FRAMEWORKS[name]
    path = tmp_path / f"{name.replace('.', '/')}.py"
    path.parent.mkdir(parents=True)
    path.write_text(definition)
    launching = "import ctypes_driver; ctypes_driver.launch()"
    steps = [launching, telling] if is_late else [telling, launching]
    script = "; ".join([f"import sys, {name} as module; rank = int(sys.argv[1])", *steps])
    env = {"PYTHONPATH": f"{tmp_path}:{Path(__file__).parent}/programs"}
    env["CUBIN"] = str(built / "places.cubin")
    both = ["sh", "-c", '"$@" 2 && "$@" 3', "sh", sys.executable, "-c", script]
    run = warpsan("fp", "--device=cpu", "--error-exitcode=9", *both, env=env)
    assert (run.status, run.report["ranks"]["reported"]) == (0, [2, 3]), run.text
    own = json.loads((tmp_path / "report.rank3.json").read_text())
    assert (own["ranks"]["size"], own["coverage"]["launches"]) == (4, 1)


def test_one_warpsan_a_node(native, tool, job, merged, tmp_path):
    for node in range(2):
        steps = {rank: PLANTED[rank] for rank in (2 * node, 2 * node + 1)}
        run = native(*tool(), *start("torchrun", job, steps), env=variables("srun", node, 2))
        assert "the missing ranks are not on this machine" in run.stderr
    assert files(tmp_path)[:3] == ["r.rank0.json", "r.rank0.rank0.json", "r.rank0.rank1.json"]
    for pattern in ("r.rank?.json", "r.*.json"):
        run = merged(pattern)
        assert_rank_two_is_first(run.stdout, run.report, [0, 1, 3])
        assert run.report["findings"][0]["count"] == 32


@pytest.mark.parametrize(
    ("starter", "status"),
    [("mpich", 9), ("srun", 9), ("flux in srun", 9), ("torchrun", 0), ("lightning", 0)],
)
def test_ranks_on_other_machines_are_not_clean(warpsan, job, starter, status):
    words = start(starter, job, {0: "halve", 1: "halve"}, size=6)
    run = warpsan("fp", "--device=cpu", "--error-exitcode=9", *words)
    assert (run.status, run.report["ranks"]["missing"]) == (status, [2, 3, 4, 5])
    assert "missing from it: ranks 2-5\n" in run.text
    assert ("NOT CHECKED" in run.text) == bool(status)


def test_a_launcher_whose_ranks_all_ran_elsewhere(warpsan, tmp_path):
    (tmp_path / "srun").symlink_to(shutil.which("true"))
    run = warpsan("fp", "--device=cpu", "--error-exitcode=9", tmp_path / "srun")
    assert run.status == 9
    assert "put warpsan inside the job's launcher" in run.text


def test_another_machine_s_file_at_the_log_s_path_is_left_alone(warpsan, job, tmp_path):
    (tmp_path / "empty").touch()
    for setting in (f"WARPSAN_LOG={tmp_path}/empty", "WARPSAN_RUN=1"):
        words = start("mpich", ["env", setting, *job], {0: "spoil print"})
        run = warpsan("fp", "--device=cpu", *words)
        assert (run.status, run.out, [f["kind"] for f in run.findings]) == (0, "nan\n", ["nan"])
    assert (tmp_path / "empty").read_bytes() == b""


def test_a_rank_without_device_work_is_not_missing(warpsan, job):
    words = ["sh", "-c", '[ $PMI_RANK = 0 ] || exec "$@"', "sh", *job]
    run = warpsan(
        "fp", "--device=cpu", "--error-exitcode=9", *start("mpich", words, {0: "", 1: "halve"}, 2)
    )
    assert (run.status, run.report["ranks"]["missing"]) == (0, [])
    assert run.report["remarks"] == ["rank 0: NOTHING WAS CHECKED: the program launched no kernel"]


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_killed_rank_is_named(native, tool, job, merged, is_inside):
    steps = {0: "halve", 1: "halve kill", 2: "halve"}
    inside = start("srun", tool() + job, steps, 3)
    native(*(inside if is_inside else tool() + start("srun", job, steps, 3)))
    run = merged()
    assert (run.returncode, run.report["ranks"]["cut_off"]) == (9, [1])
    assert "  cut off: rank 1\n" in run.stdout


@pytest.mark.parametrize(
    ("pattern", "setting", "name"),
    [
        ("a.b.json", "", "a.b.rank3.json"),
        (".hidden", "", ".hidden.rank3"),
        ("%q{RANK}.json", "", "3.json"),
        ("%%q{RANK}", "", "%q{RANK}.rank3"),
        ("%q{LOCAL_RANK}.json", "LOCAL_WORLD_SIZE=4", "3.json"),
        ("%q{LOCAL_RANK}.json", "LOCAL_WORLD_SIZE=4 WORLD_SIZE=8", "3.rank3.json"),
        ("%q{SLURM_PROCID}.json", "SLURM_PROCID=3 SLURM_NTASKS=4 WORLD_SIZE=8", "3.rank3.json"),
        ("r.json", "TORCHELASTIC_RESTART_COUNT=2", "r.rank3.restart2.json"),
        ("r.json", "RANK=0 WORLD_SIZE=1", "r.json"),
        ("r.json", "RANK=three", "r.json"),
        ("r.json", "RANK= NODE_RANK=1 LOCAL_WORLD_SIZE=4 WORLD_SIZE=8", "r.rank7.json"),
        ("r.json", "RANK= NODE_RANK=1 WORLD_SIZE=8", "r.json"),
        ("%q{FLUX_TASK_RANK}.json", "RANK= FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3", "2.json"),
        (
            "r.json",
            "RANK= FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1 SLURM_PROCID=1 SLURM_NTASKS=2",
            "r.json",
        ),
        ("r.json", "RANK= PMIX_RANK=0", "r.rank0.json"),
        ("r.json", "RANK= SLURM_PROCID=0 SLURM_NTASKS=8", "r.rank0.json"),
        ("r.json", "RANK= SLURM_PROCID=0 SLURM_NTASKS=8 ENVIRONMENT=BATCH", "r.json"),
        ("r.json", "RANK= SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1", "r.json"),
    ],
)
def test_the_name_of_a_rank_s_file(command, native, tmp_path, pattern, setting, name):
    env = {**variables("torchrun", 3, 4), **dict(pair.split("=") for pair in setting.split())}
    native(command, "fp", "--device=cpu", "--json", tmp_path / pattern, "true", env=env)
    assert files(tmp_path) == [name]


def test_a_stream_is_shared_by_all_ranks(command, native):
    words = [command, "fp", "--device=cpu", "--json=/dev/stdout", "true"]
    run = native(*words, env=variables("srun", 1, 2))
    assert json.loads(run.stdout)["ranks"]["reported"] == [1]


def test_a_script_that_copies_its_rank_stays_one_rank(native, tool, job, tmp_path):
    words = start("torchrun", job, {1: "spoil"})
    native(*tool(), *words, env=variables("srun", 1, 4))
    assert files(tmp_path) == ["r.rank1.json"]


def test_dumps_name_their_rank(warpsan, job, tmp_path):
    words = start("mpich", job, {0: "spoil", 1: "spoil"}, 2)
    run = warpsan("fp", "--device=cpu", "--dump-on-error", tmp_path / "dumps", *words)
    names = files(tmp_path / "dumps")
    assert [name[:15] for name in names] == ["rank-0-process-", "rank-1-process-"]
    assert all(name in run.text for name in names)


@pytest.mark.parametrize(
    ("name", "steps"),
    [("diverge", "branch:3"), ("port", "branch:9 reset reset reset"), ("fence", "race")],
)
def test_every_tool_s_ranks_add_up_as_its_processes_do(warpsan, job, merged, name, steps):
    def body(run):
        return [line for line in run.text.splitlines() if "|" in line or "SUMMARY" in line]

    ranked = start("srun", job, {0: steps, 1: steps}, 2)
    options = ["--device=cpu", "--seed=1", "--refresh=0"]
    plain = warpsan(name, *options, *ranked[:2], ranked[2].replace("SLURM", "X"))
    run = warpsan(name, *options, *ranked)
    assert run.problems and all(finding["ranks"] == [0, 1] for finding in run.findings)
    assert [f["count"] for f in run.findings] == [f["count"] for f in plain.findings]
    assert name == "fence" or body(run) == body(plain)
    assert merged("report.rank*.json").stdout == run.text


def test_a_signal_after_the_program_s_end_does_not_cost_the_report(tool, job, tmp_path):
    """A launcher ends the other ranks once one has failed. The pipe holds this one back."""
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reader, True)
    words = [*tool("--log-file", tmp_path / "pipe"), *job, "spoil"]
    filler = os.open(tmp_path / "pipe", os.O_WRONLY | os.O_NONBLOCK)
    os.write(filler, b"\n" * (1 << 20))
    with subprocess.Popen(words, stderr=subprocess.PIPE) as launcher, open(reader, "rb") as pipe:
        path = tmp_path / "r.json"
        wait_until(lambda: path.exists() and not json.loads(path.read_text())["cut_off"])
        launcher.terminate()
        os.close(filler)
        assert b"ERROR SUMMARY: 1 errors" in pipe.read()
        assert b"ERROR SUMMARY: 1 errors" in launcher.stderr.read()
