"""A kernel of Numba's that takes the root of -1."""

import math

import numpy
from numba import cuda


@cuda.jit(lineinfo=True)
def roots(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] = math.sqrt(x[i])  # birth


values = cuda.to_device(numpy.float32([1, 4, -1]))
roots[1, 32](values)
print(values.copy_to_host().tolist())
