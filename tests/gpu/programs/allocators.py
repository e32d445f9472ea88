"""Scenarios for --poison, --start-step and dumps. Usage: allocators.py SCENARIO"""

import ctypes
import sys


def reuse():
    import torch

    def new_is_poisoned():
        block = torch.empty(1000, device="cuda")
        poisoned = (block.view(torch.int32) == -1).all()
        block.zero_()
        return poisoned

    print("fresh", bool(new_is_poisoned()), "reused", bool(new_is_poisoned()))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        answer = new_is_poisoned()
    graph.replay()
    graph.replay()
    print("replayed", bool(answer))


def training():
    import torch

    torch.manual_seed(0)
    model = torch.nn.Linear(8, 8).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(4, 8, device="cuda")
    for _ in range(5):
        loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())


def overflow():
    import torch

    x = torch.arange(1000.0, device="cuda")
    for factor in (1e10, 1e30, 1):
        x = x * factor
        print(factor, flush=True)


def mappings():
    """Maps one piece of physical memory twice, and writes it in between."""
    driver, size = ctypes.CDLL("libcuda.so.1"), 2 << 20
    wide, out = ctypes.c_uint64, ctypes.byref

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    context, handle, base, word = wide(), wide(), wide(), ctypes.c_uint32()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", out(context), 0)
    call("cuCtxSetCurrent", context)
    pinned_on_device, writable = (ctypes.c_int * 8)(1, 0, 1, 0), (ctypes.c_int * 3)(1, 0, 3)
    call("cuMemCreate", out(handle), wide(size), pinned_on_device, wide(0))
    call("cuMemAddressReserve", out(base), wide(2 * size), wide(0), wide(0), wide(0))
    for address in (wide(base.value), wide(base.value + size)):
        call("cuMemMap", address, wide(size), wide(0), handle, wide(0))
        call("cuMemSetAccess", address, wide(size), writable, wide(1))
        call("cuMemcpyDtoH_v2", out(word), address, wide(4))
        print(f"{word.value:x}")
        call("cuMemsetD32_v2", address, 7, wide(1))
        call("cuCtxSynchronize")
    call("cuMemUnmap", base, wide(2 * size))


globals()[sys.argv[1]]()
