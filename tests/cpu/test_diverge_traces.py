"""Seeded random kernels: what the probes count must be what a trace of the original code shows."""

import random
import re
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest
from architectures import GENCODE
from diverge_checks import counts

SEED = 7
KERNELS = 24
PRELUDE = """
template <int N> __device__ __forceinline__ float work(float x) {
#pragma unroll
    for (int i = 0; i < N; i++) x = fmaf(x, 0.5f, i + 0.5f);
    return x;
}
__device__ __noinline__ float callee(float x, unsigned key) {
    return key & 4 ? work<30>(x) : sqrtf(work<15>(x));
}
"""
STEP = re.compile(r"\d+\.\d+ ([0-9a-f]{8}) ([0-9a-f]+) (.*?) *\|(.*)")


def condition(dice, depth):
    key = dice.choice(["key", "key", "blockIdx.x * 0x5555", f"key + i{depth}"])
    return f"(({key}) >> {dice.randrange(12)} & {dice.choice([1, 3, 7])})"


def statement(dice, depth, in_loop):
    kind = dice.choice(["if", "else", "loop", "loop", "switch", "leave", "call"])
    if depth == 3:
        return f"x = work<{dice.randrange(12, 40)}>(x);"
    first, second = (block(dice, depth + 1, in_loop or kind == "loop") for _ in range(2))
    test, i = condition(dice, depth), f"i{depth + 1}"
    if kind == "loop":
        return f"\n#pragma unroll 1\nfor (int {i} = {test} % 4; {i} > 0; {i}--) {first}"
    if kind == "switch":
        return f"switch {test} {{ case 0: {first} break; case 1: {second} break; case 3: x = 1; }}"
    if kind == "leave":
        return f"if (!{test}) {dice.choice(['break', 'continue']) if in_loop else 'return'};"
    if kind == "call":
        return f"if {test} x = callee(x, key);"
    return f"if {test} {first}" + (f" else {second}" if kind == "else" else "")


def block(dice, depth, in_loop):
    statements = [statement(dice, depth, in_loop) for _ in range(dice.randint(1, 2))]
    return "{\n" + "\n".join([f"x = work<{dice.randrange(8, 20)}>(x);", *statements]) + "\n}"


@pytest.fixture(scope="module")
def program(tmp_path_factory, built):
    dice, lines, launches = random.Random(SEED), [PRELUDE], []
    for k in range(KERNELS):
        lines += [
            f'extern "C" __global__ void kernel{k}(float *out) {{',
            f"unsigned key = (threadIdx.x + {k}) * 2654435761u >> 16, i0 = 0, i1 = 0, i2 = 0;",
            f"float x = threadIdx.x; {block(dice, 0, False)} out[threadIdx.x] = x; }}",
        ]
        launches.append(f"kernel{k}<<<2, {dice.choice([32, 64, 45])}>>>(out);")
    lines += ["int main() { float *out; cudaMalloc(&out, 256);", *launches]
    source = tmp_path_factory.mktemp("branches") / "branches.cu"
    source.write_text("\n".join([*lines, "return cudaDeviceSynchronize(); }\n"]))
    flags = ["-w", GENCODE, "-lineinfo", "-cudart=shared"]
    subprocess.run([shutil.which("nvcc"), *flags, source, "-o", source.with_suffix("")], check=True)
    return source.with_suffix("")


def read_trace(text):
    """Each branch's counts, and each kernel's issue slots that lanes of its warps spent idle."""
    branches, idle, kernel, whole = defaultdict(Counter), Counter(), None, {}
    for row in text.splitlines():
        if row.startswith("launch "):
            kernel, whole = row.split()[-1], {}
        if not (step := STEP.fullmatch(row)):
            continue
        lanes = int(step[1], 16)
        idle[kernel] += (whole.setdefault(row.split()[0], lanes) ^ lanes).bit_count() / 32
        if re.match(r"@\S+ (BRA|EXIT|RET|CALL)|(@\S+ )?BRX|BRA !?P", step[3]):
            paths = [int(mask, 16) & lanes for mask in re.findall(r"(\w{8})@", step[4])]
            splits = any(path not in (0, lanes) for path in paths)
            entry = branches[kernel, int(step[2], 16)]
            entry.update(executions=1, divergent=int(splits), lanes=lanes.bit_count())
    return branches, idle


def test_counts_and_idle_lanes_are_the_traces(warpsan, program):
    traced, idle = read_trace(warpsan("hang", "--device=cpu", "--trace", program).text)
    run = warpsan("diverge", "--device=cpu", "--strict", program)
    assert (run.status, run.coverage["checked"]) == (0, KERNELS), run.text
    counted = {(b["kernel"], b["offset"]): counts(b) for b in run.report["branches"]}
    assert counted == {place: counts(entry) for place, entry in traced.items()}
    assert sum(divergent > 0 for _, divergent, _ in counted.values()) > 3 * KERNELS
    for kernel, slots in idle.items():
        blamed = sum(b["serialised"] for b in run.report["branches"] if b["kernel"] == kernel)
        print(kernel, slots, blamed)
        # Integer instructions take two cycles, and means stand for single executions.
        assert blamed == pytest.approx(slots, rel=0.2, abs=5), kernel
