"""warpsan.check() under the launcher on the mock driver, which can refuse twins."""

import pytest
from python_checks import Project

LAUNCH = """
        import ctypes, pathlib, warpsan
        from raised import raised
        driver, module, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        assert not driver.cuModuleLoadData(ctypes.byref(module), pathlib.Path("image").read_bytes())
        def launch(name):
            driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
            values = (ctypes.c_void_p * 2)(*[ctypes.addressof(function)] * 2)
            assert not driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, None, values, None)
"""


@pytest.fixture
def script(command, programs, tmp_path):
    (tmp_path / "image").symlink_to(programs / "fixtures/samples.cubin")

    def call(text, **env):
        env |= {"LD_LIBRARY_PATH": str(programs / "mock"), "ASAN_OPTIONS": "detect_leaks=0"}
        words = [command, "fp", "--json=report.json"]
        return Project(tmp_path).script(LAUNCH + text, before=words, env=env)

    return call


def test_each_birth_raises(script):
    script(
        """
        warpsan.start(device="gpu", json="report.json")
        for number in (1, 3):
            assert raised(launch, "first").findings[0]["launch"] == number
            assert raised(launch, "divide_integers") is None
        assert warpsan.health()["errors"] == 1
        """
    )


def test_an_unchecked_launch_raises_unless_it_is_ignored(script):
    script(
        """
        for _ in range(2):
            error = raised(launch, "first")
            assert type(error) is warpsan.Unchecked and error.findings == []
            assert "1 launch ran unchecked" in str(error) and "first" in str(error), error
        assert warpsan.health()["unchecked_launches"] == 2
        """,
        MOCK_REFUSE="1",
    )
    run = script(
        """
        with warpsan.check(), warpsan.ignore():
            launch("first")
        """,
        MOCK_REFUSE="1",
    )
    assert run.report["incomplete_reasons"] == ["nothing-checked"]
    assert run.coverage["skipped_launches"] == 1 and "Warning" not in run.text
