#!/usr/bin/env python3
"""Times the benchmarks natively and under each tool, in turns, and prints medians."""

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
TOOLS = ("native", "none", "fp", "hang", "diverge", "port")


@dataclass
class Outcome:
    out: str
    peak_megabytes: float


def run(warpsan: Path, tool: str, program: list[str]) -> Outcome:
    """Runs `program` once. A run that fails, or leaves a kernel unchecked, ends the benchmark."""
    with tempfile.NamedTemporaryFile() as report, tempfile.TemporaryFile("w+") as errors:
        prefix = [] if tool == "native" else [str(warpsan), tool, "--json", report.name]
        with subprocess.Popen(
            prefix + program, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as child:
            assert child.stdout
            out = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        coverage = json.load(report)["coverage"] if prefix and not status else None
        if status or (coverage and (coverage["unchecked"] or not coverage["checked"])):
            errors.seek(0)
            sys.exit(f"{' '.join(prefix + program)} failed or was not checked:\n{errors.read()}")
    return Outcome(out, usage.ru_maxrss / 1024)


def measure(warpsan: Path, program: list[str], runs: int) -> dict[str, list[Outcome]]:
    rounds = [{tool: run(warpsan, tool, program) for tool in TOOLS} for _ in range(runs)]
    return {tool: [outcomes[tool] for outcomes in rounds] for tool in TOOLS}


def require_same(outcomes: dict[str, list[Outcome]], pattern: str) -> None:
    results = {tuple(re.findall(pattern, o.out)) for runs in outcomes.values() for o in runs}
    if len(results) != 1:
        sys.exit(f"results differ between runs: {results}")


def median(outcomes: list[Outcome], pattern: str) -> float:
    return statistics.median(float(x) for o in outcomes for x in re.findall(pattern, o.out))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |")


def time_kernels(warpsan: Path, program: Path, runs: int) -> None:
    outcomes = measure(warpsan, [str(program), "50"], runs)
    require_same(outcomes, r"(\w+) [\d.]+ (\w+(?: ERR)?) \|")
    names = re.findall(r"(\w+) [\d.]+ \w+ \|", outcomes["native"][0].out)
    times = {tool: [median(outcomes[tool], rf"{n} ([\d.]+)") for n in names] for tool in TOOLS}
    row("", *names, "geometric mean")
    row(*["---"] * (len(names) + 2))
    row("native, ms", *(f"{time:.3f}" for time in times["native"]), "")
    for tool in TOOLS[1:]:
        ratios = [time / base for time, base in zip(times[tool], times["native"], strict=True)]
        row(tool, *(f"{ratio:.2f}" for ratio in ratios), f"{statistics.geometric_mean(ratios):.3f}")


def time_step(warpsan: Path, runs: int) -> None:
    row("step.py", "first step ends, s", "warm step, ms", "peak host memory, MB")
    row(*["---"] * 4)
    for dtype in ("float32", "bfloat16"):
        outcomes = measure(warpsan, [sys.executable, str(HERE / "step.py"), dtype], runs)
        for tool, measured in outcomes.items():
            start = median(measured, r"step 0 [\d.]+ s, ([\d.]+) s")
            warm = 1000 * median(measured, r"step [2-9] ([\d.]+) s")
            peak = statistics.median(o.peak_megabytes for o in measured)
            row(f"{dtype}, {tool}", f"{start:.1f}", f"{warm:.1f}", f"{peak:.0f}")


def main() -> None:
    build = HERE.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, default=build / "bin/warpsan")
    parser.add_argument("--kernels", type=Path, default=build / "programs/bench-kernels")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    time_kernels(options.warpsan, options.kernels, options.runs)
    print()
    if importlib.util.find_spec("torch"):
        time_step(options.warpsan, options.runs)
    else:
        print("step.py was skipped: PyTorch is not installed")


if __name__ == "__main__":
    main()
