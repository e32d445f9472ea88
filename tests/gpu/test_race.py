"""`race` on the GPU."""

import sys

import pytest
from race_checks import PROGRAMS, RaceChecks, marked


class TestRace(RaceChecks):
    @pytest.fixture
    def device(self):
        return ["--device=gpu"]


def test_triton_and_pytorch_get_both_lines_and_their_own_words(warpsan):
    pytest.importorskip("triton")
    words = [sys.executable, PROGRAMS / "racy_python.py"]
    run = warpsan("race", *words)
    found = {finding["missing"]: finding for finding in run.problems}
    assert len(run.problems) == len(found) == 2, run.text
    for name, missing, advice in (
        ("reverse", "synchronisation", "tl.debug_barrier()"),
        ("side_stream", "stream-order", "wait_stream()"),
    ):
        assert advice in found[missing]["advice"], run.text
        for line in marked("racy_python.py", name, "access"):
            assert f" {line} | " in run.text or f"racy_python.py:{line}" in run.text, run.text
    run = warpsan("race", *words, "fixed")
    assert (run.status, run.problems) == (0, []), run.text


@pytest.mark.parametrize("library", ["cublas", "cub", "flash_attention"])
def test_a_tuned_library_is_silent_and_unchanged(warpsan, native, library):
    pytest.importorskip("torch")
    words = [sys.executable, PROGRAMS / "tuned_libraries.py", library]
    run = warpsan("race", *words)
    assert (run.status, run.out, run.problems) == (0, native(*words).stdout, []), run.text
    assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
