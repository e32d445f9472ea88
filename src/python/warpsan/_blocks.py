"""Parts of the program that are judged by themselves, or left out."""

from __future__ import annotations

import contextlib
import math
import os
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from ._agent import Progress, Wait
from ._errors import Error, Unchecked
from ._run import Run, Scope, Told, current_run, is_at_least, started_run

WHY_NOT_IDLE = {
    Wait.BUSY: "kernels were still running",
    Wait.CAPTURING: "a CUDA graph was being captured, so the device could not be waited for",
    Wait.FAULTED: "a kernel ended in a GPU fault, and the rest of its work was not checked",
}


def counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


@dataclass
class Verdict:
    told: list[Told] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # for which it cannot be called clean
    skipped: int = 0  # launches that the options left out

    def describe_doubts(self, what: str) -> str:
        return f"warpsan could not check all of this {what}: {'; '.join(self.doubts)}"

    def error(self, what: str) -> Error | None:
        if not self.told:
            return Unchecked(self.describe_doubts(what)) if self.doubts else None
        parts = [
            f"warpsan found {counted(len(self.told), 'error', 'errors')} in this {what}",
            *(each.text.rstrip() for each in self.told),
            *([self.describe_doubts(what)] if self.doubts else []),
        ]
        return Error("\n\n".join(parts), (each.finding for each in self.told))


class Block:
    """The launches that any thread of this process makes from now on."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.pid = os.getpid()
        self.start = run.agent.progress()

    def judge(self, least: str = "error", patience: float = math.inf) -> Verdict:
        """Waits for the device, and gives the findings that are at least so grave."""
        agent, verdict = self.run.agent, Verdict()
        start = self.start if self.pid == os.getpid() else Progress()
        now = agent.progress()
        if now.launches > start.launches:
            waited = agent.wait(patience)
            now = agent.progress()  # a launch on the CPU device may turn out to be unchecked
            if waited is not Wait.IDLE:
                verdict.doubts.append(WHY_NOT_IDLE[waited])
            try:
                self.ask(Scope(waited is Wait.IDLE, start.launches), least, verdict)
            except Unchecked as error:
                verdict.doubts.append(str(error))
        if now.unchecked > start.unchecked:
            count = counted(now.unchecked - start.unchecked, "launch", "launches")
            verdict.doubts.append(f"{count} ran unchecked ({agent.describe_unchecked()})")
        if now.has_second_driver:
            verdict.doubts.append("the process has loaded a second driver, which is not watched")
        verdict.skipped = now.skipped - start.skipped
        return verdict

    def ask(self, scope: Scope, least: str, verdict: Verdict) -> None:
        outlook = self.run.outlook(scope)
        if outlook["lapses"]:
            verdict.doubts.append(outlook["lapses"])
        if not is_at_least(outlook["gravest"], least):
            return
        report = self.run.report(scope)
        verdict.told = [each for each in report.told if each.is_at_least(least)]
        # The launcher has no room for more findings, so those of this block may be the lost ones.
        if not verdict.told and "lost-events" in report.document["incomplete_reasons"]:
            verdict.doubts.append("findings were dropped")


@contextlib.contextmanager
def check() -> Iterator[None]:
    """Waits for the device at the end of the block, and judges what this process launched in it.

    Raises:
        Error: if an error was born in the block. Its `findings` has them.
        Unchecked: if a launch ran unchecked, or the verdict could not be had.
        StartError: if warpsan does not run.
    """
    __tracebackhide__ = True
    block = Block(started_run("check"))
    try:
        yield
    except Exception as own:
        # A NaN may be why the block failed. That it is also in doubt must not hide its failure.
        error = block.judge().error("block")
        if error and error.findings and error.findings != getattr(own, "findings", None):
            raise error from own
        raise
    verdict = block.judge()
    if error := verdict.error("block"):
        raise error
    if verdict.skipped:
        message = "warpsan's options left out launches of this block, so those were not checked"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


class Ignoring:
    """Counts the ignore() blocks that are open, in all threads of one process."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.depth = 0

    def change(self, by: int) -> None:
        with self.lock:
            self.depth += by
            if run := current_run():
                run.agent.set_ignoring(self.depth > 0)


_ignoring = Ignoring()


def stop_ignoring() -> None:
    """A forked worker never leaves the block that it was started in."""
    global _ignoring
    was_ignoring, _ignoring = _ignoring.depth, Ignoring()
    if was_ignoring:
        _ignoring.change(0)


os.register_at_fork(after_in_child=stop_ignoring)


@contextlib.contextmanager
def ignore() -> Iterator[None]:
    """The launches that any thread of this process makes during the block give no finding.

    A graph counts where it is replayed. Without a running warpsan, this does nothing.
    """
    ignoring = _ignoring
    ignoring.change(1)
    try:
        yield
    finally:
        if ignoring is _ignoring:
            ignoring.change(-1)
