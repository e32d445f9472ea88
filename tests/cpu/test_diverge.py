"""`warpsan diverge` and the divergence benchmark on the CPU device."""

import json

import pytest
from diverge_checks import DivergeChecks, check_stack, counts


class TestDiverge(DivergeChecks):
    crowd = 10

    @pytest.fixture
    def under(self, on_cpu):
        return lambda tool, name, *options: on_cpu("branches", name, tool=tool, options=options)

    @pytest.fixture
    def device_name(self, warpsan):
        run = warpsan("litmus", "--device=cpu", "--iterations=1", "MP")
        return run.report["device_name"]


@pytest.mark.parametrize("program", [("algorithms", "thrust_sort"), ("double_libm",)])
def test_counting_changes_no_result(on_cpu, program):
    run = on_cpu(*program, tool="diverge")
    assert (run.status, run.out) == (0, on_cpu(*program, tool="none").out)
    assert run.report["branches"] and run.coverage["unchecked"] == []


def test_processes_add_up(warpsan, built):
    run = warpsan(
        "diverge", "--device=cpu", "sh", "-c", '"$0" sides; "$0" sides', built / "branches"
    )
    [finding], [branch] = run.findings, run.report["branches"]
    assert counts(finding) == counts(branch) == (320, 160, 32 * 320)


@pytest.mark.parametrize("cycles", [-1, "13", None, 1e9])
def test_a_bad_cost_in_the_profile_is_named(warpsan, tmp_path, cycles):
    path = tmp_path / "profile.json"
    devices = {"a GPU": {"divergence": {"branch_cycles": cycles}}}
    path.write_text(json.dumps({"version": 1, "devices": devices}))
    run = warpsan("diverge", "--device=cpu", "--profile", path, "true")
    assert run.status == 2 and "needs branch_cycles" in run.text


def test_tune_on_the_cpu_emulates_and_saves_nothing(warpsan, tmp_path):
    run = warpsan("tune", "--device=cpu", "--profile", tmp_path / "profile.json")
    assert run.status == 0 and not (tmp_path / "profile.json").exists()
    check_stack(run.report["divergence"])
    assert run.report["divergence"]["single"]["fit"] is None


def test_tune_adds_its_fit_to_an_older_profile(warpsan, programs, cpu_as_gpu, tmp_path):
    path, old = tmp_path / "profile.json", (programs / "fixtures/version1.profile").read_text()
    path.write_text(old)
    run = warpsan("tune", "--only=divergence", "--profile", path, env=cpu_as_gpu)
    assert run.status == 0, run.text
    saved = json.loads(path.read_text())
    cost = saved["devices"].pop(run.report["device_name"])["divergence"]
    assert saved == json.loads(old)
    # This device's clock gains 32 a step, and a split adds one step: its part's BSYNC.
    fit = run.report["divergence"]["single"]["fit"]
    assert cost.items() <= fit.items() and (fit["branch_cycles"], fit["worst_residual"]) == (32, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--only=all"], "stress or divergence"), (["--device=cpu", "--only=stress"], "no stress")],
)
def test_wrong_calls_of_tune(warpsan, words, message):
    run = warpsan("tune", *words)
    assert run.status == 2 and message in run.text


def test_the_example_has_the_counts_of_its_sequences(on_cpu):
    def steps(x):
        return 0 if x == 1 else 1 + steps(3 * x + 1 if x % 2 else x // 2)

    warps = [[steps(first + lane) for lane in range(32)] for first in range(2, 4098, 32)]
    expected = [(max(warp), len(set(warp)) - 1, sum(warp)) for warp in warps]
    [finding] = on_cpu("collatz", tool="diverge").findings
    assert counts(finding) == tuple(map(sum, zip(*expected)))
