"""Random expression kernels against a reference that classifies every result."""

import math
import os
import random
import shutil
import struct
import subprocess
from dataclasses import dataclass, field

import pytest
from architectures import GENCODE

SEED = int(os.environ.get("WARPSAN_TEST_SEED", 20260101))
KERNELS, INPUTS, STEPS = 150, 5, 12
NUMBERS = {
    "f32": [0, 0, 1, -1, 2, -3, 0.5, 3e38, -3e38, 1e30, 1e-30, 300],
    "f64": [0, 0, 1, -1, 2, -3, 0.5, 1e308, -1e308, 1e200, 1e-200, 300],
}
PRELUDE = """#include <cuda_fp16.h>
#include <initializer_list>
template <class T> void run(void (*kernel)(const T *, T *), std::initializer_list<T> x)
{
    T *in, *out;
    cudaMalloc(&in, 64 * sizeof(T));
    cudaMalloc(&out, 64 * sizeof(T));
    cudaMemcpy(in, x.begin(), x.size() * sizeof(T), cudaMemcpyHostToDevice);
    kernel<<<1, 1>>>(in, out);
}""".splitlines()


def rounded(code, x):
    try:
        return struct.unpack(code, struct.pack(code, x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def divide(a, b):
    if b:
        return a / b
    return math.nan if math.isnan(a) or not a else math.copysign(math.inf, a) * math.copysign(1, b)


def extreme(pick):
    return lambda a, b: b if math.isnan(a) else a if math.isnan(b) else pick(a, b)


# By name: the number of operands, the f32 and f64 source, and the value.
OPERATIONS = {
    "add": (2, "__fadd_rn({}, {})", "__dadd_rn({}, {})", lambda a, b: a + b),
    "subtract": (2, "__fsub_rn({}, {})", "__dsub_rn({}, {})", lambda a, b: a - b),
    "multiply": (2, "__fmul_rn({}, {})", "__dmul_rn({}, {})", lambda a, b: a * b),
    "division": (2, "__fdiv_rn({}, {})", "__ddiv_rn({}, {})", divide),
    "root": (1, "__fsqrt_rn({})", "__dsqrt_rn({})", lambda a: math.sqrt(a) if a >= 0 else math.nan),
    "max": (2, "fmaxf({}, {})", "fmax({}, {})", extreme(max)),
    "min": (2, "fminf({}, {})", "fmin({}, {})", extreme(min)),
    "narrow": (1, "__half2float(__float2half({}))", "(double)__double2float_rn({})", None),
}
NARROWER = {"f32": ("f16", "e"), "f64": ("f32", "f")}


def rank(x):
    return 2 if math.isnan(x) else 1 if math.isinf(x) else 0


@dataclass(eq=False)
class Origin:
    key: tuple  # line, kind, format, origin
    is_stored: bool = False
    kills: set = field(default_factory=set)  # lines


@dataclass(eq=False)
class Value:
    name: str
    number: float
    origins: set = field(default_factory=set)  # of its Inf or NaN
    is_used: bool = False


class Kernel:
    """Writes one kernel into `lines`, and works out what must be found in it."""

    def __init__(self, name, dice, lines):
        self.name, self.dice, self.lines = name, dice, lines
        self.format = dice.choice(list(NUMBERS))
        self.type, self.code = ("float", "f") if self.format == "f32" else ("double", "d")
        self.origins, self.values, done = [], [], set()
        lines.append(f'extern "C" __global__ void {name}(const {self.type} *x, {self.type} *y) {{')
        for i in range(INPUTS):
            self.load(i)
        while len(done) < STEPS:
            operation = dice.choice(list(OPERATIONS))
            operands = dice.sample(self.values[-7:], OPERATIONS[operation][0])
            # The compiler would merge repeated operations, and pairs of narrowings.
            is_again = operation == "narrow" and operation in (name for name, _ in done)
            if (operation, frozenset(operands)) not in done and not is_again:
                done.add((operation, frozenset(operands)))
                self.compute(operation, operands)
        for i, value in enumerate(self.values):
            if not value.is_used:
                self.store(i, value)
        lines.append("}")

    def define(self, prefix, source, number):
        value = Value(f"{prefix}{len(self.values)}", number)
        self.values.append(value)
        self.lines.append(f"    {self.type} {value.name} = {source};")
        return value

    def start(self, value, kind, format_, origin):
        self.origins.append(Origin((len(self.lines), kind, format_, origin)))
        value.origins.add(self.origins[-1])

    def load(self, i):
        is_nan = i == 0 and self.dice.random() < 0.15
        number = math.nan if is_nan else rounded(self.code, self.dice.choice(NUMBERS[self.format]))
        value = self.define("input", f"x[{i}]", number)
        if is_nan:
            self.start(value, "nan", self.format, "loaded")

    def compute(self, operation, operands):
        _, single, double, function = OPERATIONS[operation]
        format_, code = (self.format, self.code) if function else NARROWER[self.format]
        numbers = [operand.number for operand in operands]
        result = rounded(code, function(*numbers) if function else numbers[0])
        source = (single if self.format == "f32" else double).format(*(x.name for x in operands))
        value = self.define(operation, source, result)
        for operand in operands:
            operand.is_used = True
            if rank(operand.number) < max(map(rank, numbers)) == rank(result) == 2:
                continue  # the NaN that it met is all that goes on
            if rank(operand.number) <= rank(result) and (
                operation not in ("max", "min") or rank(operand.number) == rank(result)
            ):
                value.origins |= operand.origins
                continue
            for origin in operand.origins:
                origin.kills.add(len(self.lines))
        if rank(result) > max(map(rank, numbers)):
            is_pole = operation == "division" and not numbers[1]
            kind = "nan" if math.isnan(result) else "div0" if is_pole else "inf"
            self.start(value, kind, format_, "born")

    def store(self, i, value):
        self.lines.append(f"    y[{i}] = {value.name};")
        for origin in value.origins:
            origin.is_stored = True

    def call(self):
        numbers = [value.number for value in self.values[:INPUTS]]
        listed = ", ".join("NAN" if math.isnan(x) else x.hex() for x in numbers)
        return f"    run<{self.type}>({self.name}, {{{listed}}});"


@pytest.fixture(scope="module")
def kernels(tmp_path_factory, built):
    dice, lines = random.Random(SEED), list(PRELUDE)
    made = [Kernel(f"kernel{i}", dice, lines) for i in range(KERNELS)]
    lines += [
        "int main() {",
        *(kernel.call() for kernel in made),
        "return cudaDeviceSynchronize();}",
    ]
    source = tmp_path_factory.mktemp("expressions") / "expressions.cu"
    source.write_text("\n".join(lines) + "\n")
    flags = ["-w", GENCODE, "-lineinfo", "-cudart=shared"]
    subprocess.run([shutil.which("nvcc"), *flags, source, "-o", source.with_suffix("")], check=True)
    return source.with_suffix(""), made


def test_births_and_fates_are_the_references(warpsan, kernels):
    program, made = kernels
    run = warpsan("fp", "--device=cpu", "--strict", program)
    assert (run.status, run.coverage["checked"]) == (0, KERNELS), run.text
    verdicts = {"error": 0, "warning": 0, "note": 0}
    for kernel in made:
        findings = [f for f in run.findings if f["kernel"] == kernel.name]
        found = {(f["line"], f["kind"], f["format"], f["origin"]): f for f in findings}
        # An input that is only copied is not seen as a number.
        expected = [o for o in kernel.origins if o.key[3] == "born" or kernel.values[0].is_used]
        assert (len(findings), found.keys()) == (len(expected), {o.key for o in expected})
        for origin in expected:
            finding = found[origin.key]
            fates = finding["fates"]
            severity = "error" if origin.is_stored else "warning" if origin.kills else "note"
            assert finding["severity"] == severity, finding
            assert ("memory" in [f["fate"] for f in fates]) == origin.is_stored, finding
            assert {f["line"] for f in fates if f["fate"] != "memory"} <= origin.kills, finding
            assert {f["fate"] for f in fates} <= {"memory", "killed"}, finding
            assert fates or finding["note"] == "another origin explains the same results", finding
            verdicts[severity] += 1
    assert min(verdicts["error"], verdicts["warning"]) >= 10
