"""Starts the launcher beside this process. src/cli/api/attachment.h describes the exchange."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ._errors import StartError


class Launcher(NamedTuple):
    lifeline: socket.socket
    folder: str
    environment: dict[str, str]  # that it would give a program


def find_command() -> Path:
    """The launcher that was installed with this package, in whatever kind of tree."""
    for prefix in Path(os.path.abspath(__file__)).parents:
        has_agent = any(
            (prefix / f"{lib}/warpsan/libcuda.so.1").exists() for lib in ("libexec", "lib")
        )
        if has_agent and (prefix / "bin/warpsan").exists():
            return prefix / "bin/warpsan"
    raise StartError(f"the warpsan command is not installed with {__file__}; reinstall warpsan")


def command_line() -> list[str]:
    given: list[str] = getattr(sys, "orig_argv", sys.argv[:0])[1:] or sys.argv
    return [sys.executable or "python", *filter(None, given)]


def read_greeting(lifeline: socket.socket) -> list[str]:
    """Empty if the launcher has given up."""
    received = b""
    while not received.endswith(b"\0\0"):
        if not (part := lifeline.recv(1 << 16)):
            return []
        received += part
    return os.fsdecode(received[:-2]).split("\0")


def open_report_stream(stream: int) -> int:
    try:
        return os.dup(stream)
    except OSError:
        return os.open(os.devnull, os.O_WRONLY)


def launch(tool: str | None, words: list[str], driver: str | None, stream: int) -> Launcher:
    """The report goes to `stream`. What the launcher says before it is ready goes to sys.stderr."""
    command = find_command()
    lifeline, far_end = socket.socketpair()
    errors = open_report_stream(stream)
    try:
        lifeline.settimeout(None)
        far_end.settimeout(None)
        with tempfile.TemporaryFile() as early:
            files = [far_end.fileno(), errors]
            attach = ["--attach", *map(str, files), driver or "", tool or ""]
            with far_end:
                subprocess.run(
                    [command, *attach, *words, "--", *command_line()],
                    stdin=subprocess.DEVNULL,
                    stderr=early,
                    pass_fds=files,
                    env=os.environ,
                    check=False,
                )
            greeting = read_greeting(lifeline)
            early.seek(0)
            said = early.read().decode(errors="replace")
        if not greeting:
            raise StartError(said.strip() or "warpsan's launcher ended before it was ready")
    except BaseException:
        lifeline.close()
        raise
    finally:
        os.close(errors)
    print(said, end="", file=sys.stderr)
    variables = (variable.partition("=") for variable in greeting[1:])
    return Launcher(lifeline, greeting[0], {name: value for name, _, value in variables})
