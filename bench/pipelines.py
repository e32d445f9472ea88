"""Times bf16 matrix products whose tiles come by TMA, through a pipeline of mbarriers.

cuBLAS gives the copies to a warp of their own. Triton's warps all do both, and meet at barriers in
the main loop. Where that loop's length is not known, its compiler also waits for each product at
once ("serial"), and nothing hides a probe's time.

Prints "name milliseconds checksum |" for each, like kernels.cu.
"""

from collections.abc import Callable
from functools import partial

import torch
import triton
import triton.language as tl
from steady import time_warm
from triton.tools.tensor_descriptor import TensorDescriptor

SIZES = (8192, 4096)
ROWS, COLUMNS, DEPTH = 128, 256, 64
SECONDS = 0.15
BATCH = 4  # launches between two waits, so that the host's time is hidden


@triton.jit
def multiply(a, b, c, size, known: tl.constexpr):  # type: ignore[no-untyped-def]
    rows: tl.constexpr = a.block_shape[0]
    columns: tl.constexpr = b.block_shape[0]
    depth: tl.constexpr = a.block_shape[1]
    row, column = tl.program_id(0) * rows, tl.program_id(1) * columns
    sums = tl.zeros((rows, columns), tl.float32)
    for k in range(0, known if known else size, depth):
        sums = tl.dot(a.load([row, k]), b.load([column, k]).T, sums)
    c.store([row, column], sums.to(tl.bfloat16))


def in_triton(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, is_known: bool = True) -> None:
    tiles = (a, [ROWS, DEPTH]), (b, [COLUMNS, DEPTH]), (c, [ROWS, COLUMNS])
    descriptors = (TensorDescriptor.from_tensor(*tile) for tile in tiles)
    grid = len(a) // ROWS, len(b) // COLUMNS
    multiply[grid](*descriptors, len(a), len(a) * is_known, num_warps=8, num_stages=3)


def in_cublas(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    torch.mm(a, b.T, out=c)


def batch(product: Callable[..., None], *matrices: torch.Tensor) -> torch.Tensor:
    for _ in range(BATCH):
        product(*matrices)
    return matrices[-1]


def main() -> None:
    torch.manual_seed(0)
    products: dict[str, Callable[..., None]] = {
        "cublas": in_cublas,
        "triton": in_triton,
        "serial": partial(in_triton, is_known=False),
    }
    for size in SIZES:
        matrices = torch.randn(3, size, size, device="cuda", dtype=torch.bfloat16)
        for name, product in products.items():
            time_warm(f"{name}_{size}", partial(batch, product, *matrices), SECONDS)


if __name__ == "__main__":
    main()
