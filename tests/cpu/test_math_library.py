"""Every function of CUDA's math library on finite edge arguments, both loaded and passed: a call
gets an error or a warning if and only if its result is not finite, and the first is a birth."""

import math
import struct
import sys
from collections import defaultdict
from itertools import product, zip_longest
from typing import NamedTuple

import pytest

# Epsilon, the largest number, the least normal and the least subnormal one.
LIMITS = {
    "f32": (2.0**-23, (2 - 2.0**-23) * 2.0**127, 2.0**-126, 2.0**-149),
    "f64": (2.0**-52, sys.float_info.max, 2.0**-1022, 2.0**-1074),
}
# The square of the first overflows, and exp() of the second.
HUGE = {"f32": (1e20, 89.0), "f64": (1e200, 710.0)}
ORDERS = [-1, 0, 1, 2, 40]
EXPONENTS = [0, 1, -1, 200, -200, 3000, -3000]
CALLS_SHOWN = 3


class Call(NamedTuple):
    kernel: str
    arguments: tuple


def rounded(value, format):
    return struct.unpack("f", struct.pack("f", value))[0] if format == "f32" else float(value)


def edge_arguments(format, signature):
    epsilon, largest, normal, subnormal = LIMITS[format]
    huge, past_exp = HUGE[format]
    magnitudes = [0.0, subnormal, normal, 1 / huge, 0.5, 1 - epsilon, 1, 1 + epsilon, math.pi / 2]
    magnitudes += [2, 2 + 2 * epsilon, 2.5, 3, 30, past_exp, 1000.5, 1e20, huge, largest]
    alone = [sign * magnitude for magnitude in dict.fromkeys(magnitudes) for sign in (1, -1)]
    in_pairs = [0.0, -0.0, 1, -1, 0.5, -0.5, -3, huge, -huge, largest, -largest, subnormal]
    in_triples = [0.0, -1, huge, largest, subnormal]
    reals = {1: alone, 2: in_pairs, 3: in_triples}.get(len(signature))
    choices = [{"x": reals, "n": ORDERS, "e": EXPONENTS}[letter] for letter in signature]
    return [tuple(rounded(value, format) for value in values) for values in product(*choices)]


@pytest.fixture
def sweep(on_cpu, tmp_path):
    """Gives the run, and each call's result as the program printed it."""

    def run_calls(calls, tool="fp"):
        path = tmp_path / "calls"
        with path.open("w") as file:
            for kernel, arguments in calls:
                print(kernel, *map(float.hex, (*arguments, 0.0, 0.0, 0.0)[:3]), file=file)
        run = on_cpu("math_library", path, tool=tool, options=["--print-limit=1"])
        assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
        assert not run.report["incomplete"], run.text
        return run, run.out.split()

    return run_calls


def first_problems(run):
    return {finding["kernel"]: finding for finding in reversed(run.problems)}


def described(failures):
    """A line for each complaint, function and way, or one for both ways if they agree."""
    texts = defaultdict(list)
    for complaint, call, result in failures:
        arguments = ", ".join(f"{value:.9g}" for value in call.arguments)
        texts[complaint, call.kernel].append(f"({arguments}) = {float.fromhex(result):.9g}")
    ways = defaultdict(list)
    for (complaint, kernel), calls in texts.items():
        way, _, function = kernel.partition("_")
        more = f" and {len(calls) - CALLS_SHOWN} more" if len(calls) > CALLS_SHOWN else ""
        ways[f"{complaint}: {function} {'; '.join(calls[:CALLS_SHOWN])}{more}"].append(way)
    return "\n".join(f"{line} [{', '.join(ways[line])}]" for line in sorted(ways))


@pytest.mark.parametrize("format", LIMITS)
def test_a_call_is_reported_if_and_only_if_its_result_is_not_finite(on_cpu, sweep, format):
    kernels = [line.split(",") for line in on_cpu("math_library", tool="none").out.split()]
    calls = [
        Call(kernel, arguments)
        for kernel, its_format, signature in kernels
        if its_format == format
        for arguments in edge_arguments(format, signature)
    ]
    finite, others, failures = [], defaultdict(list), []
    for call, result in zip(calls, sweep(calls, "none")[1], strict=True):
        is_finite = math.isfinite(float.fromhex(result))
        (finite if is_finite else others[call.kernel]).append((call, result))
    assert len(finite) > 10000 and len(others) > 100

    def check(pairs):
        run, results = sweep([call for call, _ in pairs])
        assert results == [result for _, result in pairs], "a probe changed a result"
        return run

    # No call can hide another's false alarm, though a finding names only its first launch.
    for finding in check(finite).problems:
        complaint = f"false {finding['severity']} ({finding['kind']}), first at"
        failures.append((complaint, *finite[finding["launch"] - 1]))

    # A kernel's findings merge, so a run has at most one of its calls that must be reported.
    for turn in zip_longest(*others.values()):
        pairs = [pair for pair in turn if pair]
        firsts = first_problems(check(pairs))
        for call, result in pairs:
            if call.kernel not in firsts:
                failures.append(("missed", call, result))
            elif firsts[call.kernel]["origin"] != "born":
                failures.append(("not born", call, result))
    if failures:
        pytest.fail(f"{len(failures)} of {len(calls)} calls:\n{described(failures)}", pytrace=False)
