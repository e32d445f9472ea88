"""Makes one call of a library, and launches nothing else.

Usage: library_launches.py NAME. It prints a checksum of the result.
"""

import sys
import zlib

import torch
import triton
import triton.language as tl
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton.tools.tensor_descriptor import TensorDescriptor


def random(*shape):
    return torch.randn(shape).to(torch.bfloat16).cuda()


def gemm():
    return random(256, 512) @ random(512, 384)


def attention(backend=SDPBackend.FLASH_ATTENTION):
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(*(random(1, 2, 128, 64) for _ in range(3)))


def fused_attention():
    return attention(SDPBackend.CUDNN_ATTENTION)


def convolution():
    images, weights = (
        each.permute(0, 3, 1, 2) for each in (random(2, 16, 16, 64), random(64, 3, 3, 64))
    )
    return functional.conv2d(images, weights, padding=1)


@triton.jit
def multiply_tiles(a, b, c, steps: tl.constexpr):
    row = tl.program_id(0) * 64
    total = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        total = tl.dot(a.load([row, step * 64]), b.load([step * 64, 0]), total)
    c.store([row, 0], total.to(tl.bfloat16))


def descriptors():
    tensors = random(128, 256), random(256, 64), random(128, 64)
    multiply_tiles[(2,)](*(TensorDescriptor.from_tensor(each, [64, 64]) for each in tensors), 4)
    return tensors[2]


def inductor():
    return torch.compile(lambda x: functional.gelu(x).softmax(1))(random(64, 300))


torch.manual_seed(0)
print(zlib.crc32(globals()[sys.argv[1]]().cpu().float().contiguous().numpy().tobytes()))
