"""Tells the agent which of the user's lines each of XLA's kernels has, from the optimised HLO."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any

from . import agent

FILE = re.compile(r'^(\d+) "(.*)"$', re.MULTILINE)
LOCATION = re.compile(r"^(\d+) \{file_name_id=(\d+) .*?\bline=(\d+)", re.MULTILINE)
FRAME = re.compile(r"^(\d+) \{file_location_id=(\d+) parent_frame_id=(\d+)", re.MULTILINE)
COMPUTATION = re.compile(r"^(?:ENTRY )?%?([\w.-]+) \(.*\{\n((?:.+\n)*?)\}", re.MULTILINE)
INSTRUCTION = re.compile(r"^ +(?:ROOT )?%?([\w.-]+) = .*? ([a-z][\w-]*)\((.*)$", re.MULTILINE)
CALLS = re.compile(r"\bcalls=%?([\w.-]+)")
FRAME_ID = re.compile(r"\bstack_frame_id=(\d+)")
SOURCE = re.compile(r'\bsource_file="(.*?)" source_line=(\d+)')


def unescape(text: str) -> str:
    """HLO writes the bytes of a name with C's escapes."""
    return text.encode().decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")


class Hlo:
    def __init__(self, text: str) -> None:
        names = text.partition("\nFileNames\n")[2].partition("\n\n")[0]
        files = {number: unescape(name) for number, name in FILE.findall(names)}
        lines = {n: agent.Line(files[file], int(line)) for n, file, line in LOCATION.findall(text)}
        self.frames = {int(n): (lines[at], int(parent)) for n, at, parent in FRAME.findall(text)}
        # The first frame has no parent. Some versions print every parent one too high.
        self.no_parent = self.frames[1][1] if self.frames else 0
        self.computations = {
            name: INSTRUCTION.findall(body) for name, body in COMPUTATION.findall(text)
        }

    def stack(self, attributes: str) -> Iterator[agent.Line]:
        if source := SOURCE.search(attributes):
            yield agent.Line(unescape(source[1]), int(source[2]))
        frame = FRAME_ID.search(attributes)
        number = int(frame[1]) if frame else 0
        while number in self.frames:
            line, parent = self.frames[number]
            yield line
            number = min(parent - self.no_parent, number - 1)

    def operations(self, opcode: str, attributes: str) -> list[agent.Operation]:
        called = CALLS.search(attributes)
        inner = self.computations.get(called[1], []) if called else []
        found = [operation for _, *rest in inner for operation in self.operations(*rest)]
        line = None if found else agent.users_line(self.stack(attributes))
        return [agent.Operation(opcode, line)] if line else found

    def kernels(self) -> Iterator[tuple[str, list[agent.Operation]]]:
        """A fusion becomes a kernel of its name."""
        for instructions in self.computations.values():
            for name, opcode, attributes in instructions:
                if opcode == "fusion":
                    yield re.sub(r"\W", "_", name), self.operations(opcode, attributes)


def add_source_maps(executable: Any, backend: Any, *_: Any, **__: Any) -> None:
    for module in executable.hlo_modules() if backend.platform != "cpu" else []:
        for name, operations in Hlo(module.to_string()).kernels():
            agent.add_source_map(name, operations)


def attach(compiler: Any) -> None:
    original = compiler.compile_or_get_cached

    @functools.wraps(original)
    def compile_or_get_cached(*arguments: Any, **keywords: Any) -> Any:
        agent.library.cuWarpsanCountCompilers(1)
        try:
            return original(*arguments, **keywords)
        finally:
            agent.library.cuWarpsanCountCompilers(-1)

    compiler.compile_or_get_cached = compile_or_get_cached
    agent.follow(compiler, "compile_or_get_cached", add_source_maps)
