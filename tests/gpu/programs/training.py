"""Small training runs that print the same every time. Usage: training.py MODEL [fault]

With `fault`, one late batch holds data that the line marked for that model cannot handle.
"""

import sys

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = "cuda"
STEPS = 12
FAULTY_STEP = 10 if sys.argv[2:] == ["fault"] else None


def show(step, loss):
    print(f"step {step} loss {loss.item():.9g}")


def train_encoder(dtype, features_of):
    """The model and the shapes of bench/step.py."""
    layer = nn.TransformerEncoderLayer(512, 8, dropout=0.0, batch_first=True)
    model = nn.TransformerEncoder(layer, 4).to(DEVICE, dtype)
    for step in range(STEPS):
        power = torch.rand(16, 256, 512, device=DEVICE, dtype=dtype) + 0.125
        if step == FAULTY_STEP:
            power[3, 255] = 0  # a silent frame
        model.zero_grad()
        output = model(features_of(power))
        loss = output.square().mean()
        loss.backward()
        show(step, loss)
    print(f"output sum {output.double().abs().sum().item():.17g}")
    # Attention's backward pass adds in any order, so the last digits vary.
    total = sum(p.grad.double().abs().sum().item() for p in model.parameters())
    print(f"gradient sum {total:.2g}")


def transformer_f32():
    def standardised(power):
        centred = power - power.mean(-1, keepdim=True)
        return centred / power.std(-1, keepdim=True)  # fault: transformer_f32

    train_encoder(torch.float32, standardised)


def transformer_bf16():
    def decibels(power):
        return 10 * power.log10()  # fault: transformer_bf16

    train_encoder(torch.bfloat16, decibels)


class CausalBlock(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.project_in = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.project_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        query, key, value = (
            self.project_in(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.project_out(mixed.transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


def language_model():
    # The second tile of keys is partly padding. Two tiles add up the same in either order.
    words, width, length = 1000, 256, 203
    model = nn.Sequential(
        nn.Embedding(words, width),
        CausalBlock(width, 4),
        CausalBlock(width, 4),
        nn.LayerNorm(width),
        nn.Linear(width, words),
    ).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for step in range(STEPS):
        text = torch.randint(words // 10, (4, length + 1), device=DEVICE)
        labels = text[:, 1:].clone()
        prompt = length if step == FAULTY_STEP else 20  # truncation has left no answer to learn
        labels[:, :prompt] = -100  # the label that cross_entropy ignores
        with torch.autocast(DEVICE, torch.bfloat16):
            logits = model(text[:, :-1]).flatten(0, 1)
            loss = functional.cross_entropy(logits, labels.flatten())  # fault: language_model
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        show(step, loss)


def convolutional():
    def stage(inputs, outputs, pool):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), pool)

    torch.backends.cudnn.deterministic = True
    model = nn.Sequential(
        stage(3, 32, nn.MaxPool2d(3, 2, padding=1)),
        stage(32, 64, nn.AvgPool2d(2)),
        stage(64, 64, nn.AdaptiveAvgPool2d(1)),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(64, 10),
    ).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9, weight_decay=1e-4)
    for step in range(STEPS):
        images = torch.randn(24, 3, 30, 30, device=DEVICE)
        opinions = torch.randn(24, 10, device=DEVICE)
        if step == FAULTY_STEP:
            opinions[5, 2] = 200  # a teacher so sure that the other classes get exactly 0
        teacher = opinions.softmax(1)
        entropy = -(teacher * teacher.log()).sum(1).mean()  # fault: convolutional
        logits = model(images)
        distilled = functional.cross_entropy(logits, teacher) - entropy
        loss = functional.cross_entropy(logits, teacher.argmax(1)) + distilled
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        show(step, loss)


def loss_scaler():
    # The scaler skips the faulty step too, but batch norm's running statistics keep its NaN.
    encoder = nn.Linear(256, 256)
    head = nn.Sequential(nn.BatchNorm1d(256), nn.GELU(), nn.Linear(256, 16))
    model = nn.Sequential(encoder, head).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0**24)
    skipped = []
    for step in range(STEPS):
        readings = torch.randn(64, 256, device=DEVICE)
        labels = readings[:, :16].argmax(1)
        if step == FAULTY_STEP:
            readings[7] = 65000  # a saturated sensor: it fits in f16, and sums of it do not
        with torch.autocast(DEVICE, torch.float16):
            hidden = encoder(readings)  # fault: loss_scaler
            loss = functional.cross_entropy(head(hidden), labels)
        optimizer.zero_grad()
        scale = scaler.get_scale()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if scaler.get_scale() < scale:
            skipped.append(step)
        show(step, loss)
    print(f"validation sum {model.eval()(readings[8:]).sum().item():.9g}")
    print(f"skipped {len(skipped)} steps: {skipped}")


torch.manual_seed(0)
globals()[sys.argv[1]]()
