"""Trains a small network in f16, with a weight decay that has the wrong sign.

The loss looks healthy until it is NaN. docs/tutorial.md shows the warning that comes before that.
"""

import torch
from torch import nn

device = "cuda"
torch.manual_seed(0)

layers = [nn.Linear(128, 128, bias=False) for _ in range(4)]
model = nn.Sequential(*layers, nn.LayerNorm(128), nn.Linear(128, 10)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for step in range(1, 301):
    inputs = torch.randn(64, 128, device=device)
    with torch.autocast(device, torch.float16):
        loss = nn.functional.cross_entropy(model(inputs), inputs[:, :10].argmax(1))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    for layer in layers:
        layer.weight.data *= 1 + 0.014
    if not loss.isfinite():
        break
print(f"step {step} loss {loss.item():.2f}")
