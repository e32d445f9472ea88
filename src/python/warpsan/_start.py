"""Brings warpsan into a process that was started without it."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
import threading
from typing import TYPE_CHECKING

from . import _notebook, _options
from ._agent import DRIVER_NAME, Agent
from ._errors import StartError
from ._launcher import Launcher, launch
from ._run import current_run

if TYPE_CHECKING:
    from ._options import Options, Value

# As in src/record/folder.h.
RUNTIME_LINK = "libwarpsan-cudart.so"
RUNTIME_NAME = "libcudart.so.13"

CUDA_ERROR_NOT_INITIALIZED = 3
RTLD_DI_LINKMAP = 2
# PyTorch reads these once when it is imported, and fails if they say something else later.
READ_AT_IMPORT_OF_TORCH = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")

_lock = threading.Lock()
_failure: str | None = None  # of a start that cannot be tried again


class LinkMap(ctypes.Structure):
    _fields_ = [("base", ctypes.c_void_p), ("path", ctypes.c_char_p)]


def start(*, tool: str | None = None, **options: Value) -> None:
    """Checks this process's launches from now on, and those of the processes that it starts.

    Call it before anything uses CUDA. The keywords are the options of the `warpsan` command, as in
    `start(device="cpu", screen=True, json="report.json")`. The report comes when the process exits.

    Where warpsan runs already, this only makes sure that it has these options.

    Raises:
        StartError: if it is too late, or an option is wrong or conflicts with the run's.
    """
    asked = _options.from_keywords(options)
    with _lock:
        if _failure:
            raise StartError(_failure)
        if run := current_run():
            if tool or asked:
                _options.require_agreement(tool, asked, run.describe())
        else:
            attach(tool, asked)
        _notebook.show_findings_under_cells()


def too_late(what: str, remedy: str) -> StartError:
    again = " Restart the kernel first." if _notebook.find_shell() else ""
    return StartError(
        f"warpsan.start() came too late: {what}. Call it {remedy}, or run the program under the "
        f"`warpsan` command.{again}"
    )


def find_loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def path_of(library: ctypes.CDLL) -> str:
    entry = ctypes.POINTER(LinkMap)()
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(library._handle), RTLD_DI_LINKMAP, ctypes.byref(entry))
    return os.path.abspath(os.fsdecode(entry.contents.path))


def require_time(driver: ctypes.CDLL | None, device: str | None) -> None:
    """Once the driver has started, it holds kernels that the agent has not seen being loaded."""
    if (
        driver
        and driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != CUDA_ERROR_NOT_INITIALIZED
    ):
        raise too_late(
            "CUDA has been initialised in this process",
            "at the top of the program, before even torch.cuda.is_available()",
        )
    if driver:
        is_for_cpu = device == "cpu"
    else:
        is_for_cpu = device != "gpu" and (device == "cpu" or not has_installed_driver())
    if is_for_cpu and (driver or find_loaded(RUNTIME_NAME)):
        why = "" if device == "cpu" else "this machine has no NVIDIA driver, and "
        raise too_late(
            f"{why}the CPU device cannot replace NVIDIA's libraries once they are loaded",
            "before importing PyTorch or loading any other CUDA library",
        )


def has_installed_driver() -> bool:
    """Only where the runtime is loaded does the answer matter. Asking then loads the driver."""
    try:
        return not find_loaded(RUNTIME_NAME) or bool(ctypes.CDLL(DRIVER_NAME))
    except OSError:
        return False


def attach(tool: str | None, options: Options) -> None:
    global _failure
    [device] = options.get("--device") or [None]
    require_time(find_loaded(DRIVER_NAME), device)
    driver = find_loaded(DRIVER_NAME)
    words = _options.words_of(options)
    launcher = launch(tool, words, path_of(driver) if driver else None, _notebook.report_stream())
    before = dict(os.environ)
    try:
        enter_environment(launcher.environment)
        load_agent(launcher, was_loaded=driver is not None)
    except (OSError, StartError) as error:
        enter_environment(before)
        _failure = f"warpsan could not be loaded into this process: {error}"
        raise StartError(_failure) from None
    load_hooks(launcher.folder)


def enter_environment(environment: dict[str, str]) -> None:
    """The agent reads it when it is loaded, and child processes get the agent through it."""
    fixed = READ_AT_IMPORT_OF_TORCH if "torch" in sys.modules else ()
    for name in {*os.environ, *environment}.difference(fixed):
        if name not in environment:
            del os.environ[name]
        elif os.environ.get(name) != environment[name]:
            os.environ[name] = environment[name]


def load_agent(launcher: Launcher, was_loaded: bool) -> None:
    """Whoever asks for these libraries by name gets the ones that are loaded."""
    agent = Agent(ctypes.CDLL(os.path.join(launcher.folder, DRIVER_NAME), os.RTLD_GLOBAL))
    agent.attach(launcher.lifeline.detach())
    runtime = os.path.join(launcher.folder, RUNTIME_LINK)
    if os.path.exists(runtime):
        ctypes.CDLL(runtime, os.RTLD_GLOBAL)
    else:
        agent.take_over(was_loaded)


def load_hooks(folder: str) -> None:
    """They give findings their modules and steps, and belong to the launcher's installation."""
    place = os.path.join(folder, "python")
    sys.path.insert(0, place)
    try:
        hooks = importlib.import_module("_warpsan")
    finally:
        sys.path.remove(place)
    hooks.watch_imports()
    hooks.attach_to_imported()
