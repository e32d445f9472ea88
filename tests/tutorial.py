"""Runs the commands of docs/tutorial.md, and compares what they print with what the page shows.

In a `console` block, a line that starts with `$ ` is a command and the lines after it are its
output. Those must come in that order, with `...` for any text, but other lines may lie between
them. A command must succeed, unless `echo $?` follows it and shows another status.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/tutorial.md").read_text()
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))

ON_A_GPU = ["See the problem", "Find the NaN", "Fix it", "Be warned before the NaN"]
ANYWHERE = ["Install warpsan", "Without a GPU"]


@dataclass
class Step:
    command: str
    shown: list[str]
    status: int = 0


def blocks(section, language):
    return re.findall(rf"^```{language}\n(.*?)^```", SECTIONS[section], re.MULTILINE | re.DOTALL)


def steps(section):
    found = []
    for part in re.split(r"^\$ ", "".join(blocks(section, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = part.splitlines()
        if command == "echo $?":
            found[-1].status = int(shown[0])
        else:
            found.append(Step(command, shown))
    return found


def first_missing(shown, printed):
    lines = (line.strip() for line in printed.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part) for part in line.strip().split("..."))
        if line.strip() != "..." and not any(re.fullmatch(pattern, each) for each in lines):
            return line
    return None


class Reader:
    """Has a copy of the examples, and `warpsan` and `python` on the PATH."""

    def __init__(self, command, folder):
        self.folder = shutil.copytree(ROOT / "examples", folder / "warpsan-tutorial")
        python = folder / "bin/python"
        python.parent.mkdir()
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)
        self.path = os.pathsep.join([str(python.parent), str(command.parent), os.environ["PATH"]])

    def run(self, command):
        return subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env={**os.environ, "PATH": self.path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=280,
            check=False,
        )

    def follow(self, section):
        """If OUT names a folder, the section's whole output and its reports are kept there."""
        runs = [(step, self.run(step.command)) for step in steps(section)]
        assert runs, f"{section} has no commands"
        if out := os.environ.get("OUT"):
            kept = Path(out, "tutorial", section.lower().replace(" ", "-"))
            kept.mkdir(parents=True, exist_ok=True)
            text = "".join(f"$ {step.command}\n{done.stdout}" for step, done in runs)
            (kept / "output.txt").write_text(text.replace(f"{self.folder}/", ""))
            for report in self.folder.glob("report.*"):
                shutil.copy(report, kept)
        for step, done in runs:
            told = f"$ {step.command}\n{done.stdout}"
            assert done.returncode == step.status, f"status {done.returncode} from\n{told}"
            missing = first_missing(step.shown, done.stdout)
            assert missing is None, f"the page shows\n{missing}\nwhich is not in\n{told}"
