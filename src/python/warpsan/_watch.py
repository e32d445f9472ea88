"""Tells of new findings while the program runs."""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import math
import os
import threading
import time
import traceback
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from ._agent import Wait
from ._errors import Finding, Unchecked
from ._run import Run, Scope, Told, is_at_least, started_run

PERIOD_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60.0
LAST_WAIT_SECONDS = 2.0

Callback = TypeVar("Callback", bound="Callable[[Finding], object]")


def place_of(finding: Finding) -> Hashable:
    """It stays while a finding's count, fates and severity change."""
    where = "line" if finding.get("file") else "offset"
    own = tuple(finding.get(key) for key in ("kernel", "title", "format", "file", where, "module"))
    source, forward = (finding.get(key) or {} for key in ("came_from", "forward"))
    related = [] if finding.get("pools_related") else finding.get("related") or []
    others = tuple(place.get("line") or place.get("offset") for place in related)
    return own, source.get("what"), forward.get("line"), others


class Watcher:
    """A thread that hands on each error and warning once it is certain."""

    def __init__(self, run: Run, since: int | None, take: Callable[[Told], None]) -> None:
        self.run, self.scope, self.take = run, Scope(since=since), take
        self.severities: dict[Hashable, str] = {}
        self.news = 0
        self.stopping = threading.Event()
        # A notebook tells by the context under which cell a thread's output belongs.
        context = contextvars.copy_context()
        self.thread = threading.Thread(
            target=context.run, args=(self.watch,), name="warpsan", daemon=True
        )

    def is_new(self, told: Told) -> bool:
        """Says so only once, unless a warning becomes an error."""
        place, severity = place_of(told.finding), told.finding["severity"]
        if is_at_least(self.severities.get(place, "note"), severity):
            return False
        self.severities[place] = severity
        return True

    def hand_on(self, all_told: Iterable[Told]) -> None:
        for told in filter(self.is_new, all_told):
            self.take(told)

    def look(self) -> bool:
        """Gives whether some finding may yet become certain."""
        all_told = [
            told for told in self.run.report(self.scope).told if told.is_at_least("warning")
        ]
        certain = [told for told in all_told if not told.finding.get("provisional")]
        self.hand_on(certain)
        return len(certain) < len(all_told)

    def watch(self) -> None:
        pause, due_at = PERIOD_SECONDS, math.inf
        with contextlib.suppress(Unchecked):  # the launcher has ended
            while not self.stopping.wait(PERIOD_SECONDS):
                if time.monotonic() >= due_at:
                    pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                    due_at = time.monotonic() + pause if self.look() else math.inf
                news = self.run.outlook(self.scope)["news"]
                if news != self.news:  # it looks one period later, since fates follow a birth
                    self.news, pause, due_at = news, PERIOD_SECONDS, 0

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()


_callbacks: list[Callable[[Finding], object]] = []
_watcher: Watcher | None = None
_lock = threading.Lock()


def call_all(told: Told) -> None:
    for callback in list(_callbacks):
        try:
            callback(told.finding)
        except Exception:
            traceback.print_exc()


def findings_so_far(run: Run, patience: float) -> list[Told]:
    return run.report(Scope(has_waited=run.agent.wait(patience) is Wait.IDLE)).told


def finish() -> None:
    """What the program's last launches have found must not be lost."""
    if _watcher:
        _watcher.stop()
        with contextlib.suppress(Unchecked):
            _watcher.hand_on(findings_so_far(_watcher.run, LAST_WAIT_SECONDS))


def leave_to_parent() -> None:
    global _watcher, _lock
    _callbacks.clear()
    _watcher, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=leave_to_parent)


def on_finding(callback: Callback) -> Callback:
    """Has `callback` called with each error and warning of the run that is new from now on.

    The calls come from another thread, and the last ones at exit. This gives `callback` back, so it
    can be a decorator.
    """
    global _watcher
    run = started_run("on_finding")
    with _lock:
        _callbacks.append(callback)
        if _watcher is None:
            watcher = Watcher(run, None, call_all)
            for earlier in findings_so_far(run, LAST_WAIT_SECONDS):
                watcher.is_new(earlier)
            watcher.thread.start()
            _watcher = watcher
            atexit.unregister(finish)
            atexit.register(finish)
    return callback
