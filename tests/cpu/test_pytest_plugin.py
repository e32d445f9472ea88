"""`pytest --warpsan` on the CPU device."""

import re

import pytest

PLUGIN = ["-p", "warpsan.pytest_plugin"]
ON_CPU = [*PLUGIN, "--warpsan", "--warpsan-device", "cpu"]
TESTS = """
    import unittest
    import kernels, pytest

    def test_first(): kernels.root(-1)
    def test_healthy(): kernels.root(1)
    def test_same_instruction(): kernels.start_root(-2, 20000)
    def test_warning(): kernels.clamped_root(-1)
    def test_no_launch(): pass
    def test_own_failure(): assert kernels.root(-3) == 0

    @pytest.mark.warpsan_ignore
    def test_ignored(): kernels.root(-4)

    @pytest.mark.xfail(strict=True)
    def test_expected(): kernels.root(-5)

    @pytest.fixture
    def spoils_later():
        yield
        kernels.root(-6)

    def test_teardown(spoils_later): pass

    def test_skips():
        kernels.root(-7)
        pytest.skip()

    class Case(unittest.TestCase):
        def test_it(self): kernels.root(-8)
        def test_skips(self):
            kernels.root(-9)
            self.skipTest("")
"""


@pytest.mark.parametrize("way", ["alone", "xdist", "launcher"])
def test_the_test_in_which_an_error_is_born_fails(project, command, way):
    words = [*ON_CPU, "--strict-markers", *(["-n", "2"] if way == "xdist" else [])]
    before = [command, "fp", "--device=cpu"] if way == "launcher" else []
    run, outcomes = project.pytest(TESTS, *words, before=before)
    failed = "first same_instruction own_failure skips".split()
    assert outcomes == {
        **{f"test_{name}": "FAILED" for name in failed},
        **{f"test_{name}": "PASSED" for name in "healthy warning no_launch ignored".split()},
        **{"test_expected": "XFAIL", "test_teardown": "ERROR PASSED"},
        **{"Case::test_it": "FAILED", "Case::test_skips": "FAILED"},
    }
    assert set(re.findall(r"sqrt\(-(\d)\)", run.out)) - {"5"} == set("1236789")
    assert "assert nan == 0" in run.out and "outside the tests" not in run.out
    assert run.status == 1 and run.text.count("ERROR SUMMARY") == 1


def test_without_the_option_nothing_starts(project):
    tests = """
        import os, pytest
        @pytest.mark.warpsan_ignore
        def test_it(): assert "WARPSAN_LOG" not in os.environ
        """
    run, outcomes = project.pytest(tests, *PLUGIN, "--strict-markers")
    assert (outcomes, run.text) == ({"test_it": "PASSED"}, "")


def test_an_error_outside_the_tests_fails_the_session(project):
    project.write("conftest.py", "import kernels; kernels.root(-1)")
    run, outcomes = project.pytest(
        "def test_it(): pass", *ON_CPU, "--warpsan-option=json=report.json"
    )
    assert (run.status, outcomes, len(run.problems)) == (1, {"test_it": "PASSED"}, 1)
    assert "errors outside the tests" in run.out and "sqrt(-1)" in run.out


def test_a_wrong_option_is_a_usage_error(project):
    run, _ = project.pytest("", *ON_CPU, "--warpsan-option=colour")
    assert run.status == 4 and "no option --colour" in run.text


def test_a_healthy_test_needs_no_report(project):
    """A report costs a fork of the launcher. The session's end needs one."""
    tests = """
        import kernels, pytest
        from warpsan._run import Run

        @pytest.mark.parametrize("x", range(300))
        def test_it(x, monkeypatch):
            monkeypatch.setattr(Run, "report", None)
            kernels.clamped_root(x - 100)
        """
    run, outcomes = project.pytest(tests, *ON_CPU)
    assert (run.status, set(outcomes.values()), len(outcomes)) == (0, {"PASSED"}, 300)
