"""Times `warpsan report` on the generated reports of a large job."""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SECONDS, BYTES = 10, 10**9
# As long as the names of PyTorch's kernels.
KERNEL = "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>, {}>(int)"


def kernel_name(number: int) -> str:
    return KERNEL.format(number, ", ".join(["std::array<char*, 3ul>"] * 5))


def one_rank(template: dict[str, Any], rank: int, options: argparse.Namespace) -> dict[str, Any]:
    """Most findings are the same in all ranks, and one is this rank's alone."""
    draw = random.Random(rank)
    findings = [
        {
            **template["findings"][0],
            "kernel": kernel_name(number),
            "line": 100 + (number or options.findings + rank),
            "step": draw.randint(1, 1000),
            "launch": draw.randint(1, 10**6),
            "rank": rank,
            "ranks": [rank],
        }
        for number in range(options.findings)
    ]
    kernels = [{"kernel": kernel_name(n), "all_launches": 1000} for n in range(options.kernels)]
    counts = {"kernels": len(kernels), "checked": len(kernels), "launches": 1000 * len(kernels)}
    return {
        **template,
        "coverage": {**template["coverage"], **counts, "checked_kernels": kernels},
        "findings": findings,
        "ranks": {"size": options.ranks, "reported": [rank]},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--ranks", type=int, default=4096)
    parser.add_argument("--findings", type=int, default=10)
    parser.add_argument("--kernels", type=int, default=100)
    options = parser.parse_args()
    warpsan, job = options.build / "bin/warpsan", options.build / "programs/job"
    with tempfile.TemporaryDirectory() as name:
        merged = Path(name) / "merged.json"
        words = [warpsan, "fp", "--device=cpu", "--json", merged, job, f"{job}.cubin"]
        subprocess.run([*map(str, words), "spoil", "print"], check=True, capture_output=True)
        template = json.loads(merged.read_text())
        paths = [Path(name) / f"r.rank{rank}.json" for rank in range(options.ranks)]
        size = sum(
            path.write_text(json.dumps(one_rank(template, rank, options), indent=2))
            for rank, path in enumerate(paths)
        )
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        words = [warpsan, "report", "--json", merged, *paths]
        subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)
        seconds, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        report = json.loads(merged.read_text())
    assert len(report["findings"]) == options.findings - 1 + options.ranks
    assert report["ranks"]["reported"] == list(range(options.ranks))
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{options.ranks} reports, {size / 1e6:.0f} MB in all: {seconds:.1f} s,", end=" ")
    print(f"{used:.1f} s of processor time, {after.ru_maxrss * 1024 / 1e6:.0f} MB at most")
    return int(seconds > SECONDS or after.ru_maxrss * 1024 > BYTES)


if __name__ == "__main__":
    sys.exit(main())
