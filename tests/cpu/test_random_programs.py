"""Random programs with constants, streams, graphs and pointers to functions give the same bytes
with and without each tool. WARPSAN_TEST_SEED and WARPSAN_TEST_PROGRAM_COUNT choose others."""

import os
import random
import subprocess

import pytest
from architectures import GENCODE
from linkage_checks import TOOLS, saving_output

SEED = int(os.environ.get("WARPSAN_TEST_SEED", 20260101))
SEEDS = range(SEED, SEED + int(os.environ.get("WARPSAN_TEST_PROGRAM_COUNT", 3)))
BUILDS = [["-rdc=true"], [], ["-G"]]
CONSTANTS, FUNCTIONS, KERNELS, STREAMS, STEPS = 4, 5, 6, 3, 40
TYPES = ["float", "double", "int", "short", "signed char", "unsigned char"]
PRELUDE = """#include <cstdio>
#include <cstdlib>
#define OK(call) if (int error = (call)) exit((fprintf(stderr, "%d: %d\\n", __LINE__, error), 90))
using Function = float (*)(float, int);
__device__ Function kept_function;
__device__ const void *kept_constant;
template <class T> __global__ void write(T *place, int value) { place[threadIdx.x] = T(value); }
template <class T> T *pinned(int first) {
    T *values;
    OK(cudaMallocHost(&values, 16 * sizeof(T)));
    for (int i = 0; i < 16; i++) values[i] = T(first + i);
    return values;
}
template <class T> T *address_of(T (&constant)[16]) {
    T *address;
    OK(cudaGetSymbolAddress((void **)&address, constant));
    return address;
}"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.types = [self.random.choice(TYPES) for _ in range(CONSTANTS)]

    def below(self, bound):
        return self.random.randrange(bound)

    def constant(self):
        index = self.random.choice([self.below(16), "n % 16", "(n + threadIdx.x) % 16"])
        return f"float(c{self.below(CONSTANTS)}[{index}])"

    def term(self, functions):
        choices = [self.constant()] * 2 + [f"{self.below(9) - 3}.f", f"v / {self.constant()}"]
        if functions:
            index = self.random.choice(["n", "threadIdx.x"])
            table = self.random.choice(["table", "fixed_table"])
            choices += [f"{table}[{index} % {functions}](v, n)", f"f{self.below(functions)}(v, n)"]
        return self.random.choice(choices)

    def update(self, functions):
        """Values stay finite, so that a wrong one shows, though NaN and Inf come and go."""
        operator = self.random.choice("+-*")
        value = f"{self.term(functions)} {operator} {self.term(functions)}"
        return f"v = fminf(fmaxf(v * 0.75f + {value}, -1e4f), 1e4f) + 1;"

    def statement(self):
        c, f = self.below(CONSTANTS), self.below(FUNCTIONS)
        return self.random.choice(
            [
                self.update(FUNCTIONS),
                f"for (int left = n % 5; left--; n++) {self.update(0)}",
                f"if (threadIdx.x % {2 + self.below(3)}) {self.update(FUNCTIONS)}",
                f"__syncwarp(); kept_function = f{f}; __syncwarp();",
                f"if (kept_function) v += kept_function(v, n) + (kept_function == f{f});",
                f"__syncwarp(); kept_constant = c{c}; __syncwarp();",
                f"if (kept_constant == c{c}) v += (({self.types[c]} *)kept_constant)[n % 16];",
            ]
        )

    def device_code(self):
        yield PRELUDE
        for number, kind in enumerate(self.types):
            yield f"__constant__ {kind} c{number}[16] = {{{self.below(99)}, 0, {self.below(99)}}};"
        names = ", ".join(f"f{number}" for number in range(FUNCTIONS))
        for number in range(FUNCTIONS):
            yield f"__device__ __noinline__ float f{number}(float v, int n);"
        yield f"__device__ Function table[] = {{{names}}};"
        yield f"__constant__ Function fixed_table[] = {{{names}}};"
        for number in range(FUNCTIONS):  # each calls only those before it
            yield f"__device__ float f{number}(float v, int n) {{"
            yield self.update(number) + " return v; }"
        for number in range(KERNELS):
            yield f"__global__ void k{number}(float *x, int n) {{ float v = x[threadIdx.x];"
            yield from (self.statement() for _ in range(2 + self.below(4)))
            yield "x[threadIdx.x] = v; }"

    def work(self, stream):
        c = self.below(CONSTANTS)
        launch = f"k{self.below(KERNELS)}<<<1, 32, 0, {stream}>>>(x, {self.below(99)});"
        copy = (
            f"cudaMemcpyToSymbolAsync(c{c}, host{c}, {4 << self.below(3)}, 0, cudaMemcpyDefault, "
        )
        written = f"write<<<1, {1 + self.below(16)}, 0, {stream}>>>(place{c}, {self.below(99)});"
        return self.random.choice([launch, launch, f"OK({copy}{stream}));", written])

    def graph(self, number):
        yield "OK(cudaStreamBeginCapture(s[0], cudaStreamCaptureModeGlobal));"
        yield from (self.work("s[0]") for _ in range(3 + self.below(4)))
        yield "OK(cudaStreamEndCapture(s[0], &graph));"
        yield f"OK(cudaGraphInstantiate(&graphs[{number}], graph));"

    def host_code(self):
        yield f"int main() {{ float *x, out[32]; cudaStream_t s[{STREAMS}]; cudaEvent_t done;"
        yield "cudaGraph_t graph; cudaGraphExec_t graphs[2]; OK(cudaEventCreate(&done));"
        yield "OK(cudaMalloc(&x, sizeof out)); OK(cudaMemset(x, 0, sizeof out));"
        yield "for (auto &each : s) OK(cudaStreamCreate(&each));"
        for c, kind in enumerate(self.types):
            yield f"auto *host{c} = pinned<{kind}>({self.below(99)}), *place{c} = address_of(c{c});"
        yield from (*self.graph(0), *self.graph(1))
        for _ in range(STEPS):
            stream = f"s[{self.below(STREAMS)}]"
            yield f"OK(cudaStreamWaitEvent({stream}, done));"
            replay = f"OK(cudaGraphLaunch(graphs[{self.below(2)}], {stream}));"
            yield self.work(stream) if self.below(4) else replay
            yield f"OK(cudaEventRecord(done, {stream}));"
            if not self.below(4):
                yield "OK(cudaMemcpy(out, x, sizeof out, cudaMemcpyDefault));"
                yield 'for (float v : out) printf("%a ", v);'
        yield "OK(cudaDeviceSynchronize()); }"


@pytest.mark.parametrize("seed", SEEDS)
def test_every_tool_gives_the_native_bytes(warpsan, native, built, cpu_as_gpu, tmp_path, seed):
    writer, program = Writer(seed), tmp_path / "random"
    source = program.with_suffix(".cu")
    source.write_text("\n".join([*writer.device_code(), *writer.host_code()]))
    flags = [GENCODE, "-w", "-cudart=shared", *BUILDS[seed % len(BUILDS)]]
    subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
    expected = native(program, env=cpu_as_gpu)
    assert expected.returncode == 0 and len(set(expected.stdout.split())) > 3, expected.stderr
    for tool in TOOLS.values():
        run = warpsan(*tool, *saving_output(tmp_path / "out"), program, env=cpu_as_gpu)
        assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
        assert run.coverage["checked"] > 1, run.text
        assert (tmp_path / "out").read_text() == expected.stdout, tool
