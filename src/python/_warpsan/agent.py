"""The agent's functions for Python, and what the compilers' hooks share."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from . import warn

# Calls keep the GIL. The agent is preloaded, so its symbols are the process's.
library = ctypes.PyDLL(None)

LIBRARY_FILE = re.compile(
    r"/(site|dist)-packages/|/lib(64)?/python3[^/]*/|^<(frozen|string|eval_with_key)"
)


class Line(NamedTuple):
    file: str
    number: int


class Operation(NamedTuple):
    """One of the user's operations that a compiler put into a kernel."""

    name: str
    line: Line
    module: str = ""
    kernel_line: int = 0  # a line of the generated kernel that computes it, or 0 for the whole


class PackedOperation(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("file", ctypes.c_char_p),
        ("module", ctypes.c_char_p),
        ("line", ctypes.c_uint32),
        ("kernel_line", ctypes.c_uint32),
    ]


def is_present() -> bool:
    """False in a process that has kept PYTHONPATH and lost LD_PRELOAD."""
    return hasattr(library, "cuWarpsanAddSourceMap")


def users_line(innermost_first: Iterable[Line]) -> Line | None:
    return next((line for line in innermost_first if not LIBRARY_FILE.search(line.file)), None)


def add_source_map(
    name: str, operations: Iterable[Operation], first: int = 0, last: int = 0
) -> None:
    """Records what a kernel was made from, or the lines `first` to `last` of a generated file."""
    packed = [
        PackedOperation(
            name.encode(), os.fsencode(line.file), module.encode(), line.number, kernel_line
        )
        for name, line, module, kernel_line in dict.fromkeys(operations)
    ]
    array = (PackedOperation * len(packed))(*packed)
    library.cuWarpsanAddSourceMap(os.fsencode(name), first, last, array, len(packed))


def follow(owner: Any, name: str, after: Callable[..., None]) -> None:
    """Calls `after` with the result and the arguments of each call, until it once fails."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def followed(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        try:
            after(result, *arguments, **keywords)
        except Exception as error:
            setattr(owner, name, original)
            warn(name, error)
        return result

    setattr(owner, name, followed)
