import pytest
from python_checks import Project, stage_package


@pytest.fixture(scope="session")
def built(programs):
    if not (programs / "cpu").is_dir():
        pytest.skip("a sanitized build has no CUDA programs for the CPU device")
    return programs / "cpu"


@pytest.fixture
def project(command, built, tmp_path):
    """A folder for Python scripts, which can import `warpsan` and `kernels`."""
    return Project(tmp_path, [stage_package(command, tmp_path)], built / "library.so")


@pytest.fixture
def on_cpu(warpsan, built):
    """Runs a program of tests/cpu on the CPU device in strict mode."""

    def call(name, *words, tool="fp", options=()):
        run = warpsan(tool, "--device=cpu", "--strict", *options, built / name, *words, timeout=120)
        assert run.report["device"] == "cpu"
        return run

    return call


@pytest.fixture
def checked_on_cpu(on_cpu):
    """Runs a program under fp, and asserts that no probe changed it and nothing was left out."""

    def call(*words, status=0, options=()):
        expected, run = on_cpu(*words, tool="none"), on_cpu(*words, options=options)
        assert expected.status == status, expected.text
        assert (run.status, run.out) == (status, expected.out), run.text
        assert run.coverage["unchecked"] == []
        assert run.coverage["checked"] > 0, run.text
        return run

    return call
