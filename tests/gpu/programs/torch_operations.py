"""Prints a digest of the results and gradients of many deterministic PyTorch operations."""

import hashlib
import os

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.set_num_threads(1)
torch.use_deterministic_algorithms(True)
torch.utils.deterministic.fill_uninitialized_memory = False

UNARY = """abs acos asin asinh atan atanh ceil cos cosh digamma erf erfc erfinv exp exp2 expm1 floor
frac i0 lgamma log log10 log1p log2 logit neg reciprocal round rsqrt sigmoid sign sin sinc sinh sqrt
square tan tanh"""
BINARY = "add sub mul div pow atan2 hypot fmod remainder maximum minimum logaddexp xlogy copysign"
ACTIVATIONS = "relu gelu silu elu selu softplus softsign mish hardswish leaky_relu logsigmoid"
REDUCTIONS = "sum mean prod var std amax amin logsumexp nansum"


def attention(backend, causal=False):
    def run(a, b):
        q, k = a.view(2, 2, 256, 64), b.view(2, 2, 256, 64)
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, k, is_causal=causal)

    return run


def image(a):
    return a.view(4, 16, 32, 32)


def filters(b, *shape):
    return b.flatten()[: torch.Size(shape).numel()].view(shape)


def definite(a):
    return a[:96, :96] @ a[:96, :96].T + 96 * torch.eye(96, device=a.device, dtype=a.dtype)


F32, F64, F16, BF16 = torch.float32, torch.float64, torch.float16, torch.bfloat16
WIDE, ALL = (F32, F64), (F32, F64, F16, BF16)
OPERATIONS = {
    **{n: (lambda a, b, n=n: getattr(torch, n)(a), WIDE) for n in UNARY.split()},
    **{n: (getattr(torch, n), WIDE) for n in BINARY.split()},
    **{n: (lambda a, b, n=n: getattr(F, n)(a), (F32, BF16)) for n in ACTIVATIONS.split()},
    **{n: (lambda a, b, n=n: getattr(torch, n)(a, 1), WIDE) for n in REDUCTIONS.split()},
    "matmul": (torch.matmul, ALL),
    "matmul_large": (lambda a, b: a.repeat(8, 4) @ b.repeat(4, 8), ALL),
    "bmm": (lambda a, b: a.view(16, 64, 64) @ b.view(16, 64, 64), ALL),
    "mv": (lambda a, b: a @ b[0], ALL),
    "dot": (lambda a, b: a.flatten() @ b.flatten(), WIDE),
    "linear": (lambda a, b: F.linear(a, b, b[0]), ALL),
    "conv1d": (lambda a, b: F.conv1d(a.view(8, 16, 512), filters(b, 16, 16, 5)), WIDE),
    "conv2d": (lambda a, b: F.conv2d(image(a), filters(b, 32, 16, 3, 3), padding=1), ALL),
    "conv3d": (lambda a, b: F.conv3d(a.view(2, 8, 16, 16, 16), filters(b, 8, 8, 3, 3, 3)), (F32,)),
    "conv_transpose": (lambda a, b: F.conv_transpose2d(image(a), filters(b, 16, 8, 3, 3)), (F32,)),
    "depthwise": (lambda a, b: F.conv2d(image(a), filters(b, 16, 1, 3, 3), groups=16), (F32, F16)),
    "max_pool": (lambda a, b: F.max_pool2d(image(a), 2), (F32,)),
    "avg_pool": (lambda a, b: F.avg_pool2d(image(a), 3), (F32,)),
    "batch_norm": (
        lambda a, b: F.batch_norm(image(a), None, None, b[0, :16], b[1, :16], True),
        WIDE,
    ),
    "layer_norm": (lambda a, b: F.layer_norm(a, (256,), b[0], b[1]), ALL),
    "group_norm": (lambda a, b: F.group_norm(image(a), 4), (F32,)),
    "rms_norm": (lambda a, b: F.rms_norm(a, (256,)), (F32, BF16)),
    "softmax": (lambda a, b: a.softmax(1), ALL),
    "log_softmax": (lambda a, b: a.log_softmax(0), WIDE),
    "cross_entropy": (lambda a, b: F.cross_entropy(a, b.softmax(1)), (F32,)),
    "mse": (F.mse_loss, (F32,)),
    "fft": (lambda a, b: torch.fft.fft(a).abs(), WIDE),
    "fft_odd": (lambda a, b: torch.fft.fft(a[:, :211]).real, WIDE),
    "rfft2": (lambda a, b: torch.fft.irfft2(torch.fft.rfft2(a) * 2), WIDE),
    "sort": (lambda a, b: a.sort(stable=True).values, ALL),
    "sort_long": (lambda a, b: a.flatten().sort(stable=True).values, WIDE),
    "topk": (lambda a, b: a.topk(7).values, (F32,)),
    "embedding": (lambda a, b: F.embedding(b.detach().nan_to_num().argmax(1), a), (F32,)),
    "where": (lambda a, b: torch.where(a > b, a, b * 2), (F32,)),
    "cat": (lambda a, b: torch.cat([a, b.T]), (F32,)),
    "norm": (lambda a, b: a.norm(dim=0), WIDE),
    "cdist": (torch.cdist, (F32,)),
    "cholesky": (lambda a, b: torch.linalg.cholesky_ex(definite(a)).L, WIDE),
    "solve": (lambda a, b: torch.linalg.solve_ex(definite(a), b[:96]).result, WIDE),
    "qr": (lambda a, b: torch.linalg.qr(a[:96, :96]).R, WIDE),
    "attention_math": (attention(SDPBackend.MATH, True), (F32,)),
    "attention_efficient": (attention(SDPBackend.EFFICIENT_ATTENTION), (F32, F16)),
    "attention_flash": (attention(SDPBackend.FLASH_ATTENTION, True), (F16, BF16)),
}


def digest(operation, dtype, spoiled):
    generator = torch.Generator().manual_seed(1)
    a, b = (torch.rand(256, 256, generator=generator, dtype=F64) * 0.9 + 0.05 for _ in "ab")
    if spoiled:  # so that the probes' cold paths run too
        a[3, 5], a[9, 0], a[20, 7], a[41, 2] = float("nan"), float("inf"), 0, -2
        a[60, 60] = b[60, 60] = torch.finfo(dtype).max
    a, b = (x.to("cuda", dtype).requires_grad_() for x in (a, b))
    result = operation(a, b)
    result.backward(torch.ones_like(result))
    hashed = hashlib.sha256()
    for tensor in (result, a.grad, b.grad):
        if tensor is not None:
            hashed.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    return hashed.hexdigest()[:16]


for name, (operation, dtypes) in OPERATIONS.items():
    for dtype in dtypes:
        print(name, dtype, digest(operation, dtype, False), digest(operation, dtype, True))
