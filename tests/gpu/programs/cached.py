"""Compiles a small model in the way that the first argument names, and prints what the caches did.

The tests also run edited copies of this file. Comments name lines for them.
"""

import sys

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(16, 16)

    def forward(self, x):
        wide = self.linear(x)  # linear
        half = wide * 0.5  # half
        logs = torch.log(half * half + 1)  # log
        return logs + 1  # last


def train():
    torch.compile(model)(x).sum().backward()


def save():
    def backend(graph, inputs):
        compiled = torch._inductor.standalone_compile(graph, inputs, dynamic_shapes="from_graph")
        compiled.save(path=sys.argv[2])
        return compiled

    with torch.no_grad():
        print(torch.compile(model, backend=backend)(x).sum().item())


def load():
    compiled = torch._inductor.CompiledArtifact.load(path=sys.argv[2])
    weight, bias, *rest = model.parameters()
    with torch.no_grad():
        print(compiled(weight, bias, x, *rest)[0].sum().item())


torch.manual_seed(0)
model, x = nn.Sequential(Block(), Block()).cuda(), torch.ones(4, 16).cuda()
globals()[sys.argv[1]]()
counters = torch._dynamo.utils.counters
print(
    sorted(
        name
        for kind in ("inductor", "aot_autograd")
        for name in counters[kind]
        if "_cache_" in name
    )
)
