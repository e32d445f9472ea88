"""How the launcher chooses a device."""

import ctypes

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


@pytest.mark.parametrize("option", ["--strict", "--seed=0"])
def test_the_gpu_refuses_the_cpus_options(warpsan, with_driver, option):
    run = warpsan("fp", option, "echo", "ran", env=with_driver)
    assert (run.status, run.out) == (2, "")
    assert "only on the CPU device" in run.text


def test_only_options_set_the_cpus_settings(warpsan):
    assert warpsan("fp", "--device=cpu", "--strict", "--seed=12", *PRINT_SETTINGS).out == "1,12\n"
    stale = {"WARPSAN_STRICT": "1", "WARPSAN_SEED": "3"}
    assert warpsan("fp", "--device=cpu", *PRINT_SETTINGS, env=stale).out == ",\n"
