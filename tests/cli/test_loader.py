"""However a process comes by its driver, it is checked, and gets the one it would get natively."""

import subprocess
from pathlib import Path

import pytest

USUAL, COMPAT = "twin with abc\n", "twin from abc\n"


def build_opener(path, *flags):
    source = Path(__file__).with_name("mock_opener.c")
    subprocess.run(["cc", source, "-o", path, "-ldl", *flags], check=True)
    return path


@pytest.fixture(scope="module")
def opener(tmp_path_factory):
    return build_opener(tmp_path_factory.mktemp("opener") / "opener")


@pytest.fixture
def compat(programs, tmp_path):
    """A folder with a second driver, which prints another word."""
    folder = tmp_path / "compat"
    folder.mkdir()
    driver = (programs / "mock/libcuda.so.1").read_bytes()
    (folder / "libcuda.so.580.1").write_bytes(driver.replace(b"%s with %llx", b"%s from %llx"))
    for name in ("libcuda.so", "libcuda.so.1"):
        (folder / name).symlink_to("libcuda.so.580.1")
    return folder


@pytest.fixture
def job(warpsan, programs, compat, opener):
    """Runs a clean process, then a shell command that gets an image and a kernel with an Inf."""

    def call(start):
        script = f'"$PROGRAM" "$1" divide_integers >/dev/null; {start} "$1" first'
        env = {"PROGRAM": programs / "mock-program", "OPENER": opener}
        env |= {"COMPAT": compat, "MOCK": programs / "mock", "LD_LIBRARY_PATH": programs / "mock"}
        words = ["sh", "-c", script, "sh", programs / "fixtures/samples.cubin"]
        return warpsan("fp", "--error-exitcode=9", *words, env=env)

    return call


def assert_found(run, out):
    assert (run.status, run.out, run.report["incomplete_reasons"]) == (9, out, []), run.text
    assert [finding["kernel"] for finding in run.findings] == ["first"]
    assert "ld.so" not in run.text


@pytest.mark.parametrize(
    ("start", "out"),
    [
        ('LD_LIBRARY_PATH="$COMPAT:$LD_LIBRARY_PATH" "$PROGRAM"', COMPAT),
        ('LD_LIBRARY_PATH="$MOCK:$LD_LIBRARY_PATH" "$PROGRAM"', USUAL),
        ('LD_LIBRARY_PATH="$LD_LIBRARY_PATH:$COMPAT" "$PROGRAM"', USUAL),
        ('LD_LIBRARY_PATH="$COMPAT" "$PROGRAM"', COMPAT),
        ('cd "$COMPAT"; LD_LIBRARY_PATH=":$MOCK" "$PROGRAM"', COMPAT),
        ('LD_PRELOAD="$COMPAT/libcuda.so.1:$LD_PRELOAD" "$PROGRAM"', COMPAT),
        ('LD_LIBRARY_PATH="$COMPAT" env LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$PROGRAM"', USUAL),
        ('LD_LIBRARY_PATH="$COMPAT" "$OPENER" libcuda.so.1', COMPAT),
        ('LD_LIBRARY_PATH="$COMPAT" "$OPENER" libcuda.so', COMPAT),
        ('LD_LIBRARY_PATH="$COMPAT" "$OPENER" libcuda.so.580.1', COMPAT),
        ('LD_LIBRARY_PATH="$COMPAT" "$OPENER" "$COMPAT/libcuda.so.1"', COMPAT),
        ('LD_LIBRARY_PATH="$COMPAT" "$OPENER" "$COMPAT/libcuda.so.580.1"', COMPAT),
        ('"$OPENER" "$MOCK/libcuda.so.1"', USUAL),
    ],
)
def test_every_way_to_the_driver_is_checked(job, start, out):
    assert_found(job(start), out)


@pytest.mark.parametrize(
    ("tags", "setting", "out"),
    [
        ("--disable-new-dtags", "", COMPAT),
        ("--enable-new-dtags", "", USUAL),
        ("--enable-new-dtags", 'LD_LIBRARY_PATH="${LD_LIBRARY_PATH%:*}"', COMPAT),
    ],
)
def test_rpath_and_runpath_come_in_the_loader_s_order(job, tmp_path, tags, setting, out):
    program = build_opener(tmp_path / "app", f"-Wl,{tags},-rpath=$ORIGIN/compat")
    assert_found(job(f'{setting} "{program}" libcuda.so.1'), out)


def test_the_rpath_of_a_library_that_needs_the_driver_counts(job, compat, tmp_path):
    needs = ["-Wl,--no-as-needed,--allow-shlib-undefined"]
    flags = ["-shared", "-fPIC", "-Wl,--disable-new-dtags,-rpath=${ORIGIN}/compat"]
    library = build_opener(tmp_path / "libuser.so", *flags, *needs, compat / "libcuda.so.1")
    program = build_opener(tmp_path / "app", *needs, library)
    assert_found(job(f'"{program}" libcuda.so.1'), COMPAT)


def build_library(path, text, *flags):
    words = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path, *flags]
    subprocess.run(words, input=text.encode(), check=True)
    return path


def test_a_process_with_its_own_driver_starts_once(job, tmp_path):
    text = """#include <unistd.h>
    __thread char large[8192] __attribute__((tls_model("initial-exec")));
    __attribute__((constructor)) static void greet(void) { write(1, "hello\\n", 6 + *large); }"""
    library = build_library(tmp_path / "libgreet.so", text)
    program = build_opener(tmp_path / "app", "-Wl,--no-as-needed", library)
    assert_found(job(f'LD_LIBRARY_PATH="$COMPAT" "{program}" libcuda.so.1'), "hello\n" + COMPAT)


def test_a_script_keeps_its_arguments_under_its_own_driver(job, tmp_path):
    script = tmp_path / "script"
    script.write_text('#!/bin/sh -e\necho "${0##*/} $# $2"; "$PROGRAM" "$@"\n')
    script.chmod(0o755)
    assert_found(job(f'LD_LIBRARY_PATH="$COMPAT" "{script}"'), "script 2 first\n" + COMPAT)


def test_other_libraries_are_still_sought_by_their_caller_s_runpath(job, programs, tmp_path):
    if not (programs / "cpu").is_dir():
        pytest.skip("the sanitizer's own dlopen() hides the caller")
    needs = ["-Wl,--no-as-needed", "-xnone", programs / "mock/libcuda.so.1"]
    build_library(tmp_path / "libplugin.so", "", *needs)
    program = build_opener(tmp_path / "app", "-Wl,--enable-new-dtags,-rpath=$ORIGIN")
    assert_found(job(f'"{program}" libplugin.so'), USUAL)


def test_a_driver_for_another_machine_is_passed_over(job, compat):
    with open(compat / "libcuda.so.1", "r+b") as driver:
        driver.write(b"\x7fELF\1")
    assert_found(job('LD_LIBRARY_PATH="$COMPAT:$LD_LIBRARY_PATH" "$PROGRAM"'), USUAL)


def test_a_second_driver_runs_and_makes_the_report_incomplete(job):
    run = job('"$OPENER" "$COMPAT/libcuda.so.1"')
    assert (run.status, run.out) == (9, "original from abc\n")
    assert run.report["incomplete_reasons"] == ["unchecked-processes"]
    assert "loaded a second driver" in run.text


@pytest.mark.parametrize("kept", ["LD_PRELOAD LD_LIBRARY_PATH", "LD_PRELOAD", "LD_LIBRARY_PATH"])
def test_any_of_the_loader_s_variables_is_enough(job, kept):
    settings = " ".join(f'{name}="${name}"' for name in [*kept.split(), "ASAN_OPTIONS"])
    assert_found(job(f'env -i {settings} "$PROGRAM"'), USUAL)


def test_the_cpu_device_stands_in_for_any_driver(warpsan, programs, compat):
    if not (programs / "cpu").is_dir():
        pytest.skip("a sanitized build has no CUDA programs for the CPU device")
    words = ["env", f"LD_LIBRARY_PATH={compat}", programs.parent / "variance"]
    run = warpsan("fp", "--device=cpu", *words)
    assert [finding["kind"] for finding in run.findings] == ["nan"], run.text
