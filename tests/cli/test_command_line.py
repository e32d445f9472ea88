"""The command line, with ordinary programs and files."""

import json
import signal
import subprocess

import pytest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "usage:"),
        (["frobnicate"], "no command 'frobnicate'"),
        (["fp"], "needs a program"),
        (["fp", "--frobnicate", "true"], "no option --frobnicate"),
        (["fp", "-x", "true"], "no option -x"),
        (["fp", "--json"], "--json needs a value"),
        (["fp", "--error-exitcode", "256", "true"], "from 0 to 255"),
        (["fp", "--print-limit=-1", "true"], "--print-limit takes a number"),
        (["fp", "--device", "tpu", "true"], "not 'tpu'"),
        (["fp", "--device=cpu", "--seed", "x", "true"], "--seed takes a number"),
        (["selftest", "--device", "tpu"], "not 'tpu'"),
        (["fp", "--json", "/no/such/folder/r.json", "echo", "ran"], "cannot write /no/such"),
        (["fp", "--json", "%q{WARPSAN_UNSET}", "true"], "WARPSAN_UNSET, which is not set"),
        (["fp", "--json", "r%", "true"], "must start"),
        (["fp", "--kinds", "nan,big", "true"], "or all, not 'big'"),
        (["fp", "--sample", "0", "true"], "N cannot be 0"),
        (["fp", "--launch-skip", "x", "true"], "--launch-skip takes a number"),
        (["fp", "--kernel-name", "regex=(", "echo", "ran"], "'regex=(': bad regular expression"),
        (["fp", "--kernel-name-exclude", "name=a", "true"], "'name=a': the keys are kns="),
        (["fp", "--kernel-name", "kns=a,kne=", "true"], "a pattern is empty"),
        (["fp", *["--kernel-name=a"] * 65, "true"], "the limit is 64 filters"),
        (["fp", "--kernel-name", "a" * 20000, "true"], "with 16384 bytes"),
        (["fp", "--dump-on-error", "/no/such/folder", "echo", "ran"], "into /no/such/folder: No"),
        (["fp", "--dump-on-error", "/etc/passwd", "true"], "Not a directory"),
        (["none", "--poison", "true"], "--poison is an option of fp"),
        (["inspect"], "takes one file"),
        (["inspect", "--arch", "hopper", "x"], "such as sm_90"),
        (["fp", "--arch", "sm_70", "x"], "cannot be sm_70"),
        (["inspect", "/no/such/file"], "No such file"),
        (["inspect", "/"], "not a regular file"),
        (["inspect", "/bin/sh"], "holds no cubin"),
        (["selftest", "now"], "no arguments"),
    ],
)
def test_a_wrong_call_names_its_cause(command, native, words, message):
    run = native(command, *words)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr


@pytest.mark.parametrize("words", [["--help"], ["fp", "--help"], ["inspect", "-h"]])
def test_help(command, native, words):
    run = native(command, *words)
    assert run.returncode == 0
    assert "--error-exitcode" in run.stdout


@pytest.mark.parametrize(("program", "status"), [("/no/such/program", 127), ("/etc/passwd", 126)])
def test_a_program_that_cannot_start_costs_no_file(command, native, tmp_path, program, status):
    old, new = tmp_path / "old.json", tmp_path / "new.txt"
    old.write_text("kept")
    run = native(command, "fp", "--json", old, "--log-file", new, program)
    assert (run.returncode, old.read_text(), new.exists()) == (status, "kept", False)
    assert program in run.stderr


def test_streams_arguments_and_status_are_the_programs(command):
    words = [command, "fp", "sh", "-c", 'cat; echo "$1"; exit 42', "sh", "--json"]
    run = subprocess.run(words, input="in\n", capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout) == (42, "in\n--json\n")
    assert "NOTHING WAS CHECKED" in run.stderr
    assert run.stderr.endswith("0 errors, 0 warnings; INCOMPLETE: nothing was checked\n")


def test_report_files(command, native, tmp_path):
    (tmp_path / "7%.json").write_text("x" * 10000)
    words = [f"--json={tmp_path}/%q{{RANK}}%%.json", "--log-file", tmp_path / "%p.txt"]
    words.append("--device=cpu")
    run = native(command, "none", *words, "true", b"caf\xc3\xa9 \xff", env={"RANK": "7"})
    assert json.loads((tmp_path / "7%.json").read_text())["command"] == ["true", "café ?"]
    [log] = tmp_path.glob("[0-9]*.txt")
    assert log.read_text() == run.stderr


def test_a_report_that_cannot_be_saved_is_an_error(command, native):
    run = native(command, "fp", "--json", "/dev/full", "true")
    assert run.returncode == 2
    assert "No space left" in run.stderr
    assert "ERROR SUMMARY" in run.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_launcher_reaches_the_program(command, number):
    with subprocess.Popen(
        [command, "fp", "sh", "-c", "echo; exec sleep 60"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(number)
        assert b"ERROR SUMMARY" in launcher.communicate(timeout=30)[1]
    assert launcher.returncode == -number


@pytest.mark.parametrize("name", ["samples.cubin", "debug.cubin", "size.fatbin", "speed.fatbin"])
def test_inspect(warpsan, programs, name):
    run = warpsan("inspect", "--sass", programs / "fixtures" / name)
    assert (run.status, run.coverage["kernels"], run.coverage["checked"]) == (0, 18, 18)
    assert "\ncrowded\n  sm_90, " in "\n" + run.out
    assert " EXIT ;" in run.out


@pytest.mark.parametrize(
    ("sm", "why"),
    [(70, "sm_70, which is too old"), (130, "sm_130, which has no instruction table")],
)
def test_inspect_names_an_unsupported_architecture(warpsan, programs, tmp_path, sm, why):
    """nvcc 13 builds for neither, so the number in the ELF header's flags is changed."""
    image = bytearray((programs / "fixtures/ampere.cubin").read_bytes())
    assert image[49] == 80
    image[49] = sm
    (tmp_path / "other.cubin").write_bytes(image)
    run = warpsan("inspect", tmp_path / "other.cubin")
    assert {entry["reason"] for entry in run.coverage["unchecked"]} == {"unsupported-architecture"}
    assert why in run.out and run.coverage["checked"] == 0


def test_inspect_names_an_unknown_instruction(warpsan, programs, tmp_path):
    exit_ = bytes.fromhex("4d79000000000000")
    path = tmp_path / "odd.cubin"
    path.write_bytes(
        (programs / "fixtures/samples.cubin").read_bytes().replace(exit_, b"\xff" * 8, 1)
    )
    [entry] = warpsan("inspect", path).coverage["unchecked"]
    assert entry["reason"] == "unknown-instruction"


@pytest.mark.parametrize("name", ["samples.cubin", "size.fatbin"])
@pytest.mark.parametrize("size", [10, 100, 3000])
def test_inspect_names_a_truncation(warpsan, programs, tmp_path, name, size):
    (tmp_path / name).write_bytes((programs / "fixtures" / name).read_bytes()[:size])
    run = warpsan("inspect", tmp_path / name)
    assert run.status == 2
    assert "cut off" in run.text


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        (("", ""), "backend:cudaMallocAsync/"),
        (("a:1", ""), "a:1,backend:cudaMallocAsync/"),
        (("", "a:1"), "/a:1,backend:cudaMallocAsync"),
        (("a:1", "backend:native"), "a:1/backend:native"),
    ],
)
def test_poison_picks_an_allocator_for_pytorch_unless_the_user_has(warpsan, given, seen):
    env = dict(zip(("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"), given))
    script = "echo $PYTORCH_CUDA_ALLOC_CONF/$PYTORCH_ALLOC_CONF"
    assert warpsan("fp", "--poison", "sh", "-c", script, env=env).out == seen + "\n"
