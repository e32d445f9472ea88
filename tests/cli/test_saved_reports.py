"""`warpsan report`. The `warpsan` fixture also has it render every report of the other tests."""

import json
import random
from pathlib import Path

import pytest
from verdicts import below_verdict

OLDEST = Path(__file__).parent.parent / "fixtures/version1.json"


def nan(kernel="k", **fields):
    return {
        "kind": "nan", "severity": "error", "format": "f32", "origin": "born", "kernel": kernel,
        "launch": 1, "offset": 16, "instruction": "FMUL R0, R1, R2", "file": "/src/a.cu",
        "line": 5, "count": 2, "fates": [], "related": [], "host_stack": [], **fields,
    }  # fmt: skip


def saved(findings=(), rank=None, size=4, kernels=("k",), **fields):
    coverage = {"kernels": len(kernels), "checked": len(kernels), "unchecked": []}
    coverage["checked_kernels"] = [{"kernel": name, "all_launches": 3} for name in kernels]
    report = {"schema": 1, "tool": "fp", "device": "gpu", "command": ["./app"], "exit_code": 0}
    if rank is not None:
        findings = [{**finding, "rank": rank, "ranks": [rank]} for finding in findings]
        cut_off = [rank] if fields.get("cut_off") else []
        report["ranks"] = {"size": size, "reported": [rank], "cut_off": cut_off}
    return {**report, "coverage": coverage, "findings": list(findings), **fields}


@pytest.fixture
def merge(command, native, tmp_path):
    """Takes reports as objects, bytes or paths, and options as strings."""

    def call(*inputs):
        words, merged = [], tmp_path / "merged.json"
        merged.unlink(missing_ok=True)
        for number, given in enumerate(inputs):
            if isinstance(given, (dict, bytes)):
                data = given if isinstance(given, bytes) else json.dumps(given).encode()
                given = tmp_path / f"{number}.json"
                given.write_bytes(data)
            words.append(given)
        run = native(command, "report", "--json", merged, *words)
        run.report = json.loads(merged.read_text()) if merged.exists() else None
        return run

    return call


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_the_first_release_s_report_opens_whole(merge):
    run = merge(OLDEST)
    assert holds(run.report, json.loads(OLDEST.read_text()))
    assert below_verdict(run.stdout) == (
        "error: Inf (f32) born in scale at /src/scale.cu:12, launch 2, 1 time\n"
        "      |   3e+38 * 2 in block (2,0,0), thread (77,0,0)\n"
        "      |   at offset 0xb0: FMUL R4, R0, UR6\n\n"
        "kernels were still running when the program ended\n"
        "kernels: 4 launched, 3 checked, 1 not checked\n"
        "  not checked within 1 of them: the results of results in 8-bit formats\n"
        "  not checked: gather, 2 of 2 launches (function-pointer: it calls through a pointer)\n"
        "ERROR SUMMARY: 1 errors, 0 warnings; INCOMPLETE: kernels ran unchecked\n"
    )


def test_old_reports_merge(merge):
    report = merge(OLDEST, OLDEST.read_bytes()).report
    assert [finding["count"] for finding in report["findings"]] == [2]
    assert holds(report["coverage"], {"kernels": 4, "checked": 3, "launches": 14})


def test_a_byte_order_mark_and_crlf_change_nothing(merge):
    marked = b"\xef\xbb\xbf\r\n" + OLDEST.read_bytes().replace(b"\n", b"\r\n\r\n")
    assert merge(marked).stdout == merge(OLDEST).stdout


def test_fields_of_a_later_version_are_passed_on(merge):
    later = saved([nan(colour={"a": [1]}, mood="low", depth=-2.5)], weather=[True])
    later["coverage"].update(kernels=2, unchecked=[{"kernel": "u", "reason": "too-new"}])
    run = merge(later)
    assert holds(run.report, later)
    assert "not checked: u (too-new" in run.stdout


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"", "it is empty"),
        (OLDEST.read_bytes()[:300], "it is not JSON: line 4"),
        (b"[1]", "no report of warpsan"),
        (b"[" * 100000, "deeper than the limit of 32"),
        (b'{"findings": [' + b"{}," * (1 << 20), "more items than the limit of 1048576"),
        (saved(schema=2), "it has schema 2, from a newer warpsan"),
        (saved(schema="1"), "`schema` must hold a whole number"),
        (saved(series={"with_stress": {"runs": 1, "failed": 2}}), "more failed runs than runs"),
        (saved(tool=None), "`tool` must hold text"),
        (saved(coverage=None), "no `coverage`"),
        (saved(coverage={"kernels": 2, "checked": 1}), "neither checked nor named"),
        ({**saved(), "findings": None}, "no `findings`"),
        (saved([3]), "`findings` must hold objects"),
        (saved([nan(severity="fatal")]), "`severity` must hold error"),
        (saved([nan(line=-1)]), "`line` must hold a whole number"),
        (saved([nan(cause={"finding": 1})]), "`cause` names no other finding"),
        (saved([nan(operands=["1"] * 4097)]), "`operands` has 4097 items, and the limit is 4096"),
        (saved(rank=1 << 17), "`reported` must hold a whole number from 0 to 131071"),
        (Path("/no/such.json"), "No such file"),
        (Path("/"), "Is a directory"),
        (saved(tool="hang"), "merge each tool's by themselves"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_report_is_refused_by_name(merge, given, message):
    run = merge(OLDEST, given)
    assert (run.returncode, run.stdout, run.report) == (2, "", None)
    assert message in run.stderr
    assert isinstance(given, Path) or "1.json" in run.stderr


def test_counts_of_runs_do_not_wrap(merge):
    most = 2**32 - 1
    part = saved(tool="fence", series={"with_stress": {"runs": most, "failed": 2**30}})
    counts = merge(part, part).report["series"]["with_stress"]
    assert (counts["runs"], counts["failed"]) == (most, 2**31)


@pytest.mark.parametrize("line", [0, *range(2**32 - 4, 2**32)])
def test_lines_at_the_ends_of_their_range_are_rendered(command, native, tmp_path, line):
    branch = {"kernel": "k", "file": "/src/a.cu", "line": line, "instruction": "BRA 0x10"}
    report = saved([nan(line=line)], tool="diverge", branches=[branch])
    (tmp_path / "r.json").write_text(json.dumps(report))
    forms = ["--html", tmp_path / "r.html", "--sarif", tmp_path / "r.sarif"]
    run = native(command, "report", *forms, tmp_path / "r.json", timeout=20)
    assert (run.returncode, "branches of k in /src/a.cu" in run.stdout) == (0, True), run.stderr
    assert '"startLine": -' not in (tmp_path / "r.sarif").read_text()


def test_a_huge_file_is_refused_unread(merge, tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 40)
    assert "larger than the limit of 256 MiB" in merge(tmp_path / "huge").stderr


def test_births_stand_above_ranks_that_only_received(merge):
    received = nan("sum", origin="loaded", launch=2, step=1)
    run = merge(
        saved([received], rank=0),
        saved([nan(launch=90, step=7, pid=11)], rank=1),
        saved([nan(launch=99, step=6, pid=22), nan("early", launch=500, step=5)], rank=2),
        saved([{**received, "launch": 1}], rank=3),
    )
    assert [(f["kernel"], f["rank"], f["ranks"], f["count"]) for f in run.report["findings"]] == [
        ("early", 2, [2], 2),
        ("k", 2, [1, 2], 4),
        ("sum", 3, [0, 3], 4),
    ]
    assert run.report["findings"][1]["pid"] == 22
    assert holds(run.report["ranks"], {"born": [2, 1], "received": [0, 3], "missing": []})
    assert run.stdout.partition("\n")[0].endswith("in step 5, on rank 2")
    assert below_verdict(run.stdout).startswith(
        "a NaN was first born in rank 2, step 5, launch 500\n"
        "  also born in: rank 1\n"
        "  only received by: ranks 0, 3\n"
    )
    assert "rank 2, step 6, launch 99, 4 times in ranks 1-2\n" in run.stdout


def test_a_nan_made_of_a_received_inf_was_received(merge):
    loaded = nan("sum", kind="inf", severity="note", origin="loaded")
    run = merge(
        saved([nan("sum", launch=2, cause={"finding": 1}), loaded], rank=0, size=2),
        saved([nan(launch=9)], rank=1, size=2),
    )
    assert holds(run.report["ranks"], {"born": [1], "received": [0]})
    assert [f["cause"] and f["cause"]["finding"] for f in run.report["findings"]] == [None, 2, None]


def test_missing_and_cut_off_ranks_are_named_and_are_not_clean(merge):
    whole = [saved(rank=rank, size=3) for rank in range(3)]
    assert merge("--error-exitcode=5", *whole).returncode == 0
    run = merge("--error-exitcode=5", saved(rank=1, size=8), saved(rank=5, size=8))
    assert (run.returncode, run.report["ranks"]["missing"]) == (5, [0, 2, 3, 4, 6, 7])
    assert "missing from it: ranks 0, 2-4, 6-7\n" in run.stdout
    run = merge("--error-exitcode=5", *whole[:2], saved(rank=2, size=3, cut_off=True))
    assert (run.returncode, run.report["cut_off"]) == (5, True)
    assert "cut off: rank 2\n" in run.stdout
    idle = saved(rank=2, size=3, kernels=(), remarks=["NOTHING WAS CHECKED"])
    run = merge("--error-exitcode=5", *whole[:2], idle)
    assert (run.returncode, run.report["remarks"]) == (5, ["rank 2: NOTHING WAS CHECKED"])


def test_a_kernel_that_one_rank_could_not_check_is_not_checked(merge):
    unchecked = [{"kernel": "k", "reason": "verifier", "detail": "no", "launches": 2}]
    other = saved(coverage={"kernels": 1, "checked": 0, "unchecked": unchecked})
    coverage = merge(saved(kernels=("k", "l")), other, saved(kernels=("m",))).report["coverage"]
    assert holds(coverage, {"kernels": 3, "checked": 2, "launches": 11, "unchecked": unchecked})


def test_nothing_counts_twice(merge, tmp_path):
    parts = [saved([nan()], rank=rank, size=2, part_of="a") for rank in range(2)]
    whole = {**merge(*parts).report, "run": "a"}
    for inputs in ([*parts, whole], [whole, parts[1]], [*parts, tmp_path / "0.json"]):
        assert [finding["count"] for finding in merge(*inputs).report["findings"]] == [4]
    assert "several reports" in merge(*parts, parts[0]).stdout


def test_suppressions_apply_to_saved_reports(merge, tmp_path):
    (tmp_path / "rules").write_text(merge("--gen-suppressions", OLDEST).stdout.split("verdict:")[0])
    run = merge(f"--suppressions={tmp_path}/rules", "--error-exitcode=3", OLDEST)
    assert (run.report["findings"], run.report["suppressed"]) == ([], 1)
    assert (run.returncode, run.report["incomplete_reasons"]) == (3, ["unchecked-kernels"])


def test_source_lines_come_from_the_report_alone(merge):
    findings = [nan(), nan("l", file=__file__, line=1)]
    run = merge(saved(findings, sources={"/src/a.cu": {"5": "x = 0 / 0;"}}))
    assert "    5 | x = 0 / 0;\n" in run.stdout
    assert "fixture" not in run.stdout + json.dumps(run.report)


def test_every_text_stays_text(merge):
    def spoiled(value, key=None):
        if isinstance(value, dict):
            return {name: spoiled(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [spoiled(inner) for inner in value]
        is_spoiled = isinstance(value, str) and key not in ("severity", "fate", "tool")
        return value + "\033[2J\nERROR SUMMARY" if is_spoiled else value

    fates = [{"fate": "killed", "by": "max", "operation": "max(1, 2)"}]
    came_from = {"what": "kernel", "launches": [{"kernel": "k", "why": "skipped"}]}
    report = json.loads(OLDEST.read_text())
    report["findings"] += [
        nan(fates=fates, came_from=came_from, note="n", module="m"),
        nan(kind="race", format=None, file=None, operation="o", verdict="v"),
    ]
    report["flow"] = [{**nan(), "what": "load", "operands": ["1"], "result": "2"}]
    report["histograms"] = [{"kernel": "k", "format": "f32", "zeros": 1}]
    text = merge(spoiled(report)).stdout
    assert "\033" not in text
    assert text.count("\nERROR SUMMARY") == 1


@pytest.mark.parametrize("seed", range(5))
def test_neither_order_nor_grouping_changes_a_merge(merge, seed):
    draw = random.Random(seed)

    def finding(name):
        origin = "loaded" if name in "ab" else "born"
        return nan(name, origin=origin, step=draw.randint(1, 3), launch=draw.randint(1, 5))

    def summary(report):
        findings = [
            [f[key] for key in ("kernel", "rank", "ranks", "step", "launch", "count")]
            for f in report["findings"]
        ]
        return sorted(findings), [f[3:5] for f in findings], report["coverage"], report["ranks"]

    parts = [
        saved(map(finding, draw.sample("abcde", 2)), rank, 12, draw.sample("klmno", 3))
        for rank in draw.sample(range(12), 9)
    ]
    expected = summary(merge(*parts).report)
    draw.shuffle(parts)
    assert summary(merge(*parts).report) == expected
    assert summary(merge(merge(*parts[:4]).report, merge(*parts[4:]).report).report) == expected
    assert sum(finding[-1] for finding in expected[0]) == 9 * 2 * 2


@pytest.mark.parametrize(
    ("words", "last"),
    [(["litmus", "--iterations=50", "MP", "SB"], ""), (["tune"], "the CPU device has no cycles")],
)
def test_measurements_are_rendered_as_they_were_printed(warpsan, merge, words, last):
    live = warpsan(words[0], "--device=cpu", *words[1:])
    run = merge(live.report)
    assert run.report == live.report
    assert live.out.startswith(run.stdout + last) and len(run.stdout) > 200
    assert "are not merged" in merge(live.report, live.report).stderr


def test_inspect_s_report_opens(warpsan, merge, programs):
    live = warpsan("inspect", programs / "fixtures/samples.cubin")
    run = merge(live.report)
    assert run.report == live.report
    assert live.out.splitlines()[-1] in run.stdout.splitlines()
