import ctypes
import multiprocessing
import sys

import pytest


def exit_with_compute_major():
    driver, major = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
    compute_capability_major = 75
    if driver.cuInit(0) == 0:
        driver.cuDeviceGetAttribute(ctypes.byref(major), compute_capability_major, 0)
    sys.exit(major.value)


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """Asks in a child, since a process that has initialised the driver cannot fork safely."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("the GPU tests were skipped: there is no NVIDIA driver")
    child = multiprocessing.get_context("fork").Process(target=exit_with_compute_major)
    child.start()
    child.join()
    if child.exitcode != 9:
        pytest.skip("the GPU tests were skipped: there is no sm_90 GPU")


@pytest.fixture
def checked(warpsan, native):
    """Runs a program under fp, and asserts that nothing changed and nothing was left out."""

    def call(*words, **options):
        expected, run = native(*words, **options), warpsan("fp", *words, **options)
        assert (run.status, run.out) == (expected.returncode, expected.stdout), run.text
        assert run.status != 90, run.text
        assert run.coverage["unchecked"] == []
        assert run.coverage["checked"] > 0, run.text
        return run

    return call
