"""How the launcher chooses a device."""

import ctypes
from pathlib import Path

import pytest

PRINT_SETTINGS = ["sh", "-c", 'echo "$WARPSAN_STRICT,$WARPSAN_SEED"']
NOTICE = "warpsan: there is no NVIDIA driver, so the program runs on the CPU device\n"


@pytest.fixture
def without_a_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    pytest.skip("this machine has NVIDIA's driver")


@pytest.fixture
def with_driver(programs):
    return {"LD_LIBRARY_PATH": str(programs / "mock")}


@pytest.mark.usefixtures("without_a_driver")
def test_auto_says_when_it_takes_the_cpu(warpsan):
    run = warpsan("fp", "true")
    assert (run.status, run.report["device"]) == (0, "cpu")
    assert run.text.startswith(NOTICE)


@pytest.mark.usefixtures("without_a_driver")
def test_the_gpu_needs_its_driver(warpsan):
    run = warpsan("fp", "--device", "gpu", "echo", "ran")
    assert (run.status, run.out) == (2, "")
    assert warpsan("selftest").status == 77


@pytest.mark.parametrize(("asked", "taken"), [("auto", "gpu"), ("gpu", "gpu"), ("cpu", "cpu")])
def test_with_a_driver(warpsan, with_driver, asked, taken):
    run = warpsan("fp", "--device", asked, "sh", "-c", 'echo "$LD_PRELOAD"', env=with_driver)
    assert run.report["device"] == taken
    assert ("cudart" in run.out) == (taken == "cpu")
    assert NOTICE not in run.text


@pytest.mark.parametrize("option", ["--strict", "--seed=0", "--arch=sm_80", "--multiprocessors=8"])
def test_the_gpu_refuses_the_cpus_options(warpsan, with_driver, option):
    run = warpsan("fp", option, "echo", "ran", env=with_driver)
    assert (run.status, run.out) == (2, "")
    assert "only on the CPU device" in run.text


def test_only_options_set_the_cpus_settings(warpsan):
    assert warpsan("fp", "--device=cpu", "--strict", "--seed=12", *PRINT_SETTINGS).out == "1,12\n"
    stale = {"WARPSAN_STRICT": "1", "WARPSAN_SEED": "3"}
    assert warpsan("fp", "--device=cpu", *PRINT_SETTINGS, env=stale).out == ",\n"


def test_an_old_gpu_is_refused_by_name(warpsan, with_driver, programs):
    env = {**with_driver, "MOCK_SM": "70"}
    words = [programs / "mock-program", programs / "fixtures/samples.cubin", "first"]
    for run in (warpsan("selftest", env=env), warpsan("fp", *words, env=env)):
        assert "the GPU is sm_70, which is too old; warpsan supports sm_75" in run.text


def test_another_host_is_refused_by_name(native, tmp_path):
    target = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    done = native("cmake", "-S", Path(__file__).parents[2], "-B", tmp_path, *target)
    assert done.returncode and "only on x86-64 hosts, and this one is aarch64" in done.stderr
