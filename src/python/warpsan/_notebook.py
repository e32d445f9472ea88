"""Shows each finding under the notebook's cell in which it was born."""

from __future__ import annotations

import html
import sys
from typing import Any

from ._blocks import Block
from ._run import Run, Told, started_run
from ._watch import Watcher

# A cell may leave a kernel running on purpose, or have been interrupted because one hangs.
PATIENCE_SECONDS = 10.0
COLOURS = {"error": "#d1242f", "warning": "#bf8700"}


def find_shell() -> Any:
    """IPython's shell if the program runs in one, and else None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def report_stream() -> int:
    """A kernel leads descriptor 2 into the cells, through a thread that has ended at exit."""
    try:
        return sys.stderr.fileno() if find_shell() else 2
    except (OSError, ValueError):
        return 2


def as_html(severity: str, text: str) -> str:
    heading, _, rest = text.rstrip().partition("\n")
    body = f'<pre style="margin: .4em 0 0; overflow-x: auto">{html.escape(rest)}</pre>'
    return (
        # The classes keep MathJax from reading a pair of dollars in a source line as a formula.
        '<div class="warpsan tex2jax_ignore mathjax_ignore" style="margin: .5em 0; '
        f'padding: .3em .8em; border-left: 4px solid {COLOURS[severity]}">'
        f'<pre style="margin: 0; white-space: pre-wrap"><b>{html.escape(heading)}</b></pre>'
        f"{body if rest else ''}</div>"
    )


class Cells:
    def __init__(self, run: Run, shell: Any) -> None:
        self.run, self.shell = run, shell
        self.open: tuple[Block, Watcher] | None = None

    def show(self, severity: str, text: str) -> None:
        self.shell.display_pub.publish({"text/plain": text, "text/html": as_html(severity, text)})

    def show_finding(self, told: Told) -> None:
        self.show(told.finding["severity"], told.text)

    def begin(self, *_: object) -> None:
        self.end()  # a cell may run another
        block = Block(self.run)
        watcher = Watcher(self.run, block.start.launches, self.show_finding)
        self.open = block, watcher
        watcher.thread.start()

    def end(self, *_: object) -> None:
        if not self.open:
            return
        (block, watcher), self.open = self.open, None
        watcher.stop()
        verdict = block.judge("warning", PATIENCE_SECONDS)
        watcher.hand_on(verdict.told)
        if verdict.doubts:
            self.show("warning", verdict.describe_doubts("cell"))


_cells: Cells | None = None


def show_findings_under_cells() -> None:
    """From the cell that is running on."""
    global _cells
    shell = find_shell()
    if _cells or not shell:
        return
    _cells = Cells(started_run("start"), shell)
    shell.events.register("pre_run_cell", _cells.begin)
    shell.events.register("post_run_cell", _cells.end)
    _cells.begin()
