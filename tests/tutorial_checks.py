"""Reads the commands of docs/tutorial.md, with the output and the status that the page shows."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/tutorial.md").read_text()
EXAMPLE = ROOT / "examples/train.py"


@dataclass
class Step:
    words: list[str]
    shown: list[str] = field(default_factory=list)
    status: int = 0


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def steps():
    """An `echo $?` is no step: it gives the status of the one before it."""
    found = []
    for session in re.split(r"^\$ ", "".join(blocks("console")), flags=re.MULTILINE)[1:]:
        typed, *shown = session.splitlines()
        if typed == "echo $?":
            [found[-1].status] = map(int, shown)
        else:
            found.append(Step(shlex.split(typed), shown))
    return found


def faulty_line():
    """The number of the line that the page's diff replaces."""
    [diff] = blocks("diff")
    return EXAMPLE.read_text().splitlines().index(diff.splitlines()[0].removeprefix("-")) + 1
