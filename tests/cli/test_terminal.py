"""Colour and progress, through a pseudo-terminal."""

import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios

import pytest

COLOUR = re.compile("\x1b\\[[0-9;]*m")


@pytest.fixture
def on_terminal(command, programs, tmp_path):
    """Gives all that a command of warpsan writes to the terminal."""

    def call(*words, columns=80, stdout=None, **variables):
        env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        env |= {"LD_LIBRARY_PATH": str(programs / "mock"), "XDG_CONFIG_HOME": str(tmp_path)}
        ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        streams = {"stdin": theirs, "stdout": stdout or theirs, "stderr": theirs}
        written = b""
        with subprocess.Popen(
            [command, *words], env=env | {"TERM": "xterm"} | variables, **streams
        ):
            os.close(theirs)
            with contextlib.suppress(OSError):  # it ends in EIO
                while piece := os.read(ours, 65536):
                    written += piece
        os.close(ours)
        return written.decode().replace("\r\n", "\n")

    return call


@pytest.fixture
def cubin(programs):
    return programs / "fixtures/samples.cubin"


@pytest.fixture
def program(programs, cubin):
    return [programs / "mock-program", cubin, "first"]


def screen(written):
    """What stays to be seen."""
    lines = []
    for line in COLOUR.sub("", written).split("\n"):
        shown = ""
        for piece in line.split("\r"):
            shown = piece + shown[len(piece) :]
        lines.append(shown.rstrip())
    return "\n".join(lines)


def test_colour_changes_no_word_and_stays_out_of_the_log(on_terminal, program, tmp_path):
    log = tmp_path / "log"
    written = on_terminal("fp", "--log-file", log, *program, stdout=subprocess.DEVNULL)
    assert re.search("\x1b\\[1;3[15]m(error|warning):", written)
    assert re.search("\x1b\\[1;3[15]mERROR SUMMARY: . errors, . warnings\x1b\\[0m\n$", written)
    assert "\x1b" not in log.read_text()
    assert log.read_text().split("\n\n")[0] in screen(written)
    for line in written.split("\n"):
        assert COLOUR.findall(line)[-1:] in ([], ["\x1b[0m"])


def test_a_log_on_the_terminal_has_no_colour(on_terminal, program):
    written = on_terminal("fp", "--log-file=/dev/stdout", *program)
    summaries = [line for line in written.split("\n") if "ERROR SUMMARY" in line]
    assert sorted("\x1b" in line for line in summaries) == [False, True]


def test_only_a_run_that_was_checked_is_green(on_terminal, programs, cubin):
    green = "\x1b[1;32mERROR SUMMARY"
    clean = [programs / "mock-program", cubin, "divide_integers"]
    assert green in on_terminal("fp", *clean)
    for words in (["fp", "true"], ["none", *clean], ["fp", "--launch-skip=1", *clean, clean[2]]):
        assert green not in on_terminal(*words)


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}, {"TERM": ""}])
def test_colour_can_be_refused(on_terminal, program, cubin, variables):
    assert "\x1b" not in on_terminal("fp", *program, **variables)
    assert ("\r" in on_terminal("inspect", cubin, **variables)) == ("NO_COLOR" in variables)


def test_an_empty_no_color_refuses_nothing(on_terminal, program):
    assert "\x1b" in on_terminal("fp", *program, NO_COLOR="")


def test_a_pipe_gets_neither(warpsan, programs, program, cubin, tmp_path):
    env = {"LD_LIBRARY_PATH": str(programs / "mock"), "XDG_CONFIG_HOME": str(tmp_path)}
    for words in (["fp", *program], ["inspect", cubin], ["fence", "--runs=2", *program]):
        run = warpsan(*words, env=env | {"TERM": "xterm"})
        assert not re.search("\x1b|cubin 1 of|run 1 of", run.out + run.text)


def test_progress_fits_the_line_and_leaves_no_trace(on_terminal, native, command, cubin, tmp_path):
    saved = tmp_path / "saved.json"
    for words, progress in (
        (["inspect", "--json", saved, cubin], "warpsan: cubin 1 of 1"),
        (["report", saved], "warpsan: report 1 of 1"),
    ):
        written = on_terminal(*words)
        assert written.startswith(progress + "\r")
        assert screen(written) == native(command, *words).stdout
    assert on_terminal("inspect", cubin, columns=10).startswith("warpsan: \r")


def test_fence_counts_its_runs(on_terminal, program):
    assert "run 2 of 2: 0 failed without stress" in on_terminal("fence", "--runs=2", *program)


def test_a_running_program_s_progress_is_in_the_title(on_terminal, program):
    words = ["fp", "sh", "-c", '"$@"; sleep 2', "sh", *program]
    written = on_terminal(*words)
    assert re.search("\x1b\\[22;2t\x1b]2;warpsan fp: 0:00:.., 1 launch\a", written)
    assert written.rindex("\x1b]2;") < written.index("\x1b[23;2t") < written.index("ERROR SUMMARY")
