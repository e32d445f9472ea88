"""Measures a job of many short processes, and one of many device resets, on the CPU device."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

FACTOR = 10
TOLERATED_FACTOR = 15  # of time
MOST_KILOBYTES = 100  # that one more process or reset may keep
LANES = 32
JOBS = {
    "processes": 'for i in $(seq {0}); do "$@" spoil; done',
    "resets": '"$@" restart:{0} spoil',
}
# The job's last act. The first is warpsan's peak in kB, the second the log's size in blocks.
READINGS = "awk '/VmHWM/ { print $2 }' /proc/$PPID/status; stat -Lc %b $WARPSAN_LOG"


class Cost(NamedTuple):
    seconds: float
    warpsan_megabytes: float
    log_megabytes: float


def measure(build: Path, job: str, size: int) -> Cost:
    program, start = build / "programs/job", time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        words: list[str | Path] = [build / "bin/warpsan", "fp", "--device=cpu", "--json", path]
        script = f"{JOBS[job].format(size)}; {READINGS}"
        words += ["sh", "-c", script, "sh", program, f"{program}.cubin"]
        peak, blocks = subprocess.run(words, capture_output=True, check=True).stdout.split()
        report = json.loads(path.read_text())
    births = LANES * (size if job == "processes" else 1)
    assert [(f["count"], f["count_exact"]) for f in report["findings"]] == [(births, True)]
    assert not report["incomplete"] and report["coverage"]["launches"] >= size
    return Cost(time.monotonic() - start, int(peak) * 1024 / 1e6, int(blocks) * 512 / 1e6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--size", type=int, default=1000, help="the smaller size")
    options = parser.parse_args()
    sizes, faults = (options.size, FACTOR * options.size), []
    print(f"{sizes[0]} and {sizes[1]}: seconds, warpsan's peak MB, the log's MB; kB for each more")
    for job in JOBS:
        small, large = (measure(options.build.absolute(), job, size) for size in sizes)
        each = 1000 * (sum(large[1:]) - sum(small[1:])) / (sizes[1] - sizes[0])
        print(f"{job:10}", *(f"{a:8.1f} {b:8.1f} |" for a, b in zip(small, large)), f"{each:6.1f}")
        if large.seconds > TOLERATED_FACTOR * small.seconds:
            faults.append(f"the time for {job} grows out of proportion")
        if each > MOST_KILOBYTES:
            faults.append(f"{job} keep too much memory")
    print("\n".join(faults) or "growth is in proportion")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
