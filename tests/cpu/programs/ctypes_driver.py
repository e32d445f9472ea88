"""Launches through the driver API, as a framework would. CUBIN names the image."""

import ctypes
import functools
import os

driver, driver_with_gil = ctypes.CDLL("libcuda.so.1"), ctypes.PyDLL("libcuda.so.1")
context, module, function, memory = (ctypes.c_void_p() for _ in range(4))
assert not driver.cuInit(0)
assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
enter_context = functools.partial(driver.cuCtxSetCurrent, context)
assert not enter_context()
assert not driver.cuModuleLoad(ctypes.byref(module), os.fsencode(os.environ["CUBIN"]))
assert not driver.cuModuleGetFunction(ctypes.byref(function), module, b"halve")
assert not driver.cuMemAlloc_v2(ctypes.byref(memory), 4)

# These add no Python frame.
arguments = function, 1, 1, 1, 1, 1, 1, 0, None, ctypes.pointer(ctypes.pointer(memory)), None
launch = functools.partial(driver.cuLaunchKernel, *arguments)
launch_with_gil = functools.partial(driver_with_gil.cuLaunchKernel, *arguments)
