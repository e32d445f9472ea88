"""Usage: python_tensors.py SCENARIO SEED. Plants a NaN in a tensor of a random layout, and prints
what a finding should say of it. PyTorch's own tensors stand over the device's memory if it is
installed, and else ones that have just what the census asks for."""

import ctypes
import importlib.util
import json
import math
import random
import sys
from types import SimpleNamespace

from _warpsan import tensors
from ctypes_driver import driver, module


class Tensor:
    layout, is_nested, is_leaf, grad, dtype = "strided", False, True, None, "torch.float32"

    def __init__(self, address, shape, strides):
        self.shape, self.data_ptr, self.stride = shape, lambda: address, lambda: strides
        self.dim, self.numel, self.element_size = shape.__len__, lambda: math.prod(shape), lambda: 4


if importlib.util.find_spec("torch"):
    import torch

    def tensor_at(address, shape, strides):
        memory = (ctypes.c_float * math.prod(shape)).from_address(address)
        return torch.frombuffer(memory, dtype=torch.float32).as_strided(shape, strides)
else:
    inner = SimpleNamespace(_has_storage=lambda _: True, _is_cow_tensor=lambda _: False)
    nn = SimpleNamespace(Parameter=Tensor)
    tensors.watch(SimpleNamespace(Tensor=Tensor, nn=nn, strided="strided", _C=inner))
    tensor_at = Tensor


class Model:
    def __init__(self, weight):
        self.named_parameters, self.named_buffers = lambda: [("_orig_mod.up.weight", weight)], list
        tensors.models[id(self)] = self


def allocate():
    address = ctypes.c_uint64()
    assert not driver.cuMemAllocManaged(ctypes.byref(address), ctypes.c_size_t(4096), 1)
    return address.value


def send(address, values):
    data = (ctypes.c_float * len(values))(*values)
    assert not driver.cuMemcpyHtoD_v2(
        ctypes.c_uint64(address), data, ctypes.c_size_t(4 * len(data))
    )


def fetch(address, count):
    data = (ctypes.c_float * count)()
    assert not driver.cuMemcpyDtoH_v2(data, ctypes.c_uint64(address), ctypes.c_size_t(4 * count))


def launch(name, source, result):
    function = ctypes.c_void_p()
    assert not driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
    values = ctypes.c_uint64(source), ctypes.c_uint64(result), ctypes.c_int(count)
    blocks = math.ceil(count / 32) if name == "root" else 1
    pointers = (ctypes.c_void_p * 3)(*map(ctypes.addressof, values))
    assert not driver.cuLaunchKernel(function, blocks, 1, 1, 32, 1, 1, 0, None, pointers, None)


scenario, chance = sys.argv[1], random.Random(sys.argv[2])
shape = [chance.randint(1, 5) for _ in range(chance.randint(2, 4))]
strides, count = [0] * len(shape), 1
for dimension in chance.sample(range(len(shape)), len(shape)):
    strides[dimension], count = count, count * shape[dimension]
index = [chance.randrange(size) for size in shape]
values = [1.0] * count
is_born = scenario in ("born", "reused")
values[sum(i * stride for i, stride in zip(index, strides))] = -1 if is_born else math.nan
source, result, other = allocate(), allocate(), allocate()
expected = {"name": None, "shape": shape, "dtype": "float32", "index": index}

send(source, values)
held = tensor_at(result if is_born else source, shape, strides)
if scenario == "named":
    model, expected["name"] = Model(held), "up.weight"
launch("staged_sum" if scenario == "staged" else "root", source, result)
if scenario == "reused":  # another tensor has the memory before any census is taken
    launch("root", result, other)
    send(source, [4.0] * count)
    launch("root", source, result)
    held, expected, result = tensor_at(result, [count], [1]), None, other
if scenario in ("loaded", "staged"):  # a batch is gone when its NaN reaches the host
    del held
fetch(result, count)
print(json.dumps(expected))
