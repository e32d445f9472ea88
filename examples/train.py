"""Trains a small image classifier to imitate a teacher's scores, on random data.

The loss of one step is NaN. docs/tutorial.md finds out why, and fixes it.
"""

import torch
from torch import nn
from torch.nn import functional

device = "cuda"
torch.manual_seed(0)
torch.backends.cudnn.deterministic = True


def stage(inputs, outputs, pool):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), pool)


def load_batch(step):
    images = torch.randn(24, 3, 30, 30, device=device)
    scores = torch.randn(24, 10, device=device)
    if step == 11:
        scores[5, 2] = 200
    return images, scores


model = nn.Sequential(
    stage(3, 32, nn.MaxPool2d(3, 2, padding=1)),
    stage(32, 64, nn.AvgPool2d(2)),
    stage(64, 64, nn.AdaptiveAvgPool2d(1)),
    nn.Flatten(),
    nn.Dropout(0.1),
    nn.Linear(64, 10),
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=1e-4)

for step in range(1, 13):
    images, scores = load_batch(step)
    teacher = scores.softmax(1)
    entropy = -(teacher * teacher.log()).sum(1).mean()
    logits = model(images)
    distilled = functional.cross_entropy(logits, teacher) - entropy
    loss = functional.cross_entropy(logits, teacher.argmax(1)) + distilled
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step} loss {loss.item():.2f}")
