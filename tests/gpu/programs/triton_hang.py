"""A Triton kernel that waits for a lock which nobody gives back."""

import signal

import torch
import triton
import triton.language as tl


@triton.jit
def locked_add(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:  # spins
        pass
    tl.store(total, tl.load(total) + 1)


signal.alarm(90)
words = torch.zeros(2, dtype=torch.int32, device="cuda")
locked_add[(2,)](words, words[1:])  # launches
torch.cuda.synchronize()
