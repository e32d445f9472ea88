"""Reports of runs that still go on, are killed, or find the disk full."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import time

import pytest
from waiting import wait_until

OVERFLOWS = [f"overflow{high}{low}" for high in range(4) for low in range(4)]


class Running:
    def __init__(self, words, folder):
        self.path, self.errors = folder / "out/r.json", folder / "stderr"
        with open(self.errors, "wb") as errors:
            self.launcher = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
                env={**os.environ, "TMPDIR": str(folder)},
            )

    @property
    def text(self):
        return self.errors.read_text()

    @property
    def report(self):
        return json.loads(self.path.read_text()) if self.path.exists() else {"findings": []}

    @property
    def printed(self):
        return re.findall(r"^\[live\] (?:error|warning): .*? in (\w+)", self.text, re.MULTILINE)

    @property
    def saved(self):
        return [finding["kernel"] for finding in self.report["findings"]]

    def go_on(self):
        self.launcher.stdin.write(b"\n")
        self.launcher.stdin.flush()

    def finish(self):
        """Waits for every process that holds its stdout."""
        self.launcher.communicate(timeout=60)
        return self.launcher.returncode


@pytest.fixture
def start(command, built, programs, tmp_path):
    started = []
    (tmp_path / "out").mkdir()

    def call(*steps, options=(), tool="fp", before=()):
        words = [command, tool, "--device=cpu", "--refresh=0.02", "--json", tmp_path / "out/r.json"]
        words += [*options, *before, programs / "job", programs / "job.cubin", *steps]
        started.append(Running(words, tmp_path))
        return started[-1]

    yield call
    for run in started:
        if run.launcher.returncode is None:
            os.killpg(run.launcher.pid, signal.SIGKILL)
            run.finish()


def test_findings_are_printed_once_and_saved_as_they_happen(start):
    run = start("spoil", "wait", "reset", "spoil", "reset", "overflow00", "wait")
    wait_until(lambda: run.printed)
    assert (run.saved, run.report["cut_off"], run.report["exit_code"]) == (["spoil"], True, None)
    assert "[live]     9 |     x[threadIdx.x] = sqrtf(" in run.text
    run.go_on()
    wait_until(lambda: len(run.printed) > 1)
    assert run.finish() == 0
    assert run.printed == run.saved == ["spoil", "overflow00"]
    assert (run.report["cut_off"], run.report["findings"][0]["count"]) == (False, 64)
    assert run.text.endswith("2 checked, 0 not checked\nERROR SUMMARY: 2 errors, 0 warnings\n")
    assert os.listdir(run.path.parent) == ["r.json"]


@pytest.mark.parametrize(
    ("tool", "steps"), [("fence", ["race"]), ("port", ["branch:200"]), ("hang", ["halve"])]
)
def test_every_tool_reports_early(start, tool, steps):
    run = start(*steps, "wait", tool=tool)
    wait_until(lambda: run.report.get("coverage", {}).get("checked"))
    assert tool == "hang" or wait_until(lambda: run.printed)
    assert run.finish() == 0


def test_what_is_printed_early_obeys_the_options(start, tmp_path):
    (tmp_path / "rules").write_text("version = 1\n[known]\nkernel = overflow00\n")
    options = ["--print-limit=2", "--suppressions", tmp_path / "rules"]
    run = start(*(f for name in OVERFLOWS[:5] for f in (name, "reset")), "wait", options=options)
    wait_until(lambda: "more findings follow" in run.text and len(run.saved) == 4)
    assert run.printed == OVERFLOWS[1:3]
    assert run.finish() == 0


def test_refresh_can_be_turned_off(start):
    run = start("spoil", "print", "wait", options=["--refresh=0"])
    run.launcher.stdout.readline()
    assert not run.path.exists()
    assert (run.finish(), run.printed, run.saved) == (0, [], ["spoil"])


def test_an_earlier_run_s_clean_report_does_not_outlast_a_killed_run(start):
    assert start("halve").finish() == 0
    run = start("wait", options=["--refresh=1000"])
    wait_until(lambda: run.report["cut_off"])


def test_ranks_below_the_launcher_are_saved_early_too(start, tmp_path):
    run = start("spoil", "wait", before=["env", "PMI_RANK=1", "PMI_SIZE=2"])
    wait_until(lambda: run.printed)
    own = json.loads((tmp_path / "out/r.rank1.json").read_text())
    assert (own["ranks"]["cut_off"], len(own["findings"])) == ([1], 1)
    assert ", rank 1, launch 1" in run.text


@pytest.mark.parametrize("seed", range(int(os.environ.get("WARPSAN_KILLS", 24))))
def test_a_kill_at_any_moment_leaves_all_that_was_reported(start, command, native, tmp_path, seed):
    draw = random.Random(seed)
    victim = ("launcher", "program", "all")[seed % 3]
    number = (signal.SIGKILL, signal.SIGTERM)[seed // 3 % 2]
    steps = [step for name in OVERFLOWS for step in (name, "reset", "halve:20", "sleep:5")]
    options = ["--refresh=0.002", "--html", tmp_path / "out/r.html"]
    run = start("pid", *steps, "wait", options=options)
    program = int(run.launcher.stdout.readline())
    wait_until(run.path.exists)
    deadline = time.monotonic() + draw.uniform(0, 0.2)
    while time.monotonic() < deadline:
        assert run.report["cut_off"]
        time.sleep(0.002)
    os.kill(
        {"launcher": run.launcher.pid, "program": program}.get(victim, -run.launcher.pid), number
    )
    if victim != "launcher" or number != signal.SIGKILL:
        run.launcher.wait(timeout=60)
    assert run.finish() == -number
    assert set(run.printed) <= set(run.saved)
    again = native(command, "report", "--error-exitcode=9", run.path)
    assert (again.returncode, run.report["cut_off"]) == (9, True)
    assert "the report is cut off" in again.stdout
    page = tmp_path / "out/r.html"
    assert not page.exists() or page.read_text().rstrip().endswith("</html>")


def test_a_failed_write_is_told_once_and_keeps_the_earlier_report(start):
    run = start("spoil", "wait", "reset", "overflow00", "wait", "reset", "overflow01", "wait")
    wait_until(lambda: run.printed)
    resource.prlimit(run.launcher.pid, resource.RLIMIT_FSIZE, (run.path.stat().st_size + 200,) * 2)
    for count in (2, 3):
        run.go_on()
        wait_until(lambda: len(run.printed) == count)
    message = f"cannot write {run.path}: File too large; the earlier report there is kept\n"
    assert run.text.count(message) == 1
    assert (run.finish(), run.saved, os.listdir(run.path.parent)) == (2, ["spoil"], ["r.json"])


def test_a_full_disk(command, native, built, programs, tmp_path):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=64k none {tmp_path} && cd {tmp_path}"
    if native(*private, mount).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = f"""{mount}
        "$@" spoil 2>/dev/null; cat /dev/zero >filler 2>/dev/null
        "$@" overflow00; echo $?; ls -A; cat r.json"""
    words = [command, "fp", "--device=cpu", "--json=r.json", programs / "job"]
    run = native(*private, script, "sh", *words, programs / "job.cubin")
    status, *names, report = run.stdout.split("\n", 3)
    assert (status, names) == ("2", ["filler", "r.json"])
    assert [finding["kernel"] for finding in json.loads(report)["findings"]] == ["spoil"]
    assert "cannot write r.json: No space left on device; the earlier report there" in run.stderr
    assert "born in overflow00" in run.stderr


def test_a_link_and_a_mode_outlast_the_replacement(start, tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "out/r.json").symlink_to("../real")
    run = start("spoil")
    assert (run.finish(), run.saved, run.path.is_symlink()) == (0, ["spoil"], True)
    assert run.path.stat().st_mode & 0o777 == 0o640
