"""Runs the fuzzers one after another, each on fresh seeds and on what it found in earlier runs."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS


def fuzz(fuzzer: Path, folder: Path, seconds: int) -> bool:
    """Without time, it only replays the seeds."""
    words = sorted(map(str, (folder / "seeds").iterdir()))
    if seconds:
        (folder / "corpus").mkdir(exist_ok=True)
        words = [f"-max_total_time={seconds}", "-timeout=60"]
        words += [f"-artifact_prefix={folder}/", str(folder / "corpus"), str(folder / "seeds")]
    with open(folder / "log", "w") as log:
        status = subprocess.run([fuzzer, *words], stdout=log, stderr=log, check=False).returncode
    text = (folder / "log").read_text(errors="replace")
    if status:
        print(text[-6000:], f"{fuzzer.name} failed; see {folder}", sep="\n")
    else:
        done = re.search(r"^Done (.*)", text, re.MULTILINE)
        print(f"{fuzzer.name}: clean, {done[1] if done else f'{len(words)} seeds'}", flush=True)
    return not status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, required=True, help="a build without sanitizers")
    parser.add_argument("--programs", type=Path, required=True, help="its test programs")
    parser.add_argument("--fuzzers", type=Path, required=True, help="the fuzzers' build folder")
    parser.add_argument("--seconds", type=int, default=0)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SEEDS)}; all by default")
    options = parser.parse_args()
    clean = True
    for name in options.names or SEEDS:
        if name not in SEEDS:
            parser.error(f"there is no fuzzer {name}")
        folder = options.fuzzers / "fuzz" / name
        (folder / "seeds").mkdir(parents=True, exist_ok=True)
        for seed, contents in SEEDS[name](options.warpsan, options.programs):
            (folder / "seeds" / seed).write_bytes(contents)
        clean &= fuzz(options.fuzzers / f"programs/fuzz-{name}", folder, options.seconds)
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
