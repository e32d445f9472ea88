"""Each tool's report is the same whether a process is read at the job's end or long before."""

import pytest

# So that a finding cannot go on pointing into freed memory.
SPOILED_HEAP = {"MALLOC_PERTURB_": "165"}


@pytest.fixture
def job(programs):
    return [programs / "job", programs / "job.cubin"]


def places(run):
    return [(f["kind"], f["kernel"], f["line"], f["instruction"], f["sass"]) for f in run.findings]


@pytest.mark.parametrize(
    ("tool", "steps"),
    [
        ("fp", "spoil print"),
        ("fp --screen", "spoil print"),
        ("fence", "race"),
        ("diverge", "branch"),
        ("port", "branch reset reset"),
    ],
)
def test_the_first_of_many_processes_keeps_its_findings(warpsan, job, tool, steps):
    def run_with(others):
        script = f'"$@" {steps}; for i in $(seq {others}); do "$@"; done'
        words = [*tool.split(), "--device=cpu", "sh", "-c", script, "sh", *job]
        return warpsan(*words, env=SPOILED_HEAP)

    alone, among_many = run_with(0), run_with(20)
    assert alone.findings and not among_many.report["incomplete"]
    assert set(places(alone)) <= set(places(among_many))
    assert alone.coverage == among_many.coverage


def test_a_nan_after_many_device_resets_is_found(warpsan, job):
    run = warpsan("fp", "--device=cpu", *job, "restart:40", "spoil")
    assert [(f["launch"], f["count"], f["count_exact"]) for f in run.findings] == [(41, 32, True)]


def test_the_watchdog_outlasts_many_device_resets(warpsan, job, cpu_as_gpu):
    run = warpsan("hang", *job, "restart:40", "halve", env=cpu_as_gpu)
    assert (run.status, run.report["incomplete"], run.coverage["launches"]) == (0, False, 41)
