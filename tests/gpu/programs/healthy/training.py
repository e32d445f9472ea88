"""Ways of training that need only PyTorch."""

import torch
from torch import nn
from torch.nn import functional
from torch_steps import DEVICE, VOCABULARY, assert_finite, integers, normal, padded_text, train


def _encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 2)


def f16_loss_scaler():
    """The scale starts too high, as it is meant to, so the first steps overflow."""
    model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 10))
    optimizer = torch.optim.AdamW(model.to(DEVICE).parameters())
    scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0**21)
    scales = []
    for _ in range(14):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16):
            loss = functional.cross_entropy(model(normal(16, 32)), integers(0, 10, 16))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        scales.append(scaler.get_scale())
    assert scales[0] < 2.0**21 and len(set(scales)) < 7, scales
    assert_finite(loss, *model.parameters())


def bf16_autocast():
    model = _encoder()
    padding = padded_text()["attention_mask"] == 0

    def loss():
        with torch.autocast(DEVICE, torch.bfloat16):
            encoded = model(normal(4, 24, 64), src_key_padding_mask=padding)
            return functional.mse_loss(encoded, normal(4, 24, 64))

    train(model, loss, fused=True)


def compiled_attention():
    model = nn.Linear(32, 96)
    future = torch.ones(16, 16, dtype=torch.bool, device=DEVICE).triu(1)

    @torch.compile
    def loss(tokens, labels):
        query, key, value = model(functional.layer_norm(tokens, [32])).chunk(3, -1)
        weights = (query @ key.mT).tanh().masked_fill(future, -torch.inf).softmax(-1)
        return functional.cross_entropy((weights @ value).flatten(0, 1), labels)

    train(model, lambda: loss(normal(4, 16, 32), integers(0, 32, 64)))


def packed_lstm():
    embedding, lstm = nn.Embedding(VOCABULARY, 32), nn.LSTM(32, 32, 2, bidirectional=True)

    def loss():
        words = embedding(padded_text()["input_ids"])
        packed = nn.utils.rnn.pack_padded_sequence(words, [24, 19, 11, 5], batch_first=True)
        return functional.cross_entropy(lstm(packed)[0].data, integers(0, 64, 59))

    train(nn.ModuleList([embedding, lstm]), loss, torch.optim.RMSprop)


def contrastive_gru():
    """Each embedding is at a distance of 0 from itself."""
    model = nn.GRU(16, 32)

    def loss():
        points = functional.normalize(model(normal(10, 8, 16))[1][0])
        distances = (points[:, None] - points).norm(dim=-1)
        itself = torch.eye(8, dtype=torch.bool, device=DEVICE)
        partners = torch.arange(8, device=DEVICE) ^ 1
        return functional.cross_entropy(-distances.masked_fill(itself, torch.inf), partners)

    train(model, loss)


def masked_policy():
    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 6))

    def loss():
        illegal = normal(32, 6) > 0.5
        illegal[:, 0] = False
        logits = model(normal(32, 8)).masked_fill(illegal, -torch.inf)
        policy = torch.distributions.Categorical(logits=logits)
        gain = policy.log_prob(policy.sample()) * normal(32)
        return -(gain + 0.01 * policy.entropy()).mean()

    train(model, loss)
