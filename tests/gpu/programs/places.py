"""Uses a framework in the way that the argument names. Comments name lines for the tests."""

import copy
import pickle
import sys
import threading

if not sys.argv[1].startswith(("jax", "cupy")):
    import torch
    from torch import nn
    from torch.utils.checkpoint import checkpoint

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(16, 16)

        def forward(self, x):
            x = self.linear(x)  # linear
            x = x * 0.5  # half
            x = torch.log(x * x + 1)  # log
            return x + 1  # last

    class Model(nn.Module):
        def __init__(self, call=lambda layer, x: layer(x)):
            super().__init__()
            block = Block()
            self.layers = nn.ModuleList(copy.deepcopy(block) for _ in range(3))
            self.call = call

        def forward(self, x):
            for layer in self.layers:
                x = self.call(layer, x)
            return x


def train(model, optimizers=(), steps=3, batches=1):
    x = torch.ones(4, 16, device="cuda")
    for _ in range(steps):
        for _ in range(batches):
            loss = model(x).cos().sum()  # loss
            loss.backward()  # backward
        for optimizer in optimizers:
            optimizer.step()  # step
            optimizer.zero_grad()


def no_optimizer():
    train(Model().cuda())


def accumulating():
    model = Model().cuda()
    first, *rest = model.parameters()
    train(model, [torch.optim.Adam([first]), torch.optim.SGD(rest)], batches=2)


def with_closure():
    model, x = Model().cuda(), torch.ones(4, 16, device="cuda")
    optimizer = torch.optim.SGD(model.parameters())

    def closure():
        model(x).cos().sum().backward()

    for _ in range(3):
        optimizer.step(closure)


def scaled():
    model, x = Model().cuda(), torch.ones(4, 16, device="cuda")
    optimizer, scaler = torch.optim.SGD(model.parameters()), torch.amp.GradScaler()
    for factor in (1.0, float("inf"), float("inf"), 1.0):
        optimizer.zero_grad()
        scaler.scale(model(x).sum() * factor).backward()
        scaler.unscale_(optimizer)  # unscale
        scaler.step(optimizer)
        scaler.update()  # update


def checkpointed():
    for reentrant in (False, True):

        def call(layer, x, reentrant=reentrant):
            return checkpoint(layer, x.requires_grad_(), use_reentrant=reentrant)

        train(Model(call).cuda(), steps=1)


def threaded():
    threads = [threading.Thread(target=train, args=[Model().cuda()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        pass


def captured():
    model, x = Model().cuda(), torch.ones(4, 16, device="cuda")
    optimizer, graph = torch.optim.SGD(model.parameters()), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        train(model, [optimizer], steps=1)
    with torch.cuda.graph(graph):
        model(x).sum().backward()
        optimizer.step()
    for _ in range(3):
        graph.replay()


def copied():
    torch.manual_seed(0)
    block = Block().cuda()
    train(block, [torch.optim.SGD(block.parameters())])
    for twin in (block, copy.deepcopy(block), pickle.loads(pickle.dumps(block))):
        print(sorted(vars(twin)), twin(torch.ones(16, device="cuda")).tolist())


def compiled(mode=None):
    model = Model().cuda()
    train(torch.compile(model, fullgraph=True, mode=mode), [torch.optim.SGD(model.parameters())])


def compiled_to_graphs():
    compiled("reduce-overhead")


def graph_breaks():
    block = Block().cuda()
    optimizer = torch.optim.SGD(block.parameters())

    @torch.compile(backend="eager")
    def step(x):
        block(x).sum().backward()
        optimizer.step()

    for _ in range(3):
        step(torch.ones(16, device="cuda"))
    print({name: dict(torch._dynamo.utils.counters[name]) for name in ("graph_break", "stats")})


def late_fault():
    model, x = Model().cuda(), torch.ones(4, 16, device="cuda")
    optimizer = torch.optim.SGD(model.parameters())
    for step in range(1, 5):
        if step == 3:
            model.layers[1].linear.bias.data.fill_(1e30)
        model(x).sum().backward()
        optimizer.step()


def cupy_line():
    import cupy

    cupy.log(cupy.asarray([2.0])).get()  # cupy


def jax_lines():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def first(x):
        return jnp.log(x) * 2  # jax first

    @jax.jit
    def second(x):
        return jnp.log(x) * 3  # jax second

    x = jax.device_put(jnp.arange(8.0))
    first(x).block_until_ready()
    second(x).block_until_ready()
    jnp.exp(x).block_until_ready()  # jax eager
    jnp.exp(x).block_until_ready()  # jax eager again


globals()[sys.argv[1]]()
