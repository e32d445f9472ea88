"""Reads what Inductor keeps of a compiled graph, in its cache too: its code and its operations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

SOURCES = re.compile(r"( *)# [\w ]+ Source Nodes: \[(.*?)\], Original ATen: \[(.*)\]")
SOURCE_OF_NODES = re.compile(r"#   (\w+) => (.*)")
NODE_IN_KERNEL = re.compile(r"#   %(\w+) .*?call_function\[target=(?:torch\.ops\.\w+\.)?(\w+)")
DEFINITION = re.compile(r"(\w+) = async_compile\.")
LAUNCH = re.compile(r" +(?:(\w+)\.run\(|[^#]*\b(?:extern_kernels|aten|torch\.ops)\.)")
LINE_IN_GRAPH = re.compile(r" +#.* File: (.*?):(\d+) in .*?, code: (.*)")
NODE_IN_GRAPH = re.compile(r" +(\w+)(?:: \".*?\")? = ")


class Written(NamedTuple):
    """A line of a script, with the text that it had when it was compiled."""

    file: str
    number: int
    text: str


class Part(NamedTuple):
    """One operation of a kernel."""

    operation: str
    source: str  # the node of Dynamo's graph that it came from. A backward node is its own
    node: str = ""  # its node in Inductor's graph. The code has that only for a kernel's first use


class Launch(NamedTuple):
    first: int  # its lines in the generated file
    last: int
    kernel: str  # empty for a library's
    parts: list[Part]


class Kernel:
    """The comments above a kernel's definition, which describe its first use."""

    def __init__(self, sources: list[str]) -> None:
        self.sources = sources
        self.source_of: dict[str, str] = {}
        self.parts: list[Part] = []

    def read(self, line: str) -> None:
        if match := SOURCE_OF_NODES.match(line):
            self.source_of.update(dict.fromkeys(match[2].split(", "), match[1]))
        elif match := NODE_IN_KERNEL.match(line):
            self.parts.append(Part(match[2], self.source_of.get(match[1], ""), match[1]))

    def parts_for(self, sources: list[str]) -> list[Part]:
        if sources == self.sources and self.parts:
            return self.parts
        if len(sources) != len(self.sources) or not self.parts:
            return [Part(source.rstrip("_0123456789"), source) for source in sources]
        renamed = dict(zip(self.sources, sources))
        return [Part(part.operation, renamed.get(part.source, "")) for part in self.parts]


def launches(code: str) -> Iterator[Launch]:
    kernels: dict[str, Kernel] = {}
    described = Kernel([])
    first, sources, operation = 0, [""], ""
    for number, line in enumerate(code.split("\n"), 1):
        if comment := SOURCES.match(line):
            sources, operation = comment[2].split(", "), comment[3].rpartition(".")[2]
            first = number if comment[1] else 0
            described = Kernel(sources)
        elif line.startswith("#"):
            described.read(line)
        elif definition := DEFINITION.match(line):
            kernels[definition[1]], described = described, Kernel([])
        elif first and (call := LAUNCH.match(line)):
            # A library's kernel does one operation, though its sources include those of its inputs.
            kernel = kernels.get(call[1], Kernel([]))
            parts = kernel.parts_for(sources) if call[1] else [Part(operation, sources[-1])]
            yield Launch(first, number, call[1] or "", parts)
            first = 0


def lines_before_map(code: str) -> int:
    """Tuning puts a long string before the code, which Inductor's map of lines does not count."""
    return code[: code.find('\n"""\n')].count("\n") + 2 if code.startswith('r"""\n') else 0


def lines_of_nodes(graph: str) -> dict[str, Written]:
    """From a printed graph, in which a comment gives the line of the nodes below it."""
    lines: dict[str, Written] = {}
    written = None
    for line in graph.split("\n"):
        if comment := LINE_IN_GRAPH.match(line):
            written = Written(comment[1], int(comment[2]), comment[3].strip())
        elif node := NODE_IN_GRAPH.match(line):
            if written:
                lines.setdefault(node[1], written)
        else:
            written = None
    return lines
