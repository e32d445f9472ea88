"""Times warm PyTorch work. Prints "name figure checksum |" for each kind, like kernels.cu."""

import runpy
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

TYPES = ("float32", "bfloat16")
GEMM_SIZE = 8192
LAUNCHES = 200
GEMM_SECONDS = 0.2
HOST_SECONDS = 2  # for work that the host limits, whose speed drifts by half within a second


def show(name: str, figure: float, result: torch.Tensor | None = None) -> None:
    data = b"" if result is None else result.detach().view(torch.uint8).cpu().numpy().tobytes()
    print(f"{name} {figure:.4f} {zlib.crc32(data):08x} |", flush=True)


def time_warm(name: str, work: Callable[[], torch.Tensor], seconds: float) -> None:
    result = work()
    torch.cuda.synchronize()
    milliseconds: list[float] = []
    while sum(milliseconds) < 1000 * seconds:
        began = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        milliseconds.append(1000 * (time.perf_counter() - began))
    show(name, statistics.median(milliseconds), result)


def load_step(dtype: str) -> tuple[torch.nn.Module, torch.Tensor]:
    sys.argv[1:] = [dtype]
    script = runpy.run_path(str(Path(__file__).with_name("step.py")))
    return script["model"], script["batch"]


def step(model: torch.nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """Returns the forward result: attention sums its gradients in an order that varies natively."""
    model.zero_grad()
    result = model(batch)
    result.square().mean().backward()
    return result


def time_launches() -> None:
    """A round fits the driver's queue, so the host never waits for the device."""
    small = torch.empty(32, device="cuda")
    seconds: list[float] = []
    while sum(seconds) < HOST_SECONDS:
        small.zero_()
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(LAUNCHES):
            small.add_(1)
        seconds.append(time.perf_counter() - began)
    show("launch", 1e6 * statistics.median(seconds) / LAUNCHES, small)


def main() -> None:
    torch.autograd.set_detect_anomaly("anomaly" in sys.argv)
    steps = {dtype: load_step(dtype) for dtype in TYPES}
    for dtype, (model, batch) in steps.items():
        time_warm(f"step_{dtype}", partial(step, model, batch), HOST_SECONDS)
    if torch.is_anomaly_enabled():  # it sees no GEMM outside a backward pass, and raises at a NaN
        return
    free, total = torch.cuda.mem_get_info()
    show("device_memory", (total - free) / 2**20)
    time_launches()
    for dtype in TYPES:
        a, b = torch.randn(2, GEMM_SIZE, GEMM_SIZE, device="cuda", dtype=getattr(torch, dtype))
        time_warm(f"gemm_{dtype}", partial(torch.mm, a, b), GEMM_SECONDS)
    for dtype, (model, batch) in steps.items():
        time_warm(f"flood_{dtype}", partial(step, model, batch.fill_(torch.nan)), HOST_SECONDS)


if __name__ == "__main__":
    main()
