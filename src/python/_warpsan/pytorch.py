"""Lets the agent follow PyTorch's modules, backward passes and steps.

The agent reads what it can from frames, so no hook runs in a forward pass, where torch.compile
would trace it, and nothing is stored on a model.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import weakref
from typing import Any

from . import agent, tensors, warn

# In the order of the agent's Autograd.
AUTOGRAD_FUNCTIONS = (
    "_ZN2at15sequence_number4peekEv",
    "_ZN2at14RecordFunction15currentThreadIdEv",
    "_ZN5torch8autograd25get_current_graph_task_idEv",
    "_ZN5torch8autograd16get_current_nodeEv",
)
# This function has its name only while nodes are held in the pointers that the agent can read.
TAKES_SHARED_NODE = "_ZNK5torch8autograd13SavedVariable6unpackESt10shared_ptrINS0_4NodeEE"
MODEL_MARK = "."  # as in record/stack.h

named: dict[int, weakref.ref[Any]] = {}


def forget(address: int, _: object) -> None:
    agent.library.cuWarpsanNameModule(ctypes.c_void_p(address), None)
    named.pop(address, None)


def name_modules() -> None:
    """Runs on a thread of the agent's, when a launch comes from a model that it has not met."""
    model = agent.library.cuWarpsanClaimModel(ctypes.py_object(None))
    if model is None:
        return
    tensors.models[id(model)] = model
    try:
        paths = list(model.named_modules())
    except Exception as error:
        warn("pytorch", error)
        paths = [("", model)]
    # The model goes last, since the agent takes its name to mean that all have one.
    for path, module in reversed(paths):
        parts = [part for part in path.split(".") if part != "_orig_mod"]
        text = ".".join(parts) or MODEL_MARK + type(getattr(module, "_orig_mod", module)).__name__
        named[id(module)] = weakref.ref(module, functools.partial(forget, id(module)))
        agent.library.cuWarpsanNameModule(ctypes.py_object(module), text.encode(errors="replace"))


name_modules_for_agent = ctypes.CFUNCTYPE(None)(name_modules)


def watch_modules(torch: Any) -> None:
    atexit.register(named.clear)  # forget() must not run while Python takes its modules apart
    agent.library.cuWarpsanClaimModel.restype = ctypes.py_object
    call = ctypes.py_object(torch.nn.Module.__call__.__code__)
    agent.library.cuWarpsanWatchModules(call, name_modules_for_agent)


def watch_autograd(torch: Any) -> None:
    libtorch = ctypes.CDLL(os.path.join(os.path.dirname(torch.__file__), "lib/libtorch_cpu.so"))
    addresses = [ctypes.cast(libtorch[name], ctypes.c_void_p) for name in AUTOGRAD_FUNCTIONS]
    if not hasattr(libtorch, TAKES_SHARED_NODE):
        addresses[-1] = ctypes.c_void_p()
    agent.library.cuWarpsanWatchAutograd.restype = ctypes.py_object
    torch.autograd._engine_run_backward = agent.library.cuWarpsanWatchAutograd(
        (ctypes.c_void_p * len(addresses))(*addresses),
        ctypes.py_object(torch.autograd._engine_run_backward),
    )


def watch_for_optimizer(optimizer: Any) -> None:
    original = optimizer.__init__

    @functools.wraps(original)
    def first_init(*arguments: Any, **keywords: Any) -> None:
        if optimizer.__init__ is first_init:
            optimizer.__init__ = original
        agent.library.cuWarpsanExpectOptimizer()
        original(*arguments, **keywords)

    optimizer.__init__ = first_init


def watch_optimizer_steps(torch: Any) -> None:
    """PyTorch calls this empty method after each step, as a mark for its profiler."""
    optimizer, is_compiling = torch.optim.Optimizer, torch.compiler.is_compiling

    def mark(stepped: object) -> None:
        if not is_compiling():
            tensors.optimizers[id(stepped)] = stepped
            agent.library.cuWarpsanEndOptimizerStep()

    optimizer._optimizer_step_code = mark


def attach(torch: Any) -> None:
    watch_modules(torch)
    watch_autograd(torch)
    watch_for_optimizer(torch.optim.Optimizer)
    watch_optimizer_steps(torch)
    tensors.watch(torch)
