#!/usr/bin/env python3
"""Times the benchmarks natively and under the tools, and prints medians with their range."""

import argparse
import importlib.util
import itertools
import operator
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from modes import Mode, Outcomes, measure

HERE = Path(__file__).parent
PARTS = ("workloads", "generation", "kernels", "pipelines", "steady", "start")
TYPES = ("float32", "bfloat16")
LAUNCHES = 50
SLOWEST_KERNELS = 6
NATIVE = Mode("native")
Relation = Callable[[float, float], float]


def print_cells(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(title: str, outcomes: Outcomes) -> None:
    print()
    print_cells([title, *outcomes])
    print_cells(["---"] * (1 + len(outcomes)))


def summarise(values: list[float], form: str) -> str:
    spread = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    return f"{statistics.median(values):{form}}{spread}" if values else ""


def print_row(
    title: str,
    outcomes: Outcomes,
    name: str,
    relate: Relation = operator.truediv,
    form: str = ".2f",
) -> None:
    """The native figure, then each mode's as it relates to the native one of its own round."""
    natives, *others = (
        [run.figures[name] for run in runs if name in run.figures] for runs in outcomes.values()
    )
    related = (summarise(list(map(relate, figures, natives)), form) for figures in others)
    print_cells([title, summarise(natives, ".4g"), *related])


def time_each(modes: list[Mode], title: str, command: list[str], runs: int) -> None:
    outcomes = measure(modes, command, runs)
    names = list(outcomes["native"][0].checksums)
    for run in (run for runs in outcomes.values() for run in runs):
        run.figures["mean"] = statistics.geometric_mean(run.figures[name] for name in names)
    print_head(f"{title}: ms, and multiples", outcomes)
    for name in names:
        print_row(name, outcomes, name)
    print_row("geometric mean", outcomes, "mean")


def time_by_kernel(modes: list[Mode], runs: int) -> None:
    """The kernels of each workload to which the second mode adds the most time."""
    outcomes = measure(modes, [sys.executable, str(HERE / "workloads.py"), "--by-kernel"], runs)
    native, checked = (outcomes[mode.name][0] for mode in modes[:2])
    print_head("kernels of workloads.py: ms, and multiples", outcomes)
    for _, names in itertools.groupby(checked.checksums, lambda name: name.split("__")[0]):
        added = {name: checked.figures[name] - native.figures[name] for name in names}
        for name in sorted(added, key=added.__getitem__, reverse=True)[:SLOWEST_KERNELS]:
            print_row(name.replace("__", ": ", 1), outcomes, name)


def time_steady_work(modes: list[Mode], runs: int) -> None:
    outcomes = measure(modes, [sys.executable, str(HERE / "steady.py")], runs)
    print_head("PyTorch: ms, and multiples", outcomes)
    for name, title in ("gemm", "GEMM of 8192"), ("step", "warm step"), ("flood", "all-NaN step"):
        for dtype in TYPES:
            print_row(f"{title}, {dtype}", outcomes, f"{name}_{dtype}")
    print_row("a launch on the host, µs", outcomes, "launch", operator.sub, "+.2f")
    print_row("device memory, MB", outcomes, "device_memory", operator.sub, "+.0f")


def time_start(tools: list[Mode], dtype: str, runs: int) -> None:
    caches = ("empty cache", "warm cache")
    modes = [replace(tool, name=f"{tool.name}, {cache}") for tool in tools for cache in caches]
    outcomes = measure([NATIVE, *modes], [sys.executable, str(HERE / "step.py"), dtype], runs)
    print_head(f"step.py, {dtype}", outcomes)
    print_row("first step ends, s", outcomes, "first_step", operator.sub, "+.1f")
    print_row("peak host memory, MB", outcomes, "host_memory", operator.sub, "+.0f")


def parse_options() -> argparse.Namespace:
    build = HERE.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, default=build / "bin/warpsan")
    parser.add_argument("--kernels", type=Path, default=build / "programs/bench-kernels")
    parser.add_argument("--peer", type=Path, help="an NVBit tool's library, to time on kernels.cu")
    parser.add_argument("--only", choices=(*PARTS, "by-kernel"), nargs="+", default=PARTS)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.peer and not options.peer.is_file():
        parser.error(f"{options.peer} is no file")
    return options


def main() -> None:
    options = parse_options()

    def tools(*commands: str) -> list[Mode]:
        return [Mode(command, [str(options.warpsan), *command.split()]) for command in commands]

    fp = tools("fp", "fp --screen")
    if "kernels" in options.only:
        modes = [NATIVE, *fp, *tools("none", "hang", "diverge", "port")]
        modes = [replace(mode, arguments=[str(LAUNCHES)]) for mode in modes]
        if options.peer:  # one of its launches can take seconds
            preload = {"LD_PRELOAD": str(options.peer.resolve())}
            modes.append(Mode(options.peer.name, arguments=["1"], environment=preload))
        time_each(modes, "kernels.cu", [str(options.kernels)], options.runs)
    if set(options.only) != {"kernels"} and not importlib.util.find_spec("torch"):
        sys.exit("the other parts need PyTorch, which is not installed")
    if "workloads" in options.only:
        command = [sys.executable, str(HERE / "workloads.py")]
        anomaly = Mode("anomaly mode", arguments=["--anomaly"])
        time_each([NATIVE, *fp, anomaly], "workloads.py", command, options.runs)
    if "generation" in options.only:
        command = [sys.executable, str(HERE / "generation.py")]
        time_each([NATIVE, *fp], "generation.py", command, options.runs)
    if "by-kernel" in options.only:
        time_by_kernel([NATIVE, *fp], options.runs)
    if "pipelines" in options.only:
        command = [sys.executable, str(HERE / "pipelines.py")]
        time_each([NATIVE, *tools("hang")], "pipelines.py", command, options.runs)
    if "steady" in options.only:
        time_steady_work([NATIVE, *fp, Mode("anomaly mode", arguments=["anomaly"])], options.runs)
    if "start" in options.only:
        for dtype in TYPES:
            time_start(fp, dtype, options.runs)


if __name__ == "__main__":
    main()
