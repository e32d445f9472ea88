"""The verdicts of the training cases: what must hold of them, and their golden files.

fixtures/verdicts/ has a trimmed report of each faulty case, and the verdict that it gives. The GPU
tests save the reports in $OUT/verdicts. This command renews both kinds of file from them:

    python3 tests/verdicts.py $OUT/verdicts

Without a folder, it only renews the verdicts, as after a change of their words.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
GOLDEN, CASES = TESTS / "fixtures/verdicts", TESTS / "cases/training"
FOLDER = "/project"
MOST_LINES = 8

# Words of the remedy that repairs each case.
REMEDIES = {
    "bad_checkpoint": "checkpoint",
    "fp8_stale_scale": "scale by the tensor's current largest value",
    "fused_second_log": "logarithm",
    "gradient_underflow": "scale the loss",
    "inf_in_batch": "bad sample",
    "inf_label": "bad sample",
    "late_divergence": "lower the learning rate",
    "nan_from_host": "bad sample",
    "one_birth": "root's argument",
    "scaler_stall": "compute this line in f32",
    "two_incidents": "weights or inputs that have grown",
}


def verdict_of(text):
    """Its lines, or "" if the text has none."""
    found = re.search(r"^verdict: .*\n(  .*\n)*", text, re.MULTILINE)
    return found[0] if found else ""


def below_verdict(text):
    verdict = verdict_of(text)
    return text.removeprefix(verdict + "\n") if verdict else text


def rows_of(text):
    rows = (row.partition(":") for row in verdict_of(text).splitlines())
    return {label.strip(): words.strip() for label, _, words in rows}


def assert_verdict_repairs(name, text):
    """It names the line that the case expects, and the remedy. A clean case has none."""
    line = re.match(r"# expect: .* at line (\d+);", (CASES / f"{name}.py").read_text())
    rows = rows_of(text)
    if not line:
        assert not rows, text
        return
    assert 0 < len(verdict_of(text).splitlines()) <= MOST_LINES, text
    assert Path(rows["where"].partition(",")[0]).name == f"{name}.py:{line[1]}", text
    assert REMEDIES[name] in rows["usual remedy"], text


def keep_report(name, report):
    if out := os.environ.get("OUT"):
        Path(out, "verdicts").mkdir(parents=True, exist_ok=True)
        Path(out, "verdicts", f"{name}.json").write_text(json.dumps(report))


def neutral(value):
    """Without the machine's paths, its machine code, and the fields that are null."""
    if isinstance(value, list):
        return [neutral(item) for item in value]
    if not isinstance(value, dict):
        return value
    left_out = {"sass", "instruction", "offset", "pid", "address", "symbol", "device_stack"}
    kept = {k: neutral(v) for k, v in value.items() if v is not None and k not in left_out}
    for key in {"file", "object"} & set(kept):
        kept[key] = f"{FOLDER}/{Path(kept[key]).name}"
    return kept


def trimmed(name, report):
    """Keeps the errors and warnings, their causes, and the case's own lines."""
    findings = report["findings"]
    kept = {number for number, finding in enumerate(findings) if finding["severity"] != "note"}
    while causes := {findings[n]["cause"]["finding"] for n in kept if findings[n]["cause"]} - kept:
        kept |= causes
    numbers = sorted(kept)
    findings = [neutral(findings[number]) for number in numbers]
    for cause in (finding["cause"] for finding in findings if "cause" in finding):
        cause["finding"] = numbers.index(cause["finding"])
    lines = dict(enumerate((CASES / f"{name}.py").read_text().splitlines(), 1))
    places = [*findings, *(finding.get("forward", {}) for finding in findings)]
    shown = {p["line"] for p in places if p.get("file") == f"{FOLDER}/{name}.py"}
    return {
        "schema": 1,
        "tool": "fp",
        "command": ["python", f"{name}.py"],
        "coverage": {"kernels": 1, "checked": 1, "unchecked": [], "launches": 1},
        "directory": FOLDER,
        "sources": {f"{FOLDER}/{name}.py": {str(n): lines[n] for n in sorted(shown)}},
        "findings": findings,
    }


def renew(folders):
    command = os.environ.get("WARPSAN", TESTS.parent / "build/bin/warpsan")
    for path in (path for folder in folders for path in Path(folder).glob("*.json")):
        report = trimmed(path.stem, json.loads(path.read_text()))
        if report["findings"]:
            (GOLDEN / path.name).write_text(json.dumps(report, indent=1) + "\n")
    for path in sorted(GOLDEN.glob("*.json")):
        text = subprocess.check_output([command, "report", path], text=True)
        path.with_suffix(".txt").write_text(verdict_of(text))
        print(f"{path.stem}\n{verdict_of(text)}")


if __name__ == "__main__":
    renew(sys.argv[1:])
