"""Reports with every field that the page and SARIF read. Their figures are made up."""

import copy
import math

from format_checks import members

SOURCE = "/srv/model/src/norm.cu"
SCRIPT = "/srv/model/train.py"
SASS = "00f0 11 LDG.E R2, desc[UR4][R2.64]\n0100 12 FMUL R4, R2, R2\n0110 13 STG.E [R6], R4\n"
HOSTILE = [
    "</script><script>alert(1)</script>",
    "</title></style></svg></pre><img src=x onerror=alert(1)>",
    "\" onload=\"alert(1)", "' onload='alert(1)", "<!--", "&lt;", "]]>", "%s%n", "{0}",
    "[link](javascript:alert(1))", "\\", "\x1b[2J", "\x1b]0;title\a", "\x9b31m", "\x7f", "\r", "\b",
    "\nERROR SUMMARY: forged\n", "\u202e", "\u2066", "\u2028", "\ufeff", "\U000e0041", "é漢😀",
]  # fmt: skip
# `warpsan report` knows all their values, and refuses others.
CHOICES = ("tool", "device", "severity", "origin", "link", "seed", "stress", "outcome")


def place(line, file=SOURCE, **fields):
    return {"file": file, "line": line, **fields}


def code(line, **fields):
    return place(line, offset=256, instruction="FMUL R4, R2, R2", sass=SASS, **fields)


def fate(name, line, launch, **fields):
    fields = {"by": None, "kernel": "normalise(float*)", "link": None, **fields}
    return code(line, fate=name, launch=launch, as_nan=False, **fields)


def finding(**fields):
    stack = [place(None, None, function="cudaLaunchKernel", object="/lib/libtorch_cuda.so")]
    stack.append(place(40, SCRIPT, function="forward", object=None))
    usual = {
        "kind": "inf", "severity": "error", "format": "f16", "origin": "born", "title": "Inf",
        "kernel": "void square<__half>(__half*)", "launch": 1, "count": 3, "count_exact": True,
        "operation": "300 * 300", "operands": ["300", "300"], "value": "inf", "pid": 4711,
        "block": [1, 0, 0], "thread": [7, 0, 0], "fates": [], "related": [], "details": [],
        "host_stack": stack, "cause": None, "came_from": None, "note": None,
    }  # fmt: skip
    return {**code(12), **usual, **fields}


def report(findings=(), **fields):
    sources = {
        SOURCE: {str(line): f"    y[{line}] = x[i] * x[i];" for line in range(9, 34)},
        SCRIPT: {"40": "        x = self.norm(x)"},
    }
    coverage = {"kernels": 2, "checked": 2, "unchecked": [], "partly_checked": []}
    usual = {
        "schema": 1, "tool": "fp", "device": "gpu", "command": ["python", "train.py"],
        "exit_code": 0, "signal": None, "remarks": [], "suppressed": 0, "incomplete": False,
        "coverage": {**coverage, "launches": 9, "skipped_launches": 0}, "sources": sources,
        "directory": "/srv/model/build", "source_root": "/srv/model",
    }  # fmt: skip
    return copy.deepcopy({**usual, "findings": list(findings), **fields})


def job():
    """An Inf in rank 5 leads to a NaN there, which the other ranks load."""
    stored = fate("memory", 21, 2)
    killed = fate("killed", 30, 3, by="max", link="allocation", operation="max(nan, 0)")
    own = {"rank": 5, "ranks": [5], "step": 17, "module": "layers.3.norm"}
    tensor = {"name": "layers.3.norm.weight", "shape": [8, 4], "dtype": "float16", "index": [1, 2]}
    calls = [place(12, function="twice(float)", inlined=True), place(30, function="square()")]
    own |= {"op": "aten::mul", "tensor": tensor, "device_stack": calls}
    nan = {"kind": "nan", "title": "NaN", "value": "nan", "kernel": "normalise(float*)"}
    suspect = {"kernel": "ncclDevKernel_AllReduce", "launch": 4, "why": "unchecked"}
    came_from = {"what": "kernel", "text": "from another launch", "launches": [suspect]}
    others = [rank for rank in range(60) if rank != 5]
    findings = [
        finding(fates=[fate("memory", 13, 1, kernel=finding()["kernel"]), stored], **own),
        finding(
            **nan, **own, line=20, launch=2, operation="inf - inf", fates=[stored, killed],
            cause={"finding": 0, "link": "address"}, forward=place(40, SCRIPT),
        ),
        finding(
            **nan, origin="loaded", came_from=came_from, line=25, launch=5, operation="nan",
            rank=0, ranks=others, fates=[fate("branch", 26, 5, by="compare")],
        ),
        finding(severity="note", note="nothing uses it", file=None, line=None, rank=5, ranks=[5]),
    ]  # fmt: skip
    ranks = {"size": 64, "reported": list(range(62)), "missing": [62, 63], "cut_off": [61]}
    ranks |= {"unchecked": [60], "born": [5], "received": others}
    unchecked = {
        "kernel": "gather()",
        "reason": "function-pointer",
        "detail": "it calls through one",
    }
    coverage = {"kernels": 3, "checked": 2, "launches": 9, "skipped_launches": 2}
    coverage["unchecked"] = [{**unchecked, "launches": 2}]
    coverage["partly_checked"] = [{"kernel": "normalise(float*)", "missing": ["bulk reductions"]}]
    bins = [[power, round(1e6 * math.exp(-((power / 5) ** 2))) + 1] for power in range(-24, 16)]
    histogram = {"kernel": "square()", "format": "f16", "zeros": 9, "subnormals": 2, "nonfinite": 3}
    step = code(12, what="appearance", kernel="square()", launch=1, format="f16", result="inf")
    return report(
        findings, ranks=ranks, coverage=coverage, remarks=["a kernel ended in a GPU fault"],
        histograms=[{**histogram, "exponents": bins}], flow=[{**step, "operands": ["300", "300"]}],
    )  # fmt: skip


def repair():
    related = [code(20, role="poll", text="it reads the flag here")]
    race = finding(
        kind="race", title="missing fence", format=None, origin=None, role="fence-after",
        operation="runs pass with __threadfence() after this access", scope="device",
        related=related, details=["one more line"], host_stack=[],
    )  # fmt: skip
    passed = {"runs": 20, "failed": 0, "status": 0, "signal": 0, "check": 0, "timeout": 0}
    costs = {
        name: {"instructions": count, "kernel_seconds": seconds, "joules": None}
        for name, count, seconds in [("none", 0, 0.002), ("found", 1, 0.003), ("all", 9, 0.004)]
    }
    series = {
        "seed": "7", "stress": "tuned", "permuted": True, "launches": 20, "stressed_launches": 20,
        "pattern": {"patch_words": 64, "sequence": "sssls", "spread": 12, "from_profile": False},
        "without_stress": passed, "with_stress": {**passed, "failed": 15, "status": 15},
        "repair": {
            "outcome": "found", "places": 5, "kept": 1, "runs": 40, "confirming_runs": 20,
            "costs": costs,
        },
    }  # fmt: skip
    return report([race], tool="fence", series=series)


def divergence():
    counts = {"executions": 900, "divergent": 300, "lanes": 9000, "overhead": 3900}
    branches = [code(line, kernel="walk()", serialised=line * 1000, **counts) for line in (12, 30)]
    branches.append({**branches[0], "kernel": "bare()", "file": None, "line": None})
    split = finding(kind="divergence", severity="warning", format=None, share=0.4, **counts)
    return report([split], tool="diverge", branches=branches)


def tuning():
    def candidate(weak, sequence="sssls", spread=12):
        counts = {"MP": weak, "LB": weak * 4 // 5, "SB": weak * 11 // 10}
        pattern = {"patch_words": 64, "sequence": sequence, "spread": spread}
        return {**pattern, "runs": 100000, "weak": counts}

    def curve(splits):
        points = [
            {"n": n, "splits": splits(n), "pushes": splits(n) + 1, "depth": n + 1, "spills": 0}
            | {"cycles": 900 + 13 * splits(n) + n % 3 * 9}
            for n in range(32)
        ]
        fit = {"base_cycles": 909.0, "branch_cycles": 13.0, "worst_residual": 9.0}
        return {"points": points, "fit": fit}

    words = [f"{n:b}"[1:].replace("0", "l").replace("1", "s") for n in range(63, 1, -1)]
    distances = [0, *(2**power for power in range(13)), 8192]
    stress = {
        "likeness": [{"distance": d, "correlation": 0.3 if d < 64 else -0.02} for d in distances],
        "has_patches": True,
        "sequences": [candidate(2300 - n * n // 2, word) for n, word in enumerate(words)],
        "spreads": [candidate(2300 - 25 * n, spread=n) for n in (1, 2, 3, 4, 8, 12, 16, 32, 64)],
        "none": candidate(100), "shipped": candidate(2000), "tuned": candidate(2300),
    }  # fmt: skip
    loops = {"single": curve(lambda n: n), "nested": curve(lambda n: n * (65 - n) // 2)}
    head = {"schema": 1, "tool": "tune", "device": "gpu", "device_name": "A GPU"}
    return {**head, "stress": stress, "divergence": loops}


def litmus():
    outcomes = [{"values": {"P1:r0": n}, "count": 90 - 80 * n, "observed": n == 1} for n in (0, 1)]
    test = {"file": "MP", "name": "message passing", "quantifier": "exists", "unfinished": 2}
    tests = [{**test, "runs": 100, "observed": 10, "skipped": None, "outcomes": outcomes}]
    tests.append({**test, "runs": 0, "observed": 0, "skipped": "it never ends", "outcomes": []})
    head = {"schema": 1, "tool": "litmus", "device": "gpu", "device_name": "A GPU"}
    return {**head, "stress": True, "tests": tests}


def poisoned(document, chance, kept=CHOICES):
    """Each text gains hostile pieces, and equal texts stay equal."""
    changed = {}

    def poison(text):
        return changed.setdefault(text, text + "".join(chance.sample(HOSTILE, 4)))

    for owner, key, value in members(document):
        if isinstance(value, str) and key not in kept:
            owner[key] = poison(value)
    for owner, key, _ in list(members(document)):
        if key in (SOURCE, SCRIPT, "P1:r0", "scope"):
            owner[poison(key)] = owner.pop(key)
    return document


ALL = [job, repair, divergence, tuning, litmus]
