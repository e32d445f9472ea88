"""Random kernels of accesses and barriers, against a reference that remembers every access.
WARPSAN_TEST_SEED and WARPSAN_TEST_PROGRAM_COUNT choose others."""

import os
import random
import subprocess

import pytest
from architectures import GENCODE, IN_FULL
from race_checks import accesses

SEED = int(os.environ.get("WARPSAN_TEST_SEED", 20260104))
SEEDS = range(SEED, SEED + int(os.environ.get("WARPSAN_TEST_PROGRAM_COUNT", 1)))
KERNELS, WARPS, TILES, STEPS, GATES = 40, 4, 3, 24, 8
PRELUDE = r"""#include <cuda/barrier>
#define TILE(space, tile, zero) space[(tile) * 32 + lane + zero]
#define MEET(how, id, n) asm volatile("bar." how " %0, %1;" ::"n"(id), "n"(32 * n) : "memory")
using Gate = cuda::barrier<cuda::thread_scope_block>;
struct Zeros { int at[64]; };"""


class Kernel:
    """Lane n of any warp touches word n of a tile, so a warp stands for its lanes. Each access has
    a zero of its own in its address, which keeps the compiler from merging it with another."""

    def __init__(self, rng, lines):
        self.rng, self.lines = rng, lines
        self.known = [set() for _ in range(WARPS)]  # the accesses that each warp follows
        self.made, self.races, self.gates = [], set(), []
        self.luck = rng.choice([0, 0, 0.1, 0.3])  # how often an access may race

    def add(self, warps, code):
        self.lines.append(f"  if ({sum(1 << warp for warp in warps)} >> warp & 1) {{ {code}; }}")

    def access(self, step):
        rng, line = self.rng, len(self.lines) + 1
        warp, writes = rng.randrange(WARPS), rng.random() < 0.6
        tile = rng.choice(["near", "far"]), rng.randrange(TILES)
        rivals = {
            other
            for other, other_tile, other_writes in self.made
            if other_tile == tile and (writes or other_writes) and other not in self.known[warp]
        }
        if rivals and rng.random() >= self.luck:
            return
        word = f"TILE({tile[0]}, {tile[1]}, zeros.at[{step}])"
        self.add([warp], f"{word} = {line}" if writes else f"sum += {word}")
        self.races |= {frozenset({line, other}) for other in rivals}
        self.made.append((line, tile, writes))
        self.known[warp].add(line)

    def barrier(self, step):
        warps = self.rng.sample(range(WARPS), self.rng.randint(2, WARPS))
        waiting = warps[: self.rng.randint(1, len(warps))]
        passing = warps[len(waiting) :]
        if len(waiting) == WARPS:
            self.lines.append("  __syncthreads();")
        elif len(self.gates) == GATES:
            return
        elif self.rng.random() < 0.5 or int(IN_FULL) < 80:
            self.gates.append(len(warps))
            self.add(passing, f'MEET("arrive", {len(self.gates)}, {len(warps)})')
            self.add(waiting, f'MEET("sync", {len(self.gates)}, {len(warps)})')
        else:
            self.add(passing, f"(void)gates[{len(self.gates)}].arrive()")
            self.add(waiting, f"gates[{len(self.gates)}].arrive_and_wait()")
            self.gates.append(len(warps))
        joined = set().union(*(self.known[warp] for warp in warps))
        for warp in waiting:
            self.known[warp] = set(joined)

    def write(self, name):
        self.lines.append(f'extern "C" __global__ void {name}(int *far, int *sums, Zeros zeros) {{')
        self.lines.append(f"  __shared__ int near[{32 * TILES}]; __shared__ Gate gates[{GATES}];")
        self.lines.append("  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = 0;")
        start = len(self.lines)
        self.lines.append("")
        for step in range(STEPS):
            self.rng.choice([self.access, self.access, self.barrier])(step)
        inits = "".join(f"init(gates + {n}, {32 * size}); " for n, size in enumerate(self.gates))
        self.lines[start] = f"  if (!threadIdx.x) {{ {inits}}} __syncthreads();"
        self.lines.append("  __syncthreads(); sums[threadIdx.x] = sum + near[zeros.at[63]]; }")
        return self.races


@pytest.mark.parametrize("seed", SEEDS)
def test_just_the_racy_kernels_are_reported(on_cpu, tmp_path, seed):
    rng, lines = random.Random(seed), PRELUDE.splitlines()
    races = {f"k{n}": Kernel(rng, lines).write(f"k{n}") for n in range(KERNELS)}
    lines.append("int main() { int *far, *sums; cudaMalloc(&far, 4096); cudaMalloc(&sums, 4096);")
    lines += [f"  {name}<<<1, {32 * WARPS}>>>(far, sums, Zeros{{}});" for name in races]
    lines.append("  return cudaDeviceSynchronize(); }")
    source, program = tmp_path / "random.cu", tmp_path / "random"
    source.write_text("\n".join(lines) + "\n")
    flags = [GENCODE, "-w", "-lineinfo", "-cudart=shared"]
    subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
    racy = {name for name, pairs in races.items() if pairs}
    assert 0 < len(racy) < KERNELS
    for method in ([], ["--traces"]):
        run = on_cpu(program, tool="race", options=method)
        assert (run.status, run.coverage["checked"]) == (0, KERNELS), run.text
        assert {finding["kernel"] for finding in run.problems} == racy, (source, run.text)
        for finding in run.problems:
            # A finding holds all races with one cause on one line.
            pairs = [pair for pair in races[finding["kernel"]] if pair <= accesses(finding)]
            assert pairs and set().union(*pairs) == accesses(finding), (source, run.text)
