"""Greedy generation, token by token, with a language model of 570 million parameters.

Prints "name milliseconds checksum |" for 32 tokens, like kernels.cu. Without a graph, attention
sees the filled part of the cache. A graph needs fixed shapes, so it sees all of it through a mask.
"""

import torch
import torch.nn.functional as F
from workloads import BF16, Work, language_model, main

LAYERS, HEADS, HEAD_SIZE = 8, 16, 128
PROMPT, TOKENS, CAPACITY = 200, 32, 256


class Generator:
    def __init__(self) -> None:
        self.model = language_model(LAYERS).to(BF16).requires_grad_(False)
        self.caches = torch.randn(LAYERS, 2, 1, HEADS, CAPACITY, HEAD_SIZE, dtype=BF16)
        self.places = torch.arange(CAPACITY)
        self.tokens = torch.zeros(CAPACITY, dtype=torch.long)
        self.position = torch.tensor([PROMPT])

    def step(self, filled: int | None) -> None:
        mask = None if filled else (self.places <= self.position).view(1, 1, 1, -1)
        x = self.model[0](self.tokens[self.position][None])
        for block, cache in zip(self.model[1:-2], self.caches):
            qkv = block.qkv(block.norm1(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            cache.index_copy_(3, self.position, qkv[1:])
            seen = F.scaled_dot_product_attention(qkv[0], *cache[..., :filled, :], mask)
            x = x + block.out(seen.transpose(1, 2).flatten(2))
            gate, value = block.up(block.norm2(x)).chunk(2, -1)
            x = x + block.down(F.silu(gate) * value)
        self.position += 1
        self.tokens.index_copy_(0, self.position, self.model[-2:](x)[0].argmax(-1))


def generate() -> Work:
    generator = Generator()

    def work() -> torch.Tensor:
        generator.position.fill_(PROMPT)
        for filled in range(PROMPT + 1, PROMPT + 1 + TOKENS):
            generator.step(filled)
        return generator.tokens

    return work


def generate_graph() -> Work:
    generator, graph = Generator(), torch.cuda.CUDAGraph()
    generator.step(None)
    with torch.cuda.graph(graph):
        generator.step(None)

    def work() -> torch.Tensor:
        generator.position.fill_(PROMPT)
        for _ in range(TOKENS):
            graph.replay()
        return generator.tokens

    return work


if __name__ == "__main__":
    main([generate, generate_graph])
