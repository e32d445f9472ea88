"""One rank of a job whose ranks share a GPU. Usage: ranks.py SCENARIO [DEVICE]

Under torchrun it takes its rank from there. Otherwise it is the only rank.
"""

import os
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

DEVICE = torch.device(sys.argv[2] if sys.argv[2:] else "cuda:0")
FAULTY_RANK, STEPS = 1, 3


def join(backend):
    alone = {} if "RANK" in os.environ else {"store": dist.HashStore(), "rank": 0, "world_size": 1}
    dist.init_process_group(backend, timeout=timedelta(seconds=30), **alone)


def say(text):
    """In one write and on a fresh line, since the ranks share their output."""
    os.write(sys.stdout.fileno(), f"\nrank {dist.get_rank()} {text}\n".encode())


def summed():
    """The faulty rank makes more launches first, so the other meets the NaN at an earlier one."""
    join("gloo")
    x = torch.tensor([1.0, 0.0, 2.0, 4.0]).to(DEVICE)
    if dist.get_rank() == FAULTY_RANK:
        for _ in range(5):
            x = x * 2
        x = x / x  # fault: summed
    dist.all_reduce(x)
    say((x * 0.5).tolist())


def train(faulty_step):
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)).to(DEVICE)
    model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(1, STEPS + 1):
        power = torch.rand(32, 64) + 0.125
        if step == faulty_step:
            power[5] = 0  # a silent frame
        power = power.to(DEVICE)
        shares = power / power.sum(1, keepdim=True)  # fault: trained
        loss = model(shares).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        say(f"step {step} loss {loss.item():.9g}")
    say(f"bias {model.module[-1].bias.tolist()[0]:.9g}")


def trained():
    join("gloo")
    train(STEPS if dist.get_rank() == FAULTY_RANK else None)


def reduced():
    """NCCL refuses two ranks on one GPU, unless it takes them to be on two machines."""
    os.environ["NCCL_HOSTID"] = f"machine{os.environ['RANK']}"
    join("nccl")
    for size in (8, 1 << 22):
        for dtype in (torch.float32, torch.bfloat16):
            x = torch.rand(size).to(DEVICE, dtype) + dist.get_rank()
            dist.all_reduce(x)
            dist.all_reduce(x, dist.ReduceOp.MAX)
            say(x.cpu().double().sum().item())
    x = torch.ones(1 << 22)
    x[1000] = 3e38
    x = x.to(DEVICE)
    dist.all_reduce(x)  # fault: reduced
    say(x[999:1001].tolist())


def collectives():
    """With one rank, NCCL launches kernels only to scale, and to send to itself."""
    join("nccl" if DEVICE.type == "cuda" else "gloo")
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.rand(4096).to(DEVICE, dtype)
        gathered, received = torch.zeros_like(x), torch.zeros_like(x)
        dist.all_reduce(x)
        dist.broadcast(x, 0)
        dist.all_gather([gathered], x)
        if DEVICE.type == "cuda":
            dist.all_reduce(gathered, dist.ReduceOp.AVG)
            dist.all_to_all([received], [gathered])
        say([each.cpu().double().sum().item() for each in (x, gathered, received)])
    train(None)


torch.manual_seed(0)
globals()[sys.argv[1]]()
dist.destroy_process_group()
