"""Calls of cuBLAS, cuDNN, CUB and flash attention through PyTorch. Prints a checksum for each."""

import sys
import zlib

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def show(name, *results):
    data = b"".join(each.detach().double().cpu().numpy().tobytes() for each in results)
    print(name, zlib.crc32(data), flush=True)


def cublas():
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        for m, n, k in (
            (1024, 1024, 1024),
            (2048, 4096, 512),
            (8, 2048, 2048),
            (129, 67, 4099),
            (1, 999, 999),
        ):
            a, b = torch.randn(m, k, dtype=dtype), torch.randn(k, n, dtype=dtype)
            show(f"{dtype} {m} {n} {k}", a @ b, F.linear(a, b.T.contiguous(), b[0]))
    torch.backends.cuda.matmul.allow_tf32 = True
    a = torch.randn(8, 512, 512)
    show("tf32", a @ a)


def cudnn():
    torch.backends.cudnn.deterministic = True
    for dtype, layout in (
        (torch.bfloat16, torch.channels_last),
        (torch.float32, torch.contiguous_format),
    ):
        for size, stride in ((3, 1), (1, 1), (3, 2)):
            x = torch.randn(8, 64, 28, 28, dtype=dtype).to(memory_format=layout).requires_grad_()
            w = (
                torch.randn(128, 64, size, size, dtype=dtype)
                .to(memory_format=layout)
                .requires_grad_()
            )
            y = F.conv2d(x, w, stride=stride, padding=size // 2)
            show(f"conv {dtype} {size} {stride}", y, *torch.autograd.grad(y, (x, w), y))
    x = torch.randn(8, 64, 28, 28, requires_grad=True)
    y = torch.nn.BatchNorm2d(64)(x)
    show("batch norm", y, *torch.autograd.grad(y, x, y))


def cub():
    x = torch.randint(1000, (1 << 20,))
    show("sort", *x.sort(stable=True))
    show("scan", x.cumsum(0))
    show("select", x[x > 900], x.unique())
    show("reduce", x.sum(), x.float().view(1024, -1).softmax(1), x.bincount(), x.topk(100).values)


def attend(backend):
    q, k, v = (torch.randn(2, 4, 1024, 128).bfloat16().requires_grad_() for _ in range(3))
    with sdpa_kernel(backend):
        out = F.scaled_dot_product_attention(q, k, v, is_causal=True)
    # The gradient of q is summed by atomic operations, in any order.
    show(backend.name, out, *torch.autograd.grad(out, (q, k, v), out)[1:])


def flash_attention():
    attend(SDPBackend.FLASH_ATTENTION)


def cudnn_attention():
    attend(SDPBackend.CUDNN_ATTENTION)


torch.manual_seed(0)
torch.set_default_device("cuda")
for each in sys.argv[1:]:
    globals()[each]()
