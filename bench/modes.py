"""Runs a benchmark program in several modes, in turns, and reads the figures that it prints."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field


@dataclass
class Mode:
    name: str
    tool: list[str] = field(default_factory=list)  # warpsan's command, if any
    arguments: list[str] = field(default_factory=list)  # added to the program's
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    figures: dict[str, float]
    checksums: dict[str, str]


Outcomes = dict[str, list[Outcome]]


def read_outcome(out: str, peak_kilobytes: int) -> Outcome:
    rows = re.findall(r"(\w+) ([\d.]+) (\w+(?: ERR)?) \|", out)
    figures = {name: float(figure) for name, figure, _ in rows}
    figures["host_memory"] = peak_kilobytes / 1024
    if first := re.search(r"^step 0 [\d.]+ s, ([\d.]+) s", out, re.MULTILINE):
        figures["first_step"] = float(first[1])
    return Outcome(figures, {name: checksum for name, _, checksum in rows})


def run(mode: Mode, program: list[str], cache: str) -> Outcome:
    """A run that fails, or leaves a kernel unchecked, ends the benchmark."""
    environment = {**os.environ, **mode.environment, "WARPSAN_CACHE_DIR": cache}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/errors", "w+") as errors:
        path = f"{folder}/report.json"
        words = ([*mode.tool, "--json", path] if mode.tool else []) + program + mode.arguments
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
        ) as child:
            assert child.stdout
            out = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if mode.tool and not status:
            with open(path) as report:
                coverage = json.load(report)["coverage"]
            status = bool(coverage["unchecked"] or not coverage["checked"])
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(words)} failed or was not checked:\n{errors.read()[-4000:]}")
    return read_outcome(out, usage.ru_maxrss)


def measure(modes: list[Mode], program: list[str], runs: int) -> Outcomes:
    """Every round starts with an empty cache. All results must equal those of the first run."""
    outcomes: Outcomes = {mode.name: [] for mode in modes}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            for mode in modes:
                outcome = run(mode, program, cache)
                outcomes[mode.name].append(outcome)
                expected = outcomes[modes[0].name][0].checksums
                if changed := outcome.checksums.items() - expected.items():
                    sys.exit(f"results differ under {mode.name}: {sorted(changed)}")
    return outcomes
