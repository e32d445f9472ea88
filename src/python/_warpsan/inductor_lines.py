"""Finds the user's lines for the launches of a compiled graph.

A graph from the cache has the lines and the names of the script that first made it, which may have
been edited since, or may be another. So they are matched with the graph that this run traced.
"""

from __future__ import annotations

import difflib
import linecache
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from . import agent
from .inductor_code import Launch, Part, Written, launches, lines_before_map, lines_of_nodes

FRAME = re.compile(r'File "(.*)", line (\d+).*(?:\n    (.*))?')
SOURCE_OF_MODULE = re.compile(r"^[LG]\['\w+'\]|\._modules|\._orig_mod|\['|'\]|\[|\]")


class Place(NamedTuple):
    line: agent.Line
    module: str = ""


def frames(trace: str | None) -> list[Written]:
    """The innermost first."""
    found = FRAME.findall(trace or "")
    return [Written(file, int(number), text.strip()) for file, number, text in reversed(found)]


def module_path(node: Any) -> str:
    """From the innermost module's source, such as L['self']._modules['layers'][2]."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    sources = [source for source, _ in stack.values()]
    parts = SOURCE_OF_MODULE.sub(".", sources[-1]).split(".") if sources else []
    return ".".join(filter(None, parts))


def place_in(stack: Iterable[Written], module: str = "") -> Place | None:
    line = agent.users_line(agent.Line(frame.file, frame.number) for frame in stack)
    return line and Place(line, module)


def agreed(places: Iterable[Place | None]) -> Place | None:
    """A wrong line or module is worse than none."""
    distinct = set(places)
    if len(distinct) == 1:
        return distinct.pop()
    lines = {place and place.line for place in distinct}
    line = lines.pop() if len(lines) == 1 else None
    return line and Place(line)


def with_modules(places: list[Place | None]) -> Iterator[Place | None]:
    """A backward operation takes the module of the forward ones of its line in the same kernel."""
    for place in places:
        if place and not place.module:
            named = (each for each in places if each and each.module and each.line == place.line)
            yield agreed(named) or place
        else:
            yield place


def operations_of(launch: Launch, places: list[Place | None]) -> list[agent.Operation]:
    """Those of the whole kernel, and then those of each line whose parts all have a place."""
    placed = {
        i: agent.Operation(part.operation, place.line, place.module)
        for i, (part, place) in enumerate(zip(launch.parts, with_modules(places)))
        if place
    }
    return list(placed.values()) + [
        placed[i]._replace(kernel_line=number)
        for number, parts in launch.parts_of_lines.items()
        if all(i in placed for i in parts)
        for i in parts
    ]


class Traced:
    """The graph that this run made: Dynamo's, or the lowered one that Inductor was given."""

    def __init__(self, module: Any, is_lowered: bool) -> None:
        self.by_source: dict[str, Place | None] = {}
        self.by_node: dict[str, Place | None] = {}
        self.by_line: dict[Written, list[Place | None]] = {}
        self.moved: dict[Written, Written] = {}
        graphs = [part.graph for part in module.modules() if hasattr(part, "graph")]
        for node in (node for graph in graphs for node in graph.nodes):
            stack = frames(node.stack_trace) if node.op.startswith("call_") else []
            if not stack:
                continue
            place = place_in(stack, module_path(node))
            earlier = node.meta.get("from_node") if is_lowered else None
            self.by_source.setdefault(earlier[0].name if earlier else node.name, place)
            self.by_line.setdefault(stack[0], []).append(place)
            if is_lowered:
                self.by_node.setdefault(node.name, place)
        self.with_text: dict[str, list[Written]] = {}
        for line in self.by_line:
            self.with_text.setdefault(line.text, []).append(line)

    def match_lines(self, old: list[Written]) -> None:
        """Both compute the same, so lines that were edited in place still correspond."""
        new = list(self.by_line)
        before, after = ([line.text for line in lines] for lines in (old, new))
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
        for _, i, end, j, new_end in matcher.get_opcodes():
            if end - i == new_end - j:
                self.moved.update(zip(old[i:end], new[j:new_end]))
            elif new_end - j == 1:
                joined = [line for line in old[i:end] if line.text not in self.with_text]
                self.moved.update(dict.fromkeys(joined, new[j]))

    def place_of_line(self, old: Written) -> Place | None:
        if old in self.by_line and len(self.with_text[old.text]) == 1:
            return agreed(self.by_line[old])
        lines = [self.moved[old]] if old in self.moved else self.with_text.get(old.text, [])
        return agreed(place for line in lines for place in self.by_line[line])


class Compiled:
    """A compiled graph. Nothing was traced for one that the program loaded from a file."""

    def __init__(self, graph: Any, traced: Traced | None) -> None:
        self.traced = traced
        self.launches = list(launches(graph.source_code))
        self.lines = lines_of_nodes(graph.inductor_post_grad_graph_str)
        self.is_backward = bool(graph.fx_kwargs.get("is_backward"))
        self.places: dict[Written, Place | None] = {}
        # Inductor's own map has only each launch's last operation, and is often lost.
        shift = lines_before_map(graph.source_code)
        self.traces = {number + shift: trace for number, trace in graph.cache_linemap or []}
        if traced and (traced.by_node or not self.is_backward):
            traced.match_lines(list(dict.fromkeys(self.lines.values())))
        self.sources = traced.by_source if traced and self.has_names_of(traced) else {}

    def place_of_line(self, old: Written) -> Place | None:
        if old not in self.places and self.traced and self.traced.by_line:
            self.places[old] = self.traced.place_of_line(old)
        elif old not in self.places:
            is_unchanged = linecache.getline(old.file, old.number).strip() == old.text
            self.places[old] = place_in([old]) if is_unchanged else None
        return self.places[old]

    def place_of_node(self, name: str) -> Place | None:
        if self.traced and name in self.traced.by_node:
            return self.traced.by_node[name]
        return self.place_of_line(self.lines[name]) if name in self.lines else None

    def has_names_of(self, traced: Traced) -> bool:
        """Dynamo names nodes after variables, and the cache ignores such names."""

        def fits(part: Part) -> bool:
            if part.source not in traced.by_source:
                return not part.source or (self.is_backward and part.source in self.lines)
            by_name, by_node = traced.by_source[part.source], self.place_of_node(part.node)
            return not by_name or not by_node or by_name.line == by_node.line

        is_same_text = all(line.text in traced.with_text for line in self.lines.values())
        return is_same_text or all(fits(part) for each in self.launches for part in each.parts)

    def place_of_part(self, part: Part) -> Place | None:
        if part.source in self.sources:
            return self.sources[part.source]
        is_own_source = self.is_backward and self.sources
        return self.place_of_node(part.node or (part.source if is_own_source else ""))

    def operations(self) -> Iterator[tuple[Launch, list[agent.Operation]]]:
        first_uses: dict[tuple[str, str | None], list[agent.Operation]] = {}
        previous = 0
        for launch in self.launches:
            traces = [self.traces[n] for n in range(previous, launch.last + 1) if n in self.traces]
            trace, previous = traces[-1] if traces else None, launch.last + 1
            places = [self.place_of_part(part) for part in launch.parts]
            if not launch.kernel and not places[-1] and (stack := frames(trace)):
                places = [self.place_of_line(stack[0])]
            found = operations_of(launch, places)
            # A kernel that ends on the same line again is that code again, as in another layer.
            if launch.kernel and trace:
                unnamed = [operation._replace(module="") for operation in found]
                found = found or first_uses.get((launch.kernel, trace), [])
                first_uses.setdefault((launch.kernel, trace), unnamed)
            yield launch, found
