"""Tells the agent which of the user's lines each launch in torch.compile's generated code has.

The hooks only read, so Inductor's code, its caches and what it saves are as without warpsan.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import agent
from .inductor_lines import Compiled, Traced


class Compiling(threading.local):
    """Gives the graph for which this thread is compiling, or looking in a cache."""

    traced: Callable[[], Traced] | None = None


compiling = Compiling()


def noting_graph(original: Callable[..., Any], is_lowered: bool) -> Callable[..., Any]:
    @functools.wraps(original)
    def noted(*arguments: Any, **keywords: Any) -> Any:
        @functools.cache
        def traced() -> Traced:
            module = arguments[0] if arguments else keywords["gm" if is_lowered else "mod"]
            return Traced(module, is_lowered)

        outer, compiling.traced = compiling.traced, traced
        try:
            return original(*arguments, **keywords)
        finally:
            compiling.traced = outer

    return noted


def add_source_maps(_: None, graph: Any, *__: Any, **___: Any) -> None:
    if "cuda" not in graph.device_types or not hasattr(graph, "source_code"):
        return
    file = sys.modules["torch._inductor.codecache"].get_path(graph.cache_key, "py")[2]
    traced = compiling.traced() if compiling.traced else None
    for launch, operations in Compiled(graph, traced).operations():
        agent.add_source_map(file, operations, launch.first, launch.last)


def attach_to_output(module: Any) -> None:
    """Every graph passes here, whether it is new, from a cache or from a file."""
    agent.follow(module.CompiledFxGraph, "post_compile", add_source_maps)


def attach_to_compiler(module: Any) -> None:
    module._compile_fx_inner = noting_graph(module._compile_fx_inner, is_lowered=True)


def attach_to_cache(module: Any) -> None:
    cache = module.AOTAutogradCache
    cache.try_load = staticmethod(noting_graph(cache.try_load, is_lowered=False))
