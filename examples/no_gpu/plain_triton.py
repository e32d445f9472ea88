"""Runs Triton's kernels on NumPy arrays, without PyTorch.

Triton asks PyTorch only for the device, the stream and memory. This module gets those from the
CUDA driver, so it works on warpsan's CPU device and on a GPU alike. Copy it next to your tests.
"""

from __future__ import annotations

import ctypes
import weakref
from typing import Any

import numpy
import triton
from triton.backends.nvidia.driver import CudaDriver, CudaLauncher, CudaUtils

libcuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if error := getattr(libcuda, name)(*arguments):
        raise RuntimeError(f"{name} gave CUDA error {error}")


class PlainDriver(CudaDriver):  # type: ignore[misc]
    """Uses the first device and its default stream."""

    def __init__(self) -> None:  # the base class's would import torch
        context = ctypes.c_void_p()
        call("cuInit", 0)
        call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        call("cuCtxSetCurrent", context)
        self.utils = CudaUtils()
        self.launcher_cls = CudaLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_device_capability(self, device: int) -> tuple[int, int]:
        major, minor = ctypes.c_int(), ctypes.c_int()
        call("cuDeviceComputeCapability", ctypes.byref(major), ctypes.byref(minor), device)
        return major.value, minor.value


class DeviceArray:
    """A copy of an array on the device, which a kernel takes in the place of a tensor."""

    def __init__(self, values: Any) -> None:
        values = numpy.ascontiguousarray(values)
        self.shape, self.dtype = values.shape, values.dtype
        self.address, self.size = ctypes.c_void_p(), ctypes.c_size_t(values.nbytes)
        call("cuMemAlloc_v2", ctypes.byref(self.address), self.size)
        weakref.finalize(self, libcuda.cuMemFree_v2, self.address)
        call("cuMemcpyHtoD_v2", self.address, values.ctypes, self.size)

    def data_ptr(self) -> int | None:
        return self.address.value

    def numpy(self) -> Any:
        values = numpy.empty(self.shape, self.dtype)
        call("cuMemcpyDtoH_v2", values.ctypes, self.address, self.size)
        return values


triton.runtime.driver.set_active(PlainDriver())
