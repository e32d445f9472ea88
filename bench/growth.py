"""Measures time and memory at one and at ten times the size of a program, on the CPU device."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

FACTOR = 10
TOLERATED_FACTOR = 15  # of processor time and of memory
SHORTEST = 0.05  # seconds; less is mostly noise
MOST_MEGABYTES, SUPPRESSION_SECONDS = 600, 5  # for 4,000 kernels
KERNEL = "__global__ void spoil{0}(float *x) {{ x[threadIdx.x] = sqrtf(x[32] - {0}.5f); }}\n"
MAIN = """
int main()
{
    float *x;
    cudaMalloc(&x, 33 * sizeof *x);
    cudaMemset(x, 0, 33 * sizeof *x);
    for (auto kernel : kernels)
        kernel<<<1, 32>>>(x);
    kernels[0]<<<1, 32>>>(x); // whose decoded code the CPU device may have dropped by now
    return cudaDeviceSynchronize();
}
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float  # the peak of the largest process


def compiled(build: Path, kernels: int) -> Path:
    """A program whose kernels each make a NaN on a line of their own. It is kept for next time."""
    program = build / f"programs/bench-growth-{kernels}"
    source = program.with_suffix(".cu")
    names = "".join(f"    spoil{number},\n" for number in range(kernels))
    text = "".join(map(KERNEL.format, range(kernels)))
    text += f"void (*const kernels[])(float *) = {{\n{names}}};\n{MAIN}"
    if not program.exists() or not source.exists() or source.read_text() != text:
        source.write_text(text)
        flags = ["-arch=sm_90", "-lineinfo", "-cudart=shared"]
        subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
    return program


def measure(words: list[str | Path], cache: Path) -> Cost:
    start, env = time.monotonic(), {**os.environ, "WARPSAN_CACHE_DIR": str(cache)}
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, env=env
    ) as run:
        _, status, used = os.wait4(run.pid, 0)
    assert status == 0, words
    seconds = time.monotonic() - start
    return Cost(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)


def costs(build: Path, kernels: int, folder: Path) -> dict[str, Cost]:
    warpsan, program = build / "bin/warpsan", compiled(build, kernels)
    saved, left, log, rules = (folder / name for name in ("saved", "left", "log", "rules"))
    fp: list[str | Path] = [warpsan, "fp", "--device=cpu"]
    report: list[str | Path] = [warpsan, "report", saved]
    suppressing: list[str | Path] = ["--suppressions", rules, "--json", left]
    rows = {}

    def add(name: str, words: list[str | Path]) -> None:
        rows[name] = measure(words, folder / f"cache{len(rows)}")

    add("fp", [*fp, "--json", saved, program])
    add(
        "report, in every form",
        [*report, "--print-limit=0", "--html", folder / "page", "--sarif", folder / "sarif"],
    )
    add("report --gen-suppressions", [*report, "--gen-suppressions", "--log-file", log])
    rules.write_text(log.read_text().partition("# end of suppressions")[0])
    add("report --suppressions", [*report, *suppressing])
    add("fp --suppressions", [*fp, *suppressing, program])
    # In another process, since a child's peak memory starts from this one's.
    subprocess.run([sys.executable, __file__, "--verify", saved, left, str(kernels)], check=True)
    return rows


def verify(saved: str, left: str, kernels: str) -> None:
    whole, rest = (json.loads(Path(path).read_text()) for path in (saved, left))
    assert len({finding["kernel"] for finding in whole["findings"]}) == int(kernels)
    assert sum(finding["count"] for finding in whole["findings"]) == 32 * (int(kernels) + 1)
    assert (rest["findings"], rest["suppressed"], rest["remarks"]) == ([], int(kernels), [])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--kernels", type=int, default=400, help="the smaller size")
    parser.add_argument("--verify", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.verify:
        verify(*options.verify)
        return 0
    sizes, measured = (options.kernels, FACTOR * options.kernels), []
    for kernels in sizes:
        with tempfile.TemporaryDirectory() as name:
            measured.append(costs(options.build.absolute(), kernels, Path(name)))
    small, large = measured
    print(f"{sizes[0]} and {sizes[1]} kernels: seconds, processor seconds, peak MB")
    faults = []
    for name, a in small.items():
        b = large[name]
        print(f"{name:26}", *(f"{x:8.2f} {y:8.2f} |" for x, y in zip(a, b)))
        if b.processor_seconds > TOLERATED_FACTOR * max(a.processor_seconds, SHORTEST):
            faults.append(f"the time of {name} grows out of proportion")
        if b.megabytes > min(TOLERATED_FACTOR * a.megabytes, MOST_MEGABYTES * sizes[1] / 4000):
            faults.append(f"{name} takes too much memory")
    if large["report --suppressions"].seconds > SUPPRESSION_SECONDS * sizes[1] / 4000:
        faults.append("suppressions take too long")
    print("\n".join(faults) or "growth is in proportion")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
