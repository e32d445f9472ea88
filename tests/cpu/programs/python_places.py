"""Launches from Python in the way that the argument names. Comments name lines for the tests."""

import contextlib
import ctypes
import sys
import threading

from ctypes_driver import enter_context, launch, launch_with_gil


def inner():
    launch()  # inner


def nested():
    inner()  # nested
    launch_with_gil()  # with gil


def through_library():
    with contextlib.ExitStack() as stack:
        stack.callback(launch)
        stack.close()  # through library


def kinds_of_frame():
    def generator():
        yield launch()  # generator

    class Made:
        def __init__(self):
            launch()  # init

    list(generator())
    for _ in range(200):  # long enough for the interpreter to specialise the call
        Made()  # made


def cells():
    for cell in range(50):
        exec(compile("launch()", f"/notebook/größe-€-😀-{cell}.py", "exec"))


def threads():
    def work():
        enter_context()
        for _ in range(100):
            launch()  # work

    def spin():
        while any(worker.is_alive() for worker in workers):
            pass

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    spin()


def modules(answers=True):
    """Stands in for the hook for PyTorch, with a callback that may never answer."""
    agent, never = ctypes.PyDLL(None), threading.Event()
    agent.cuWarpsanClaimModel.restype = ctypes.py_object

    class Module:
        def __call__(self):
            launch()

    @ctypes.CFUNCTYPE(None)
    def name_modules():
        if answers or never.wait():
            model = agent.cuWarpsanClaimModel(ctypes.py_object(None))
            agent.cuWarpsanNameModule(ctypes.py_object(model), b"layers.2")

    agent.cuWarpsanWatchModules(ctypes.py_object(Module.__call__.__code__), name_modules)
    Module()()


def modules_without_answer():
    modules(answers=False)


def deep(depth=600):
    return deep(depth - 1) if depth else launch()  # deep


globals()[sys.argv[1]]()  # start
