"""A kernel of Triton's that lacks a barrier."""

import numpy
import triton
import triton.language as tl
from plain_triton import DeviceArray


@triton.jit
def reverse(scratch, out):
    at = tl.arange(0, 128)
    tl.store(scratch + at, at)  # store
    tl.store(out + at, tl.load(scratch + 127 - at))  # load


scratch, out = (DeviceArray(numpy.zeros(128, numpy.int32)) for _ in range(2))
reverse[(1,)](scratch, out)
out.numpy()
