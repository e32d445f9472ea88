import subprocess
import sys

import pytest
from gpu.suites import is_alone, is_long

PRINT_COMPUTE_MAJOR = """
import ctypes
driver, major = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
driver.cuInit(0) or driver.cuDeviceGetAttribute(ctypes.byref(major), 75, 0)
print(major.value)
"""


def pytest_itemcollected(item):
    for mark, applies in (("long", is_long), ("alone", is_alone)):
        if applies(item.nodeid):
            item.add_marker(mark)


@pytest.fixture(scope="session", autouse=True)
def gpu():
    words = [sys.executable, "-c", PRINT_COMPUTE_MAJOR]
    if subprocess.run(words, capture_output=True, check=False).stdout != b"9\n":
        pytest.skip("the GPU tests were skipped: there is no sm_90 GPU")


@pytest.fixture
def checked(warpsan, native):
    """Runs a program under fp, and asserts that nothing changed and nothing was left out."""

    def call(*words, options=(), **keywords):
        expected = native(*words, **keywords)
        assert expected.returncode not in (1, 90), expected.stderr
        run = warpsan("fp", *options, *words, **keywords)
        assert (run.status, run.out) == (expected.returncode, expected.stdout), run.text
        assert run.coverage["unchecked"] == []
        assert run.coverage["checked"] > 0, run.text
        return run

    return call
