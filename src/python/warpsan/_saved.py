"""A capture or a dump as NumPy arrays."""

from __future__ import annotations

import importlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._errors import Error

Array = Any  # numpy.ndarray; the package itself does not need NumPy
VERSION = 1  # as in src/record/saved_launch.h


@dataclass(frozen=True)
class Buffer:
    """Memory as bytes. A side that was not saved is None."""

    address: int
    before: Array | None
    after: Array | None


@dataclass(frozen=True)
class Parameter:
    """An argument's bytes, and for each pointer among them the memory from there on."""

    value: Array
    pointers: list[Buffer]

    @property
    def before(self) -> Array | None:
        return self.pointers[0].before if self.pointers else None

    @property
    def after(self) -> Array | None:
        return self.pointers[0].after if self.pointers else None


@dataclass(frozen=True)
class Capture:
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    parameters: list[Parameter]
    buffers: list[Buffer]
    variables: dict[str, Buffer]


def load(folder: str | os.PathLike[str]) -> Capture:
    """Gives a capture's or a dump's arrays, which are read-only and read from disk on demand.

    Raises:
        Error: if the folder is damaged, or of a later version.
    """
    try:
        return read(Path(folder))
    except (OSError, ValueError, LookupError, TypeError, EOFError, RecursionError) as error:
        raise Error(f"cannot load {folder}: {type(error).__name__}: {error}") from None


def read(folder: Path) -> Capture:
    numpy = importlib.import_module("numpy")

    def array(name: str) -> Array:
        path = folder / name
        if path.parent != folder or path.is_symlink():
            raise ValueError(f"{name!r} lies outside the folder")
        return numpy.load(path, mmap_mode="r").reshape(-1).view(numpy.uint8)

    def buffer(item: dict[str, Any]) -> Buffer:
        before, after = (item[side] and array(item[side]) for side in ("before", "after"))
        return Buffer(item["address"], before, after)

    index = dict(json.loads((folder / "index.json").read_bytes()))
    if index.get("version", VERSION) > VERSION:
        raise ValueError(f"its version is {index['version']}; it needs a newer warpsan")
    packed, buffers = array("parameters.npy"), [buffer(item) for item in index["buffers"]]
    parameters = [
        Parameter(
            packed[each["offset"] : each["offset"] + each["size"]],
            [onward(buffers[to["buffer"]], to["offset"]) for to in each["pointers"]],
        )
        for each in index["parameters"]
    ]
    variables = {item["name"]: buffer(item) for item in index.get("variables", [])}
    grid, block = tuple(index["grid"]), tuple(index["block"])
    return Capture(index["kernel"], grid, block, parameters, buffers, variables)


def onward(whole: Buffer, offset: int) -> Buffer:
    before, after = (
        None if side is None else side[offset:] for side in (whole.before, whole.after)
    )
    return Buffer(whole.address + offset, before, after)
