"""A standard deviation in Triton. Where the mean is large, rounding makes the variance negative."""

import numpy
import triton
import triton.language as tl
from plain_triton import DeviceArray


@triton.jit
def deviation(rows, results, N: tl.constexpr):
    x = tl.load(rows + tl.program_id(0) * N + tl.arange(0, N))
    mean = tl.sum(x) / N
    variance = tl.sum(x * x) / N - mean * mean
    tl.store(results + tl.program_id(0), tl.sqrt(variance))


rows = numpy.float32([[1, 1, 3, 3], [10006, 10007, 10007, 10007]])
results = DeviceArray(numpy.zeros(2, numpy.float32))
deviation[(2,)](DeviceArray(rows), results, N=4)
print(results.numpy())
