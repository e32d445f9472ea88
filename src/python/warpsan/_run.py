"""The run that this process is part of, and the questions of src/cli/api/questions.h."""

from __future__ import annotations

import json
import os
import socket
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._agent import Agent, find_agent
from ._errors import Finding, StartError, Unchecked

SEVERITIES = ["error", "warning", "note"]


class Told(NamedTuple):
    """A finding, and the report's text for it."""

    finding: Finding
    text: str

    def is_at_least(self, severity: str) -> bool:
        return is_at_least(self.finding["severity"], severity)


def is_at_least(severity: str, least: str) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(least)


@dataclass(frozen=True)
class Scope:
    has_waited: bool = False  # for the launches of this process
    since: int | None = None  # for only those, after the one of this number


class Report(NamedTuple):
    document: dict[str, Any]
    told: list[Told]


class Run:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def describe(self) -> dict[str, Any]:
        return self._ask("run", Scope())

    def outlook(self, scope: Scope) -> dict[str, Any]:
        """It costs the launcher little, unlike a report."""
        return self._ask("outlook", scope)

    def report(self, scope: Scope) -> Report:
        answer = self._ask("report", scope)
        document = answer["document"]
        return Report(document, list(map(Told, document["findings"], answer["texts"])))

    def _ask(self, topic: str, scope: Scope) -> dict[str, Any]:
        question = {"topic": topic, "writer": self.agent.progress().writer, **vars(scope)}
        try:
            with self._connect() as connection, connection.makefile("rb") as stream:
                connection.sendall(json.dumps(question).encode() + b"\n", socket.MSG_NOSIGNAL)
                line = stream.readline()
        except OSError as error:
            raise Unchecked(f"warpsan's launcher cannot be reached: {error}") from None
        if not line.endswith(b"\n"):
            raise Unchecked("warpsan's launcher gave no answer")
        answer: dict[str, Any] = json.loads(line)
        return answer

    def _connect(self) -> socket.socket:
        # A socket's address is short, and the folder's path need not be.
        folder = os.open(self.agent.folder, os.O_PATH)
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(None)  # whatever default the program has set
            path = os.path.join(self.agent.folder, "questions")
            is_short = len(os.fsencode(path)) < 100
            connection.connect(path if is_short else f"/proc/self/fd/{folder}/questions")
        except BaseException:
            connection.close()
            raise
        finally:
            os.close(folder)
        return connection


_current: Run | None = None


def current_run() -> Run | None:
    global _current
    if _current is None and (agent := find_agent()):
        _current = Run(agent)
    return _current


def started_run(caller: str) -> Run:
    if run := current_run():
        return run
    raise StartError(
        f"warpsan.{caller}() needs a running warpsan. Call warpsan.start() at the top of the "
        "program, or run it under the `warpsan` command."
    )
