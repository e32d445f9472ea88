"""What the workloads in PyTorch share."""

import os

import torch

DEVICE = os.environ.get("HEALTHY_DEVICE", "cuda")
VOCABULARY = 128
DECODER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def assert_finite(*tensors):
    """On the host, so that the check is no part of what the GPU computes."""
    assert all(tensor.detach().cpu().isfinite().all() for tensor in tensors), "not finite"


def normal(*shape, **options):
    return torch.randn(*shape, device=DEVICE, **options)


def integers(low, high, *shape):
    return torch.randint(low, high, shape, device=DEVICE)


def padded_text(on_left=False):
    """Four sequences of different lengths."""
    lengths = torch.tensor([[24], [19], [11], [5]], device=DEVICE)
    mask = (torch.arange(24, device=DEVICE) < lengths).long()
    mask = mask.flip(1) if on_left else mask
    return {"input_ids": integers(3, VOCABULARY, 4, 24) * mask, "attention_mask": mask}


def labelled_text():
    text = padded_text()
    return {**text, "labels": text["input_ids"].masked_fill(text["attention_mask"] == 0, -100)}


def train(model, loss_of, optimizer=torch.optim.AdamW, **options):
    model.to(DEVICE).train()
    optimizer = optimizer(model.parameters(), lr=1e-3, **options)
    for _ in range(2):
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        assert_finite(loss, norm)
    assert_finite(*model.parameters())
