"""Follows the memory of warpsan and of a program through a long run on the CPU device."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

READINGS = 10
TOLERATED_GROWTH = 1.0  # MB, after the first fifth of the run has filled the rings


def resident(pid: int) -> float:
    """In MB, with the shared log."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--launches", type=int, default=10**7, help="a multiple of 100,000")
    parser.add_argument("--tool", default="fp")
    options = parser.parse_args()
    job, start, rows = options.build / "programs/job", time.monotonic(), []
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "report.json"
        words = [options.build / "bin/warpsan", options.tool, "--device=cpu", "--json", path]
        words += [job, f"{job}.cubin", "pid", f"soak:{options.launches}", "wait"]
        with (
            open(Path(name) / "text", "w") as text,
            subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=text
            ) as run,
        ):
            assert run.stdout
            program = int(run.stdout.readline())
            print(f"{'launches':>10} {'warpsan MB':>11} {'program MB':>11} {'report kB':>10}")
            for done in map(int, run.stdout):
                if done % (options.launches // READINGS) == 0:
                    rows.append((resident(run.pid), resident(program)))
                    size = path.stat().st_size / 1e3
                    print(f"{done:10} {rows[-1][0]:11.1f} {rows[-1][1]:11.1f} {size:10.1f}")
                if done == options.launches:
                    run.communicate()
                    break
        report = json.loads(path.read_text())
    assert report["coverage"]["launches"] == options.launches
    growth = max(last - settled for last, settled in zip(rows[-1], rows[READINGS // 5 - 1]))
    print(f"growth {growth:.1f} MB, {time.monotonic() - start:.0f} s, {report['remarks']}")
    print([(finding["kind"], finding["count"]) for finding in report["findings"]])
    return int(growth > TOLERATED_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
