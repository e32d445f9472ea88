"""The host's place of launches and copies, on the CPU device. PYTHONS names more interpreters."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "gpu/programs/places.cu"
SCRIPT = Path(__file__).parent / "programs/python_places.py"


@pytest.fixture
def on_device(places, built):
    def call(*words, options=(), env=None):
        env = {"CUBIN": str(built / "places.cubin"), **(env or {})}
        return places(*words, options=["--device=cpu", *options], env=env)

    return call


@pytest.fixture(params=[sys.executable, *os.environ.get("PYTHONS", "").split()])
def python(request):
    return request.param


@pytest.mark.parametrize("program", ["places-optimised", "places-debug"])
def test_immediate_caller(on_device, built, assert_callers, program):
    assert_callers(on_device(built / program))


def test_caller_without_debug_information(on_device, built):
    stacks = [note["stack"] for note in on_device(built / "places-plain")]
    assert {frame["function"] for [frame] in stacks} == {"main", "cudaHelper(float*)"}
    assert {frame["source"] for [frame] in stacks} == {None}


def test_whole_stack(on_device, built, line):
    notes = on_device(built / "places-optimised", options=["--backtrace"])
    for kernel, inner, outer in [
        ("generic", "generic", "inlined"),
        ("by_call", "by_call", "helper"),
    ]:
        [stack] = [note["stack"] for note in notes if kernel in note["kernel"]]
        assert [f["source"] for f in stack[:2]] == [line(SOURCE, inner), line(SOURCE, outer)]
        assert (stack[1]["function"], stack[-1]["function"]) == ("main", "_start")


def test_equal_stacks_share_an_entry(on_device, built):
    notes = on_device(built / "places-debug")
    entries = [note["entry"] for note in notes if "repeated" in note["kernel"]]
    assert len(entries) == 5 and len(set(entries)) == 1
    assert len({note["entry"] for note in notes}) == len(notes) - 4


def test_rebuilt_program_gives_no_lines(on_device, built, tmp_path):
    program = shutil.copy(built / "places-debug", tmp_path)
    notes = on_device("sh", "-c", f"{program} && touch -d 2001-01-01 {program}")
    assert {(f["function"], f["source"], f["object"]) for n in notes for f in n["stack"]} == {
        (None, None, program)
    }


def python_frames(note):
    return [(frame["function"], frame["source"]) for frame in note["stack"] if not frame["object"]]


def test_python_frames(on_device, python, line):
    released, held = on_device(python, SCRIPT, "nested")
    assert python_frames(released) == [
        ("inner", line(SCRIPT, "inner")),
        ("nested", line(SCRIPT, "nested")),
        ("<module>", line(SCRIPT, "start")),
    ]
    assert (released["source"], held["source"]) == (line(SCRIPT, "inner"), line(SCRIPT, "with gil"))
    assert (released["step"], released["phase"], released["module"]) == (0, "", None)


@pytest.mark.parametrize("whole", [False, True])
def test_library_frames_are_not_the_users(on_device, python, line, whole):
    [note] = on_device(python, SCRIPT, "through_library", options=["--backtrace"] * whole)
    assert note["source"] == line(SCRIPT, "through library")
    assert any("contextlib" in source[0] for _, source in python_frames(note)) == whole


def test_kinds_of_frame(on_device, python, line):
    generator, *inits = on_device(python, SCRIPT, "kinds_of_frame")
    assert generator["source"] == line(SCRIPT, "generator")
    expected = [line(SCRIPT, name) for name in ("init", "made", "start")]
    assert all([source for _, source in python_frames(note)] == expected for note in inits)
    assert len(inits) == 200 and len({note["entry"] for note in inits}) < 5


def test_code_that_comes_and_goes(on_device, python):
    sources = [note["source"] for note in on_device(python, SCRIPT, "cells")]
    assert sources == [[f"/notebook/größe-€-😀-{cell}.py", 1] for cell in range(50)]


def test_threads(on_device, python, line):
    sources = [note["source"] for note in on_device(python, SCRIPT, "threads")]
    assert sources == [line(SCRIPT, "work")] * 400


@pytest.mark.parametrize(
    ("name", "module"), [("modules", "layers.2"), ("modules_without_answer", None)]
)
def test_launch_waits_for_names_but_not_for_ever(on_device, python, name, module):
    [note] = on_device(python, SCRIPT, name)
    assert note["module"] == module


def test_deep_stack_keeps_its_innermost_frames(on_device, python, line):
    [note] = on_device(python, SCRIPT, "deep")
    assert python_frames(note) == [("deep", line(SCRIPT, "deep"))] * 256


def test_isolated_python_still_has_lines(on_device, python, line):
    start = f"import runpy, sys; sys.path.append({str(SCRIPT.parent)!r}); "
    start += f"runpy.run_path({str(SCRIPT)!r})"
    assert on_device(python, "-I", "-c", start, "inner")[0]["source"] == line(SCRIPT, "inner")


@pytest.mark.parametrize("has_own", [False, True])
def test_python_starts_as_without_warpsan(warpsan, native, python, tmp_path, has_own):
    if has_own:
        (tmp_path / "sitecustomize.py").write_text("print('own')")
    show = "import sys; print(sys.path, sys.modules.get('sitecustomize'), "
    show += "sorted(set(sys.modules) - {'_warpsan', '__future__'}))"
    env = {"PYTHONPATH": str(tmp_path)}
    expected = native(python, "-c", show, env=env)
    run = warpsan("fp", "--device=cpu", python, "-c", show, env=env)
    assert run.out == expected.stdout and run.out.startswith("own") == has_own
    assert "sitecustomize" not in run.text


def test_unknown_framework_version_is_reported(warpsan, python, tmp_path):
    (tmp_path / "torch.py").write_text("answer = 42")
    show = "import torch; print(torch.answer, type(torch.__loader__).__name__)"
    run = warpsan("fp", "--device=cpu", python, "-c", show, env={"PYTHONPATH": str(tmp_path)})
    assert (run.status, run.out) == (0, "42 SourceFileLoader\n")
    assert "places will be less exact: the pytorch hook gave" in run.text
