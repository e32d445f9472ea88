#!/usr/bin/env python3
"""Compares diverge's estimate with the time that each kernel of twins.cu loses to its twin."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TOLERANCE = 0.3


def measure(program: Path, order: str, runs: int) -> dict[str, float]:
    """The median cycles of one launch of each kernel."""
    outputs = [subprocess.check_output([program, order], text=True) for _ in range(runs)]
    rows = [dict(line.split() for line in output.splitlines()) for output in outputs]
    return {name: statistics.median(float(row[name]) for row in rows) for name in rows[0]}


def estimate(warpsan: Path, program: Path, kernel: str) -> tuple[int, int]:
    """The overhead and the serialised cycles of one launch on mixed data."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        options = ["--device=gpu", f"--kernel-name=kne={kernel}", "--launch-count=1"]
        words = [str(warpsan), "diverge", *options, "--json", str(report), str(program)]
        run = subprocess.run([*words, "mixed", "1"], capture_output=True, text=True, check=False)
        findings = [] if run.returncode else json.loads(report.read_text())["findings"]
    if not findings:
        sys.exit(f"diverge found nothing in {kernel}:\n{run.stderr}")
    return sum(f["overhead"] for f in findings), sum(f["serialised"] for f in findings)


def main() -> None:
    build = Path(__file__).parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, default=build / "bin/warpsan")
    parser.add_argument("--twins", type=Path, default=build / "programs/bench-twins")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    mixed, twin = (measure(options.twins, order, options.runs) for order in ("mixed", "sorted"))
    print("| million cycles | mixed | twin | difference | overhead | serialised | error |")
    print("|" + " --- |" * 7)
    errors = []
    for kernel in mixed:
        parts = estimate(options.warpsan, options.twins, kernel)
        difference = mixed[kernel] - twin[kernel]
        errors.append(sum(parts) / difference - 1)
        cells = (f"{x / 1e6:.1f}" for x in (mixed[kernel], twin[kernel], difference, *parts))
        print(f"| {kernel} | {' | '.join(cells)} | {errors[-1]:+.0%} |")
    if max(map(abs, errors)) > TOLERANCE:
        sys.exit(f"an estimate is more than {TOLERANCE:.0%} off")


if __name__ == "__main__":
    main()
