"""The agent's functions for this package, which are in src/agent/api/."""

from __future__ import annotations

import ctypes
import enum
import math
import os
import time

from ._errors import StartError

DRIVER_NAME = "libcuda.so.1"
# Python handles a signal only between two calls.
WAIT_SLICE_SECONDS = 0.05


class Progress(ctypes.Structure):
    """How far this process has come. The counts never fall."""

    launches: int
    unchecked: int
    skipped: int  # by the options
    writer: int  # the process's number in the log, or 0 before it has used CUDA
    has_second_driver: int

    _fields_ = [
        ("launches", ctypes.c_uint64),
        ("unchecked", ctypes.c_uint64),
        ("skipped", ctypes.c_uint64),
        ("writer", ctypes.c_uint32),
        ("has_second_driver", ctypes.c_uint32),
    ]


class Wait(enum.IntEnum):
    IDLE = 0
    BUSY = 1
    CAPTURING = 2
    FAULTED = 3


class Agent:
    def __init__(self, library: ctypes.CDLL) -> None:
        if not hasattr(library, "cuWarpsanProgress"):
            raise StartError("this program runs under a warpsan that is older than the package")
        self.library = library
        library.cuWarpsanRunFolder.restype = library.cuWarpsanTakeOver.restype = ctypes.c_char_p
        self.folder = os.fsdecode(library.cuWarpsanRunFolder())

    def progress(self) -> Progress:
        progress = Progress()
        self.library.cuWarpsanProgress(ctypes.byref(progress))
        return progress

    def describe_unchecked(self) -> str:
        text = ctypes.create_string_buffer(600)
        self.library.cuWarpsanDescribeUnchecked(text, ctypes.c_size_t(len(text)))
        return text.value.decode(errors="replace")

    def set_ignoring(self, ignores: bool) -> None:
        self.library.cuWarpsanIgnore(ctypes.c_bool(ignores))

    def wait(self, patience: float = math.inf) -> Wait:
        """Waits for all that this process has launched so far."""
        deadline, launches = time.monotonic() + patience, self.progress().launches
        result = self._wait_until(deadline)
        # Another thread's kernel may be in the middle of an event, which hides those behind it.
        if result is Wait.IDLE and self.progress().launches != launches:
            self._wait_until(deadline)
        return result

    def _wait_until(self, deadline: float) -> Wait:
        if marked := Wait(self.library.cuWarpsanMarkWork()):
            return marked
        while True:
            result = Wait(self.library.cuWarpsanWait(ctypes.c_double(WAIT_SLICE_SECONDS)))
            if result is not Wait.BUSY or time.monotonic() > deadline:
                return result

    def take_over(self, was_loaded: bool) -> None:
        """Makes every way to the driver lead through the agent."""
        if failure := self.library.cuWarpsanTakeOver(ctypes.c_bool(was_loaded)):
            raise StartError(
                f"warpsan cannot get in front of CUDA's driver: {failure.decode()}. "
                "Run the program under the `warpsan` command instead."
            )

    def attach(self, lifeline: int) -> None:
        """Takes over the descriptor, and has the process wait for its report when it exits."""
        if error := self.library.cuWarpsanAttach(lifeline):
            raise StartError(f"warpsan cannot watch for the program's end: {os.strerror(error)}")


def find_agent() -> Agent | None:
    """The agent of a process that runs under the launcher, or whose parent has started warpsan."""
    library = ctypes.CDLL(None)
    if not is_agent(library) and "WARPSAN_LOG" in os.environ:
        try:  # LD_LIBRARY_PATH alone leads to it too
            library = ctypes.CDLL(DRIVER_NAME)
        except OSError:
            return None
    return Agent(library) if is_agent(library) else None


def is_agent(library: ctypes.CDLL) -> bool:
    return hasattr(library, "cuWarpsanAddSourceMap")
