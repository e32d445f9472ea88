"""Models of images."""

import torch
from torch import nn
from torch.nn import functional
from torch_steps import DEVICE, assert_finite, integers, normal, train


def _classify(model, size, *optimizer, **options):
    def loss():
        logits = model(normal(4, 3, size, size))
        return functional.cross_entropy(logits, integers(0, 10, 4), label_smoothing=0.1)

    train(model, loss, *optimizer, **options)


def resnet():
    from torchvision.models.resnet import BasicBlock, ResNet

    _classify(ResNet(BasicBlock, [1] * 4, num_classes=10), 64, torch.optim.SGD, momentum=0.9)


def convnext():
    import timm

    _classify(timm.models.ConvNeXt(num_classes=10, depths=[1] * 4, dims=[16, 16, 32, 32]), 64)


def vision_transformer():
    import timm

    model = timm.models.VisionTransformer(
        32, 8, num_classes=10, embed_dim=64, depth=2, num_heads=4, drop_path_rate=0.1
    )
    _classify(model, 32)


def swin():
    from torchvision.models import SwinTransformer

    _classify(SwinTransformer([4, 4], 16, [2, 2], [2, 4], [4, 4], num_classes=10), 64)


def faster_rcnn():
    from torchvision.models import detection

    backbone = nn.Sequential(nn.Conv2d(3, 16, 4, 4), nn.ReLU(), nn.Conv2d(16, 16, 2, 2))
    backbone.out_channels = 16
    anchors = detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0, 2.0),))
    model = detection.FasterRCNN(
        backbone, 3, min_size=64, max_size=64, rpn_anchor_generator=anchors
    )
    images = list(torch.rand(2, 3, 64, 64, device=DEVICE))
    boxes = torch.tensor([[4.0, 6, 30, 40], [28, 20, 60, 50]], device=DEVICE)
    targets = [{"boxes": boxes, "labels": integers(1, 3, 2)} for _ in images]
    train(model, lambda: sum(model(images, targets).values()), torch.optim.SGD)
    with torch.no_grad():
        found = model.eval()(images)[0]
    assert_finite(found["boxes"], found["scores"])


class UNet(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.time = nn.Sequential(nn.Linear(width, width), nn.SiLU())
        self.first = nn.Conv2d(3, width, 3, padding=1)
        self.down = nn.Sequential(nn.GroupNorm(4, width), nn.SiLU(), nn.Conv2d(width, width, 2, 2))
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.last = nn.Conv2d(2 * width, 3, 3, padding=1)
        self.register_buffer("frequencies", torch.logspace(0, -4, width // 2))

    def forward(self, images, times):
        angles = times[:, None] * self.frequencies
        time = self.time(torch.cat([angles.sin(), angles.cos()], 1))
        fine = self.first(images) + time[:, :, None, None]
        coarse = self.down(fine)
        tokens = coarse.flatten(2).mT
        coarse = coarse + self.attention(tokens, tokens, tokens)[0].mT.reshape(coarse.shape)
        return self.last(torch.cat([fine, functional.interpolate(coarse, scale_factor=2)], 1))


def diffusion():
    model = UNet()
    signal = (1 - torch.linspace(1e-4, 0.02, 1000, device=DEVICE)).cumprod(0).view(-1, 1, 1, 1)

    def loss():
        images, noise, times = normal(4, 3, 16, 16), normal(4, 3, 16, 16), integers(0, 1000, 4)
        kept = signal[times]
        ratio = kept / (1 - kept)
        predicted = model(kept.sqrt() * images + (1 - kept).sqrt() * noise, times)
        return (ratio.clamp(max=5) / ratio * (predicted - noise) ** 2).mean()

    train(model, loss)
    sample = normal(2, 3, 16, 16)
    with torch.no_grad():
        for time in range(999, 0, -333):
            now, after = signal[time], signal[time - 333]
            noise = model(sample, torch.full((2,), time, device=DEVICE))
            clean = ((sample - (1 - now).sqrt() * noise) / now.sqrt()).clamp(-1, 1)
            sample = after.sqrt() * clean + (1 - after).sqrt() * noise
    assert_finite(sample)
