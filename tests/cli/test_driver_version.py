"""The oldest driver that works."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src"


@pytest.fixture
def driver(programs):
    return lambda version: {"LD_LIBRARY_PATH": str(programs / "mock"), "MOCK_VERSION": str(version)}


@pytest.mark.parametrize("words", ["fp echo ran", "hang --device=gpu echo ran", "litmus MP"])
def test_an_older_driver_is_named_with_the_oldest_that_works(warpsan, driver, words):
    run = warpsan(*words.split(), env=driver(12040))
    assert (run.status, run.out) == (2, "")
    assert "is for CUDA 12.4" in run.text and "CUDA 12.5 or later (driver 555" in run.text


def test_the_cpu_device_needs_no_driver(warpsan, driver):
    assert warpsan("fp", "--device=cpu", "echo", "ran", env=driver(11080)).out == "ran\n"


@pytest.mark.parametrize("words", ["fp", "fence --stress=none --runs=1"])
def test_the_oldest_driver_checks_kernels(warpsan, driver, programs, words):
    program = [programs / "mock-program", programs / "fixtures/samples.cubin", "first"]
    run = warpsan(*words.split(), *program, env=driver(12050))
    assert (run.status, run.coverage["checked"]) == (0, 1), run.text


def test_the_newest_call_that_the_agent_needs_is_of_that_version(command):
    """cudaTypedefs.h lists each call's versions, and cuda.h picks one by a suffix such as _v2."""
    cache = (command.parent.parent / "CMakeCache.txt").read_text()
    include = Path(re.search("^CUDA_INCLUDE:PATH=(.*)", cache, re.MULTILINE)[1])
    header, types = ((include / name).read_text() for name in ("cuda.h", "cudaTypedefs.h"))
    table, needed = (SOURCE / "agent/driver.h").read_text(), []
    for call in re.findall(r"X\((cu\w+)\)", table):
        versions = sorted({int(v) for v in re.findall(rf"PFN_{call}_v(\d{{4,}})", types)})
        suffix = re.search(rf"#define {call}\s.*{call}_v(\d)", header)
        if f"#undef {call}\n" in table:
            suffix = None
        needed.append(versions[: int(suffix[1]) if suffix else 1][-1])
    assert len(needed) > 50 and max(needed) == 12050


@pytest.mark.parametrize("words", [["fp", "--device=cpu", "true"], ["selftest", "--device=cpu"]])
def test_a_library_that_the_cpu_device_lacks_is_named(warpsan, tmp_path, words):
    (tmp_path / "libdw.so.1").touch()
    run = warpsan(*words, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert (run.status, run.report) == (2, None)
    assert "the CPU device cannot be loaded" in run.text
    assert "libdw.so.1" in run.text and "install elfutils" in run.text
