#!/usr/bin/env python3
"""Compares the kinds of stress by how many rounds of the broken fence examples go wrong."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

KINDS = ("none", "tuned", "random", "cache")


def wrong_rounds(warpsan: Path, example: Path, kind: str, rounds: int) -> int:
    """The example runs once without warpsan and then once under it, and prints a count in each."""
    options = ["--device=gpu", "--runs=1", "--seed=1", "--delay=none", f"--stress={kind}"]
    words = [str(warpsan), "fence", *options, str(example), str(rounds)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    counts = re.findall(r"^wrong=(\d+)$", done.stdout, re.MULTILINE)
    if len(counts) != 2 or "NOTHING WAS" in done.stderr:
        sys.exit(f"{example.name} did not run under {kind} stress:\n{done.stderr}")
    return int(counts[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpsan", type=Path, default=Path("build/bin/warpsan"))
    parser.add_argument("--examples", type=Path, default=Path("build/fence"))
    parser.add_argument("--rounds", type=int, default=500)
    options = parser.parse_args()
    print(f"| wrong rounds of {options.rounds} | {' | '.join(KINDS)} |")
    print("|---" * (1 + len(KINDS)) + "|")
    for fixed in sorted(options.examples.glob("*-fixed")):
        broken = fixed.absolute().with_name(fixed.name.removesuffix("-fixed"))
        counts = [wrong_rounds(options.warpsan, broken, kind, options.rounds) for kind in KINDS]
        print(f"| `{broken.name}` | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
