"""A kernel of Numba's that lacks a barrier."""

import numpy
from numba import cuda


@cuda.jit(lineinfo=True)
def reverse(out):
    tile, i = cuda.shared.array(64, numpy.int32), cuda.threadIdx.x
    tile[i] = i  # store
    out[i] = tile[63 - i]  # load


reverse[1, 64](cuda.device_array(64, numpy.int32))
cuda.synchronize()
