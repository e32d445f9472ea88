"""Lists PyTorch's tensors for the agent, so that a finding can name the one that held its value.

It reads only their addresses and shapes, and runs only once an Inf or NaN has been seen.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import operator
import weakref
from collections.abc import Iterator
from itertools import chain, compress, repeat, tee
from typing import Any

from . import agent, warn

MOST_DIMENSIONS = 8  # this and Record are as in record/tensors.h
MOST_TENSORS = 1 << 14
Dimensions = ctypes.c_uint64 * MOST_DIMENSIONS


class Record(ctypes.Structure):
    _fields_ = [
        ("address", ctypes.c_uint64),
        ("name", ctypes.c_uint32),
        ("dtype", ctypes.c_uint32),
        ("element_size", ctypes.c_uint32),
        ("dimensions", ctypes.c_uint32),
        ("is_lasting", ctypes.c_uint64),
        ("sizes", Dimensions),
        ("strides", Dimensions),
    ]


# By their ids, since a model may have an equality of its own.
models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def named_tensors() -> Iterator[tuple[str, Any, bool]]:
    """With whether each lasts. A later model may hold an earlier one, so it comes first."""
    states = [optimizer.state for optimizer in list(optimizers.values())]
    for model in reversed(list(models.values())):
        for name, buffer in model.named_buffers():
            yield name, buffer, True
        for name, parameter in model.named_parameters():
            yield name, parameter, True
            yield f"{name}.grad", parameter.grad if parameter.is_leaf else None, False
            for state in states:
                for key, value in state.get(parameter, {}).items():
                    yield f"{name}.{key}", value, True


def unnamed_tensors(torch: Any, is_whole: bool) -> list[Any]:
    """No bytecode runs while all objects are held, and so no other thread, whose half-built tuples
    would break. The padding pushes the last of them out of tee's buffer."""
    ages: list[int | None] = [None] if is_whole else [0, 1]
    generations = map(gc.get_objects, ages)
    objects, again = tee(chain(chain.from_iterable(generations), repeat(None, 256)))
    return list(compress(objects, map(operator.is_, map(type, again), repeat(torch.Tensor))))


def record_of(torch: Any, name: str, tensor: Any, is_lasting: bool) -> Record | None:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.dim() > MOST_DIMENSIONS:
        return None
    # Asking for the address of a lazy copy would make the copy.
    if not torch._C._has_storage(tensor) or torch._C._is_cow_tensor(tensor):
        return None
    address = tensor.data_ptr()
    if not tensor.numel() or not agent.library.cuWarpsanIsOnDevice(ctypes.c_uint64(address)):
        return None
    return Record(
        address,
        agent.library.cuWarpsanText(name.replace("_orig_mod.", "").encode(errors="replace")),
        agent.library.cuWarpsanText(str(tensor.dtype).removeprefix("torch.").encode()),
        tensor.element_size(),
        tensor.dim(),
        is_lasting,
        Dimensions(*tensor.shape),
        Dimensions(*tensor.stride()),
    )


def take_census(torch: Any, others: list[Any]) -> None:
    """Subclasses of Tensor are left out, since any of their methods may run the program's code."""
    plain = (torch.Tensor, torch.nn.Parameter)
    unnamed = [("", each, False) for each in others]
    records: dict[int, Record] = {}
    for name, tensor, is_lasting in [*named_tensors(), *unnamed]:
        if type(tensor) not in plain or id(tensor) in records or len(records) == MOST_TENSORS:
            continue
        try:
            record = record_of(torch, name, tensor, is_lasting)
        except RuntimeError:  # it has no memory of its own, as under vmap
            continue
        if record:
            records[id(tensor)] = record
    array = (Record * len(records))(*records.values())
    agent.library.cuWarpsanAddCensus(array, ctypes.c_uint64(len(records)))


def watch(torch: Any) -> None:
    def census(is_whole: bool, only_named: bool = False) -> None:
        try:
            take_census(torch, [] if only_named else unnamed_tensors(torch, is_whole))
        except Exception as error:
            agent.library.cuWarpsanWatchTensors(None)
            warn("tensors", error)

    def at_exit(_: object) -> None:
        if agent.library.cuWarpsanWatchTensors(None):
            census(False, only_named=True)

    agent.library.cuWarpsanWatchTensors.restype = ctypes.c_bool
    agent.library.cuWarpsanIsOnDevice.restype = ctypes.c_bool
    callback = ctypes.CFUNCTYPE(None, ctypes.c_bool)(census)
    atexit.register(at_exit, callback)  # which also keeps the callback alive
    agent.library.cuWarpsanWatchTensors(callback)
