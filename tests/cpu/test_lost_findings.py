"""No finding is lost to the state of a stream, or to the number of other findings."""

import json
import os
import signal
import subprocess

import pytest


@pytest.fixture
def job(built, programs):
    return [programs / "job", programs / "job.cubin"]


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("closing", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-", ""])
def test_findings_outlast_a_closed_or_unread_stderr(command, job, tmp_path, unread_pipe, closing):
    path = tmp_path / "r.json"
    words = [command, "fp", "--device=cpu", "--error-exitcode=9", "--refresh=0.01", "--json", path]
    # The second finding comes once the first has been reported.
    script = f'"$@" spoil; until grep -qs sqrt {path}; do sleep 0.01; done; "$@" overflow00'
    words = ["sh", "-c", f'exec "$@" {closing}', "sh", *words, "sh", tmp_path / "script"]
    (tmp_path / "script").write_text(script)
    run = subprocess.run([*words, *job], stderr=unread_pipe, timeout=120, check=False)
    report = json.loads(path.read_text())
    assert (run.returncode, report["incomplete"]) == (9, False)
    assert {finding["kernel"] for finding in report["findings"]} == {"spoil", "overflow00"}


@pytest.mark.parametrize(("step", "status"), [("spoil", 2), ("halve", 0)])
def test_findings_that_went_nowhere_fail_the_run(command, job, unread_pipe, step, status):
    words = [command, "fp", "--device=cpu", *job, step]
    assert subprocess.run(words, stderr=unread_pipe, check=False).returncode == status


def test_fence_s_runs_outlast_an_unread_stderr(command, job, tmp_path, unread_pipe, cpu_as_gpu):
    words = [command, "fence", "--runs=1", "--stress=none", "--json", tmp_path / "r.json"]
    env = {**os.environ, **cpu_as_gpu}
    subprocess.run([*words, *job, "halve"], stderr=unread_pipe, env=env, check=True)
    assert json.loads((tmp_path / "r.json").read_text())["coverage"]["checked"] == 1


def test_inspect_s_file_outlasts_an_unread_stdout(command, job, tmp_path, unread_pipe):
    words = [command, "inspect", "--sass", "--json", tmp_path / "r.json", job[1]]
    subprocess.run(words, stdout=unread_pipe, check=True)
    assert json.loads((tmp_path / "r.json").read_text())["coverage"]["checked"] > 0


def test_the_program_finds_its_streams_as_they_were(command, unread_pipe):
    words = [command, "fp", "--device=cpu", "sh", "-c"]
    closed = ["sh", "-c", 'exec "$@" <&- 2>&-', "sh", *words]
    subprocess.run([*closed, "[ ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/2 ]"], check=True)
    run = subprocess.run([*words, "echo"], stdout=unread_pipe, check=False)
    assert run.returncode == -signal.SIGPIPE


@pytest.fixture
def crowded(warpsan, built):
    """The findings of a scenario, without the many that make it crowded."""

    def call(scenario):
        run = warpsan("fp", "--device=cpu", built / "origins", scenario)
        assert (run.status, run.report["incomplete"]) == (0, False), run.text
        [crowd] = [f for f in run.findings if f["kernel"].startswith("mask")]
        assert (crowd["severity"], crowd["count"], crowd["count_exact"]) == ("note", 19200, True)
        return [finding for finding in run.findings if finding is not crowd]

    return call


def test_a_value_reaches_the_host_after_thousands_of_other_origins(crowded):
    [inf] = crowded("late_copy")
    assert (inf["severity"], inf["fates"][-1]["fate"]) == ("error", "host")


def test_an_inf_causes_a_nan_after_thousands_of_other_origins(crowded):
    inf, nan = crowded("late_nan")
    assert (nan["cause"]["finding"], inf["fates"][-1]["fate"]) == (0, "host")


def test_launches_that_overtake_one_another_add_up(crowded):
    assert [(f["count"], f["count_exact"]) for f in crowded("one_finding")] == [(34, True)]


def test_a_count_that_cannot_be_shared_out_is_a_lower_bound(crowded):
    counts = [(f["severity"], f["count"], f["count_exact"]) for f in crowded("two_findings")]
    assert counts == [("error", 2, False), ("note", 1, False)]


def test_a_launch_does_not_get_the_births_of_one_that_runs_beside_it(crowded):
    counts = [(f["severity"], f["count"], f["count_exact"]) for f in crowded("overlap")]
    assert counts == [("error", 1, False), ("note", 1, False)]
