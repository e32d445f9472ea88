"""The selftest before the first run on an untried architecture, with the CPU device as the GPU."""

import shutil

import pytest
from architectures import IN_FULL

NOTICE = "sm_86 was never tried on hardware, so a selftest runs first"


@pytest.fixture
def on_gpu(warpsan, built, cpu_as_gpu, tmp_path):
    def call(sm, program, **env):
        env = {**cpu_as_gpu, "WARPSAN_ARCH": sm, "XDG_STATE_HOME": str(tmp_path / "state"), **env}
        return warpsan("fp", "--error-exitcode=9", built / program, env=env)

    return call


def test_a_pass_is_remembered(on_gpu):
    first, second = (on_gpu("86", "variance-ampere", WARPSAN_STRICT="") for _ in range(2))
    assert NOTICE in first.text and "the selftest passed\n" in first.text
    assert "selftest" not in second.text
    for run in (first, second):
        assert run.report["device"] == "gpu" and run.coverage["checked"] == 1, run.text
        assert [finding["kind"] for finding in run.problems] == ["nan"]


def test_after_a_failure_nothing_is_rewritten(on_gpu, tmp_path):
    """This GPU's compiler works once, which is for the native run."""
    ptxas = tmp_path / "ptxas"
    ptxas.write_text(f'#!/bin/sh\nmkdir "$0.used" && exec "{shutil.which("ptxas")}" -O0 "$@"\n')
    ptxas.chmod(0o755)
    for outcome in ("failed", "could not run"):
        run = on_gpu("86", "variance-ampere", WARPSAN_PTXAS=str(ptxas), WARPSAN_STRICT="")
        assert NOTICE in run.text and f"the selftest {outcome} on GPU 0" in run.text
        assert [entry["reason"] for entry in run.coverage["unchecked"]] == ["selftest-failed"]
        assert (run.status, run.findings) == (9, []) and "NOTHING WAS CHECKED" in run.text
        assert run.out


@pytest.mark.skipif(IN_FULL != "90", reason="the programs are built for another architecture")
def test_hopper_needs_none(on_gpu):
    run = on_gpu("90", "fast_pow_relu")
    assert "selftest" not in run.text and run.coverage["checked"] > 0
