"""Random kernels with masks, branches, loops, halves and shared memory: the screen against fp."""

import os
import random
import shutil
import subprocess

import pytest
from architectures import GENCODE
from case_checks import CUDA_CASES, ENDING_CASES, FIXED_CASES
from screen_checks import flagged

SEED = int(os.environ.get("WARPSAN_TEST_SEED", 20260102))
KERNELS = int(os.environ.get("WARPSAN_TEST_KERNELS", 150))
INPUTS, STEPS = 4, 7
ORDINARY = ["1", "-1", "2", "-3", "0.5", "7"]
EXTREME = ["0", "0", "3e38", "-3e38", "1e30", "1e-30", "300", "-200", "6e4"]
GIVEN = {"given_inf": ["INFINITY", "-INFINITY"], "given_nan": ["NAN"]}
FAMILIES = ["plain", "masked", "plain", "given_nan", "plain", "given_inf"]
PRELUDE = """#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <initializer_list>
void run(void (*kernel)(const float *, float *, int), std::initializer_list<float> x)
{
    float *in, *out;
    cudaMalloc(&in, 256);
    cudaMalloc(&out, 1024);
    cudaMemcpy(in, x.begin(), x.size() * sizeof(float), cudaMemcpyHostToDevice);
    kernel<<<1, 2>>>(in, out, 3);
}"""
# Statements that give `v` its value from `a`, `b` and `c`.
FORMS = [
    *(f"v = {e};" for e in ("{a} + {b}", "{a} * {b}", "{a} * {b} - {c}", "{a} / {b}")),
    *(f"v = {f}({{a}});" for f in ("sqrtf", "logf", "expf", "__expf", "__logf", "rsqrtf", "tanhf")),
    *(f"v = {f}({{a}}, {{b}});" for f in ("fmaxf", "fminf", "__fdividef", "__powf")),
    *(f"v = {f}({{a}});" for f in ("__fsqrt_rn", "__frcp_rn")),
    "v = copysignf({a}, {b});",
    "v = __uint_as_float(__float_as_uint({a}) & 0xffffe000);",
    "v = {a}; ((unsigned short *)y)[244] = __float_as_uint({b}) >> 16;",
    "v = {a}; ((unsigned char *)y)[492] = __float_as_uint({b}) >> 23;",
    "v = __saturatef({a} * {b});",
    "v = {a} > {b} ? {c} : 1;",
    "v = x[(int){a} & 3];",
    "v = 1; if ({a} < {b}) y[100] = {c};",
    "v = {a}; for (int i = 0; i < n; i++) v = v * {b} + {c};",
    "v = __half2float(__hmul(__float2half({a}), __float2half({b})));",
    "v = __bfloat162float(__hmax(__float2bfloat16({a}), __float2bfloat16({b})));",
    "v = {a}; ((__half *)y)[240] = __float2half({b});",
    "v = (float)fmax((double){a} * 1e300 / {b}, 1.);",
    "v = {a}; ((double *)y)[70] = (double){b} * {c} * 1e280;",
    "v = __shfl_xor_sync(3, {a}, 1);",
    "s[threadIdx.x] = {a}; __syncthreads(); v = s[1 - threadIdx.x]; __syncthreads();",
    "v = {a}; atomicAdd(y + 101, {b});",
]
MASK = "v = threadIdx.x ? {a} : -INFINITY;"


def family_of(launch):
    return FAMILIES[launch % len(FAMILIES)]


def write_kernel(name, dice, has_masks):
    values, unused = [f"x[{i}]" for i in range(INPUTS)], set()
    lines = [f'extern "C" __global__ void {name}(const float *x, float *y, int n) {{']
    lines.append("__shared__ float s[2]; float v;")
    for step in range(STEPS):
        form = MASK if has_masks and step == 2 else dice.choice(FORMS)
        operands = dict(zip("abc", dice.sample(values[-5:], 3)))
        unused -= {value for key, value in operands.items() if f"{{{key}}}" in form}
        values.append(f"v{step}")
        unused.add(values[-1])
        lines.append(f"{form.format(**operands)} float {values[-1]} = v;")
    lines += [f"y[{2 * i} + threadIdx.x] = {value};" for i, value in enumerate(sorted(unused))]
    return "\n".join([*lines, "}"])


@pytest.fixture(scope="module")
def program(tmp_path_factory, built):
    dice = random.Random(SEED)
    names = [f"{family_of(launch)}{launch}" for launch in range(1, KERNELS + 1)]
    parts = [
        PRELUDE,
        *(write_kernel(n, dice, n.startswith("masked")) for n in names),
        "int main() {",
    ]
    for launch, name in enumerate(names, 1):
        inputs = [dice.choice(dice.choice([ORDINARY, ORDINARY, EXTREME])) for _ in range(INPUTS)]
        if given := GIVEN.get(family_of(launch)):
            inputs[dice.randrange(INPUTS)] = dice.choice(given)
        parts.append(f"run({name}, {{{', '.join(f'float({x})' for x in inputs)}}});")
    return compiled(tmp_path_factory.mktemp("screen"), parts)


def compiled(folder, parts):
    """The last of `parts` is within main."""
    source = folder / "kernels.cu"
    source.write_text("\n".join([*parts, "return cudaDeviceSynchronize();}\n"]))
    flags = ["-w", GENCODE, "-lineinfo", "-cudart=shared"]
    subprocess.run([shutil.which("nvcc"), *flags, source, "-o", source.with_suffix("")], check=True)
    return source.with_suffix("")


def is_bits(finding, lines):
    """Whether integer code is the first to use a loaded value."""
    line = lines[finding["line"] - 1]
    return finding["origin"] == "loaded" and ("copysignf" in line or "__float_as_uint" in line)


def test_the_screen_flags_every_launch_that_fp_reports(warpsan, program):
    exact = warpsan("fp", "--device=cpu", "--strict", program)
    screened = warpsan("fp", "--screen", "--device=cpu", "--strict", program)
    assert (screened.status, screened.coverage["checked"]) == (0, KERNELS), screened.text
    reported = {f["launch"] for f in exact.problems}
    assert KERNELS / 4 < len(reported) < KERNELS * 0.9
    assert reported <= flagged(screened.findings)
    # Only these are left to a note: a possible mask or right limit, and bits of unknown format.
    lines = program.with_suffix(".cu").read_text().splitlines()
    nans = {f["launch"] for f in exact.problems if f["kind"] == "nan" and not is_bits(f, lines)}
    stored = {f["launch"] for f in exact.problems if f["severity"] == "error"}
    sure = nans | {launch for launch in stored if family_of(launch) == "plain"}
    assert sure <= flagged(screened.problems)
    needless = flagged(screened.problems) - flagged(exact.findings)
    assert set(map(family_of, needless)) <= {"masked", "given_inf"}


@pytest.mark.parametrize(
    "disguise",
    [
        "v = __uint_as_float(__float_as_uint(v) & 0xffffe000);",
        "s[threadIdx.x] = v; __syncthreads(); v = s[1 - threadIdx.x];",
        "s[threadIdx.x] = copysignf(v, x[0]); __syncthreads(); v = s[1 - threadIdx.x];",
    ],
)
def test_a_nan_of_a_mask_is_an_error_in_a_word_of_guessed_format(warpsan, tmp_path, disguise):
    kernel = f"""__global__ void scale(const float *x, float *y, int n) {{
        __shared__ float s[2]; float v;
        {MASK.format(a="x[0]")} v *= x[1]; {disguise} y[threadIdx.x] = v;
    }}"""
    calls = "int main() { run(scale, {1, 2}); run(scale, {1, 0});"
    run = warpsan("fp", "--screen", "--device=cpu", compiled(tmp_path, [PRELUDE, kernel, calls]))
    assert [(f["kind"], f["severity"], f["launch"]) for f in run.problems] == [("nan", "error", 2)]


def test_an_inf_that_a_division_may_have_is_still_an_error_where_it_is_stored(warpsan, tmp_path):
    kernel = """__global__ void share(const float *x, float *y, int n) {
        float v = __expf(x[0]); y[0] = __fdividef(x[1], v); y[1] = copysignf(v, x[1]);
    }"""
    calls = "int main() { run(share, {1, 2}); run(share, {300, 2});"
    run = warpsan("fp", "--screen", "--device=cpu", compiled(tmp_path, [PRELUDE, kernel, calls]))
    assert [(f["kind"], f["severity"], f["launch"]) for f in run.problems] == [("inf", "error", 2)]


def test_an_address_that_reads_as_inf_excuses_nothing(warpsan, tmp_path):
    kernel = "__global__ void grow(float *y, float a, float b) { *y = a * b; }"
    calls = """int main() {
        char *room;
        cudaMalloc(&room, (1ul << 31) + 4);
        float *y = (float *)(room + (0x7f800000 - (size_t)room) % (1ul << 31));
        grow<<<1, 1>>>(y, INFINITY, 2);
        grow<<<1, 1>>>(y, 3e38, 2);"""
    run = warpsan("fp", "--screen", "--device=cpu", compiled(tmp_path, [kernel, calls]))
    assert [(f["severity"], f["launch"]) for f in run.findings] == [("error", 2), ("note", 1)]


@pytest.mark.parametrize("name", ENDING_CASES)
def test_cases(on_cpu, name):
    case, run = CUDA_CASES[name], on_cpu(name, options=["--screen"])
    assert run.out == case.stated("output") + "\n"
    assert bool(run.problems) == case.has_exception, run.text
    if case.has_exception and name in FIXED_CASES:
        assert on_cpu(f"{name}-fixed", options=["--screen"]).problems == []


@pytest.mark.parametrize("option", ["--flow", "--histogram", "--kinds=all"])
def test_options_that_need_every_result_are_refused(warpsan, option):
    run = warpsan("fp", "--screen", option, "true")
    assert run.status == 2 and "does not go with --screen" in run.text
