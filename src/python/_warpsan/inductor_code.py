"""Reads what Inductor keeps of a compiled graph, in its cache too: its code and its operations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .inductor_kernel import Node, nodes_of_lines, read_node

SOURCES = re.compile(r"( *)# [\w ]+ Source Nodes: \[(.*?)\], Original ATen: \[(.*)\]")
SOURCE_OF_NODES = re.compile(r"#   (\w+) => (.*)")
NODE_IN_KERNEL = re.compile(r"#   %(\w+) .*?call_function\[target=(?:torch\.ops\.\w+\.)?(\w+)")
BUFFER_IN_KERNEL = re.compile(r"#   %(\w+) .*= PlaceHolder\[")
RESULTS_OF_KERNEL = re.compile(r"#   return (.*)")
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
    parts_of_lines: dict[int, list[int]]  # by the line in the kernel's own file


def stems(sources: list[str]) -> list[str]:
    return [source.rstrip("_0123456789") for source in sources]


class Kernel:
    """A kernel's definition, and the comments above it, which describe its first use."""

    def __init__(self, sources: list[str]) -> None:
        self.sources = sources
        self.source_of: dict[str, str] = {}
        self.parts: list[Part] = []
        self.nodes: list[Node] = []
        self.loaded: list[str] = []
        self.code = ""
        self.parts_of_lines: dict[int, list[int]] | None = None

    def read(self, line: str) -> None:
        if match := SOURCE_OF_NODES.match(line):
            self.source_of.update(dict.fromkeys(match[2].split(", "), match[1]))
        elif match := NODE_IN_KERNEL.match(line):
            self.parts.append(Part(match[2], self.source_of.get(match[1], ""), match[1]))
            self.nodes.append(read_node(match[1], match[2], line))
        elif match := BUFFER_IN_KERNEL.match(line):
            self.loaded.append(match[1])
        elif match := RESULTS_OF_KERNEL.match(line):
            self.loaded = [name for name in self.loaded if f"%{name}" not in match[1].split(",")]

    def lines_for(self, sources: list[str], call: str) -> dict[int, list[int]]:
        if self.parts_of_lines is None:
            arguments = call.partition("(")[2].split(", ")
            index = {part.node: i for i, part in enumerate(self.parts)}
            found = nodes_of_lines(self.code, self.nodes, self.loaded, arguments) if index else {}
            self.parts_of_lines = {n: sorted(index[each] for each in found[n]) for n in found}
        # Other code can give the same kernel, with its operations in another order.
        return self.parts_of_lines if stems(sources) == stems(self.sources) else {}

    def parts_for(self, sources: list[str]) -> list[Part]:
        if sources == self.sources and self.parts:
            return self.parts
        if len(sources) != len(self.sources) or not self.parts:
            return list(map(Part, stems(sources), sources))
        renamed = dict(zip(self.sources, sources))
        return [Part(part.operation, renamed.get(part.source, "")) for part in self.parts]


def quoted(lines: list[str], start: int) -> str:
    """The long string that opens on a line. Inductor writes a kernel's to a file as it is."""
    if not lines[start].endswith("'''"):
        return ""
    ends = (i for i in range(start + 1, len(lines)) if lines[i].startswith("'''"))
    return "\n".join(["", *lines[start + 1 : next(ends, start)]])


def launches(code: str) -> Iterator[Launch]:
    kernels: dict[str, Kernel] = {}
    described = Kernel([])
    first, sources, operation = 0, [""], ""
    lines = code.split("\n")
    for number, line in enumerate(lines, 1):
        if comment := SOURCES.match(line):
            sources, operation = comment[2].split(", "), comment[3].rpartition(".")[2]
            first = number if comment[1] else 0
            described = Kernel(sources)
        elif line.startswith("#"):
            described.read(line)
        elif definition := DEFINITION.match(line):
            described.code = quoted(lines, number - 1)
            kernels[definition[1]], described = described, Kernel([])
        elif first and (call := LAUNCH.match(line)):
            # A library's kernel does one operation, though its sources include those of its inputs.
            kernel = kernels.get(call[1], Kernel([]))
            parts = kernel.parts_for(sources) if call[1] else [Part(operation, sources[-1])]
            yield Launch(first, number, call[1] or "", parts, kernel.lines_for(sources, line))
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
