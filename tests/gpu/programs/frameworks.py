"""One planted birth in each framework. Usage: frameworks.py NAME"""

import sys


def pytorch():
    import torch

    x = torch.tensor([1.0, 0.0, 2.0], device="cuda")
    print((x / x).tolist())


def pytorch_matmul():
    import torch

    a, b = torch.ones(256, 256), torch.zeros(256, 256)
    a[5, 7], b[7, 9] = 3e38, 8
    print(int((a.cuda() @ b.cuda()).cpu().isinf().sum()))


def pytorch_compiled():
    import torch

    scaled = torch.compile(lambda x: (x * 3e38).relu() + 1)
    x = torch.zeros(4096)
    x[77] = 2
    print(scaled(x.cuda()).tolist()[76:79])


def cupy():
    import cupy

    print(cupy.sqrt(cupy.array([4.0, -1.0, 0.0])).tolist())


def jax():
    import jax
    import numpy

    x = numpy.array([1, 3e38, 2], dtype=numpy.float32)
    print(numpy.asarray(jax.jit(lambda v: v * 4)(x)).tolist())


def flax():
    """XLA replays each step as a graph, and updates its nodes and child graphs as buffers move."""
    import jax
    import optax
    from flax import linen

    class Model(linen.Module):
        @linen.compact
        def __call__(self, tokens):
            x = linen.Embed(100, 64)(tokens)
            x += linen.SelfAttention(4)(linen.LayerNorm()(x), mask=linen.make_causal_mask(tokens))
            return linen.Dense(100)(linen.gelu(linen.Dense(128)(x)))

    tokens = jax.random.randint(jax.random.key(0), (8, 33), 0, 100)
    model, optimizer = Model(), optax.adamw(1e-3)

    def loss_of(weights):
        logits, targets = model.apply(weights, tokens), jax.numpy.roll(tokens, 1)
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean()

    @jax.jit
    def step(weights, state):
        loss, gradients = jax.value_and_grad(loss_of)(weights)
        updates, state = optimizer.update(gradients, state, weights)
        return optax.apply_updates(weights, updates), state, loss

    weights = jax.jit(model.init)(jax.random.key(1), tokens)
    state = optimizer.init(weights)
    for _ in range(5):
        weights, state, loss = step(weights, state)
        print(f"{loss:.4g}")  # XLA picks its kernels by their times, so the last digits vary


def profiled():
    """Prints how many launches NVIDIA's profiler saw, for comparison with the agent's count."""
    import torch
    from torch.profiler import ProfilerActivity, profile

    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        a = torch.randn(512, 512, device="cuda")
        for x in (a, a.bfloat16()):
            torch.conv2d((x @ x).view(8, 32, 32, 32), x.flatten()[:9216].view(32, 32, 3, 3))
            torch.nn.functional.scaled_dot_product_attention(*[x.view(2, 4, 512, 64)] * 3)
        torch.linalg.qr(torch.fft.fft(a).real).R.to_sparse_csr() @ a
        torch.cuda.synchronize()
    kernels = [e.name for e in profiler.events() if e.device_type.name == "CUDA"]
    print(sum(not name.startswith(("Memcpy", "Memset")) for name in kernels))


globals()[sys.argv[1]]()
