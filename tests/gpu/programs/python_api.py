"""Uses the package with PyTorch, and prints what came of each block as JSON.

With the argument `late`, PyTorch is imported before warpsan starts.
"""

import ctypes
import importlib
import json
import sys
import traceback

import warpsan
from warpsan._start import require_time

if sys.argv[1:] == ["late"]:
    importlib.import_module("torch")
warpsan.start(json="report.json")
torch = importlib.import_module("torch")


class Root(torch.nn.Module):
    def forward(self, x):
        return x.sqrt()


model = torch.nn.Sequential(torch.nn.Identity(), Root())
linear = torch.nn.Linear(64, 64).cuda()
optimizer = torch.optim.SGD(linear.parameters(), 0.01)
positive, negative = (torch.full([8], x, device="cuda") for x in (4.0, -4.0))
graph = torch.cuda.CUDAGraph()
kept = []  # so that no block gets memory with an earlier one's NaN


def train():
    for batch in torch.utils.data.DataLoader(torch.ones(32, 64), batch_size=16, num_workers=2):
        model(linear(batch.cuda()).square() + 1).mean().backward()
        optimizer.step()


def root():
    kept.append(model(negative))


def root_behind_other_work():
    torch.cuda._sleep(500_000_000)
    root()


def backward():
    kept.append(torch.zeros(8, device="cuda", requires_grad=True))
    (kept[-1].sqrt() * 0).sum().backward()


def product():
    factor = torch.full([128, 128], 300.0, device="cuda", dtype=torch.half)
    kept.append(factor @ factor)


def capture():
    with torch.cuda.graph(graph):
        kept.append(negative.log())


def ignoring(work):
    return warpsan.ignore()(work)


def outcome(work):
    try:
        with warpsan.check():
            work()
    except Exception as error:
        traceback.print_exc()
        findings = getattr(error, "findings", [])
        return [type(error).__name__, {each["kind"]: each["module"] for each in findings}]
    return None


BLOCKS = {
    "train": train,
    "root": root,
    "healthy": lambda: model(positive).sum().item(),
    "root again": root_behind_other_work,
    "ignored backward": ignoring(backward),
    "backward": backward,
    "product": product,
    "capture": capture,
    "ignored replay": ignoring(graph.replay),
    "replay": graph.replay,
    "too late": lambda: require_time(ctypes.CDLL("libcuda.so.1"), None),
}
outcomes = {name: outcome(work) for name, work in BLOCKS.items()}
print(json.dumps({"outcomes": outcomes, "health": warpsan.health()}))
