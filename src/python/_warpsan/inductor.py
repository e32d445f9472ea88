"""Tells the agent which of the user's lines each launch in torch.compile's generated code has."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import agent

FRAME = re.compile(r'File "(.*)", line (\d+)')
MARK = "# warpsan: launch "
SOURCE_OF_MODULE = re.compile(r"^[LG]\['\w+'\]|\._modules|\._orig_mod|\['|'\]|\[|\]")

# What each mark stands for, until its file is complete.
marked: dict[str, list[agent.Operation]] = {}
numbers = itertools.count()


def module_path(node: Any) -> str:
    """From the innermost module's source, such as L['self']._modules['layers'][2]."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    sources = [source for source, _ in stack.values()]
    parts = SOURCE_OF_MODULE.sub(".", sources[-1]).split(".") if sources else []
    return ".".join(filter(None, parts))


def operations(nodes: list[Any]) -> Iterator[agent.Operation]:
    for node in nodes:
        frames = [agent.Line(file, int(n)) for file, n in FRAME.findall(node.stack_trace or "")]
        line = agent.users_line(reversed(frames))
        if line and node.op == "call_function":
            name = getattr(node.target, "__name__", "").partition(".")[0]
            yield agent.Operation(name, line, module_path(node))


def mark_launch(scheduler: Any, fused: Any) -> None:
    """Writes a comment before the launch, since Inductor's own map of lines is often lost."""
    graph = sys.modules["torch._inductor.virtualized"].V.graph
    if graph.cpp_wrapper or getattr(graph, "fx_wrapper", False) or "cuda" not in graph.device_types:
        return
    origins = {n for part in fused.get_nodes() if part.node for n in part.node.get_origins()}
    nodes = sorted(origins, key=scheduler.origin_to_index.__getitem__)
    mark = f"{MARK}{next(numbers)}"
    # A library's kernel does one operation, though its origins include those of its inputs.
    marked[mark] = list(operations(nodes[-1:] if fused.is_extern() else nodes))
    graph.wrapper_code.writeline(mark)


def add_origins(file: str, code: str) -> None:
    """A mark stands for the lines up to the next one, or to the end of its function."""
    first, made_from = 0, None
    for number, line in enumerate([*code.split("\n"), "end"], 1):
        if line.strip() in marked or line[:1].strip():
            if made_from:
                agent.add_origin(file, made_from, first, number - 1)
            first, made_from = number, marked.pop(line.strip(), None)


def attach_to_scheduler(module: Any) -> None:
    def after(_: None, scheduler: Any, fused: Any) -> None:
        mark_launch(scheduler, fused)

    agent.follow(module.Scheduler, "enter_context", after)


def attach_to_graph(graph: Any) -> None:
    def after(module: Any, _: Any, code: Any) -> None:
        add_origins(module.__file__, code.value)

    agent.follow(graph.GraphLowering, "_compile_to_module_lines", after)
    # A cached graph is not generated again, and has the lines of the script that first made it.
    # Triton's cache of kernels stays in use.
    graph.config.fx_graph_cache = False
