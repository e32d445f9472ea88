#!/usr/bin/env python3
"""Builds every version of both problems, checks each against the serial one, and times it."""

import argparse
import array
import operator
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).absolute().parent
SIZES = {"thermo": 1 << 18, "divergence": 5400}
SMALL_SIZES = {"thermo": 600, "divergence": 8}
SWITCHES = ["data-region", "interchange", "collapse", "inline", "unroll", "shape"]
HOST_VERSIONS = ["serial", "openmp"]
VERSIONS = [*HOST_VERSIONS, "naive", *SWITCHES, "tuned", "cuda"]
OFFLOAD = ["-no-pie", "-foffload=nvptx-none", "-foffload-options=nvptx-none=-misa=sm_80"]
TOLERANCE = 1e-11  # the versions differ in where they fuse a multiplication with an addition


def build_command(problem: str, version: str) -> list[str]:
    if version == "cuda":
        toolkit = ["nvcc", "-O2", "-g", "-lineinfo", "-arch=sm_90", "-cudart", "shared"]
        return [*toolkit, f"{HERE / problem}.cu"]
    gcc = ["gcc", "-O2", "-g"]
    if version in HOST_VERSIONS:
        threads = ["-fopenmp", "-foffload=disable"] if version == "openmp" else []
        return [*gcc, *threads, f"{HERE / problem}.c"]
    switch = version.upper().replace("-", "_")
    return [*gcc, "-fopenacc", *OFFLOAD, f"-D{switch}", f"{HERE / problem}_acc.c"]


def output_of(words: list[str]) -> str:
    # Without this, OpenACC would run on the host in silence where it finds no device.
    environment = {**os.environ, "ACC_DEVICE_TYPE": "nvidia"}
    try:
        done = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def agrees(result: Path, reference: Path) -> bool:
    ours, theirs = (array.array("d", path.read_bytes()) for path in (result, reference))
    errors = map(abs, map(operator.sub, ours, theirs))
    return len(ours) == len(theirs) and all(map(TOLERANCE.__ge__, errors))


def measure(problem: str, version: str, options: argparse.Namespace) -> float:
    program = options.folder / f"{problem}-{version}"
    result = program.with_suffix(".result")
    if not options.no_build:
        output_of([*build_command(problem, version), "-o", str(program)])
    size, steps, runs = SIZES[problem], options.steps, options.runs
    if options.cpu:
        size, steps, runs = SMALL_SIZES[problem], 2, 1
    words = [str(program), str(size), str(steps), str(result)]
    if options.cpu and version not in HOST_VERSIONS:
        words = [options.cpu, "none", "--device=cpu", *words]
    best = min(float(output_of(words)) for _ in range(runs))
    if not agrees(result, options.folder / f"{problem}-serial.result"):
        sys.exit(f"{program.name} does not give the serial version's result")
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/port"), help="for the programs")
    parser.add_argument("--versions", nargs="+", choices=VERSIONS, default=VERSIONS)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--runs", type=int, choices=range(1, 10), default=3, help="the best counts")
    parser.add_argument("--no-build", action="store_true", help="run the programs in the folder")
    parser.add_argument("--cpu", metavar="WARPSAN", help="check small sizes on its CPU device")
    options = parser.parse_args()
    options.folder = options.folder.absolute()
    options.folder.mkdir(parents=True, exist_ok=True)
    print(f"| ms a step | {' | '.join(SIZES)} |\n|---|---|---|")
    for version in VERSIONS:
        if version == "serial" or version in options.versions:
            times = [f"{measure(problem, version, options):.3f}" for problem in SIZES]
            name = f"naive + {version}" if version in SWITCHES else version
            print(f"| {name} | {' | '.join(times)} |", flush=True)
    print(
        "\nAll results agree."
        + " The CPU device's times say nothing about a GPU." * bool(options.cpu)
    )


if __name__ == "__main__":
    main()
