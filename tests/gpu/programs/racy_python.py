"""Races in PyTorch and Triton. A comment "NAME access" marks each line of one."""

import sys

import torch
import triton
import triton.language as tl

FIXED = "fixed" in sys.argv


@triton.jit
def reverse(scratch, out, FIXED: tl.constexpr):
    at = tl.arange(0, 128)
    tl.store(scratch + at, at)  # reverse access
    if FIXED:
        tl.debug_barrier()
    tl.store(out + at, tl.load(scratch + 127 - at))  # reverse access


scratch, out = torch.zeros(2, 128, dtype=torch.int32, device="cuda")
reverse[(1,)](scratch, out, FIXED)

side, x = torch.cuda.Stream(), torch.ones(4096, device="cuda")
doubled = x * 2  # side_stream access
if FIXED:
    side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    total = torch.cumsum(doubled, 0)  # side_stream access
torch.cuda.synchronize()
