"""CUDA programs, statically linked, under the tool."""

import re
import signal
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent / "programs"
CASES = Path(__file__).parent.parent / "cases"


def marked(program, name):
    path = SOURCES / f"{program}.cu"
    lines = path.read_text().splitlines()
    return path.name, 1 + [line.endswith(f"// birth {name}") for line in lines].index(True)


def summary(finding):
    return Path(finding["file"]).name, finding["line"], finding["kind"], finding["count"]


def test_selftest(warpsan):
    run = warpsan("selftest")
    assert run.status == 0, run.text


def test_a_birth_is_told_in_full_and_not_where_it_is_passed_on(checked, programs):
    run = checked(programs / "kernels", "planted")
    [finding] = run.findings
    assert summary(finding) == (*marked("kernels", "planted"), "inf", 1)
    assert finding["kernel"] == "overflow_then_spread(float*, float)"
    assert (finding["launch"], finding["block"], finding["thread"]) == (2, [2, 0, 0], [77, 0, 0])
    assert sorted(finding["operands"]) == ["2", "3e+38"]
    assert finding["instruction"].startswith("FMUL ")
    assert finding["count_exact"]
    assert "float scaled = x[i] * factor;" in run.text
    assert run.text.endswith("ERROR SUMMARY: 1 errors, 0 warnings\n")


@pytest.mark.parametrize(
    ("scenario", "kind", "kernels"),
    [
        ("shuffle", "nan", 1),
        ("limit", "inf", 2),
        ("cooperative", "div0", 1),
        ("cluster", "nan", 1),
        ("variables", "div0", 1),
        ("parameters", "inf", 2),
        ("calls", "inf", 1),
        ("texture", "div0", 1),
        ("doubles", "nan", 1),
    ],
)
@pytest.mark.parametrize("build", ["kernels", "kernels-ptx", "kernels-debug"])
def test_kernel(checked, programs, build, scenario, kind, kernels):
    if scenario == "calls" and build != "kernels":
        pytest.skip("such builds compile functions separately; see test_separate_compilation")
    run = checked(programs / build, scenario)
    assert [summary(f) for f in run.findings] == [(*marked("kernels", scenario), kind, 1)] * kernels
    if scenario == "limit" and build == "kernels":
        assert "registers 64 255" in run.out


def test_constants_from_math_functions_are_births(checked, programs):
    findings = checked(programs / "kernels", "functions").findings
    assert {(f["kind"], f["format"], f["operation"], f["launch"]) for f in findings} == {
        ("inf", "f64", "exp(1000)", 2),
        ("nan", "f64", "a math function outside its domain", 2),
        ("nan", "f32", "a math function outside its domain", 2),
        ("div0", "f32", "log(0)", 2),
    }


@pytest.mark.parametrize(("scenario", "kind"), [("variables", "div0"), ("doubles", "nan")])
def test_separate_compilation(checked, programs, scenario, kind):
    run = checked(programs / "kernels-rdc", scenario)
    assert [summary(f) for f in run.findings] == [(*marked("kernels", scenario), kind, 1)]


def test_a_kernel_that_cannot_be_rewritten_runs_unchanged(warpsan, native, programs):
    run = warpsan("fp", "--error-exitcode", "7", programs / "kernels-rdc", "calls")
    assert run.out == native(programs / "kernels-rdc", "calls").stdout
    assert [entry["reason"] for entry in run.coverage["unchecked"]] == ["function-pointer"]
    assert run.status == 7


@pytest.mark.parametrize(
    ("scenario", "mark", "launch", "replay", "count"),
    [
        ("streams", "streams", 3, None, 1),
        ("capture", "scale", 6, 3, 32),
        ("beside_capture", "scale", 1, None, 1),
        ("graph_update", "scale", 3, 2, 1),
        ("node_update", "scale", 2, 2, 1),
        ("child_graph", "scale", 2, 1, 1),
        ("conditional", "scale", 1, 1, 1),
        ("graph_constants", "constant", 2, 2, 1),
        ("reset", "scale", 1, None, 3),
        ("children", "scale", 1, None, 3),
        ("unsynchronised", "streams", 1, None, 1),
        ("bad_launch", "scale", 1, None, 1),
    ],
)
@pytest.mark.parametrize("build", ["launches", "launches-per-thread"])
def test_launch(checked, programs, build, scenario, mark, launch, replay, count):
    [finding] = checked(programs / build, scenario).findings
    assert summary(finding) == (*marked("launches", mark), "inf", count)
    assert (finding["launch"], finding["replay"], finding["count_exact"]) == (launch, replay, True)


def test_threads(checked, programs):
    run = checked(programs / "launches", "threads")
    assert [summary(f) for f in run.findings] == [(*marked("launches", "scale"), "inf", 8)]
    assert run.coverage["launches"] == 800


def test_a_kernel_that_waits_for_a_first_launch_gets_it(checked, programs):
    assert checked(programs / "launches", "waiting").findings == []


def test_a_graph_that_sets_constants_keeps_its_results(warpsan, native, programs):
    run = warpsan("fp", programs / "launches", "graph_sets_constants")
    assert run.out == native(programs / "launches", "graph_sets_constants").stdout
    assert [entry["reason"] for entry in run.coverage["unchecked"]] == ["unsupported-graph"]


@pytest.mark.parametrize(
    ("scenario", "status"),
    [("aborts", -signal.SIGABRT), ("killed", -signal.SIGKILL), ("faults", 3)],
)
def test_a_bad_end_keeps_its_status_and_its_report(checked, programs, scenario, status):
    run = checked(programs / "launches", scenario)
    assert run.status == status
    assert [summary(f) for f in run.findings] == [(*marked("launches", "scale"), "inf", 1)]
    assert "at least 1 time" in run.text


def test_no_launch_is_not_clean(warpsan, programs):
    run = warpsan("fp", "--error-exitcode=5", programs / "launches", "idle")
    assert run.status == 5
    assert "NOTHING WAS CHECKED: the program launched no kernel" in run.text


@pytest.mark.parametrize(
    ("scenario", "launches"),
    [
        ("cubin", 1),
        ("ptx", 1),
        ("file", 1),
        ("linked", 1),
        ("library", 3),
        ("contexts", 4),
        ("reloaded", 3),
    ],
)
def test_load(checked, programs, scenario, launches):
    run = checked(programs / "loads", scenario)
    assert {(f["kernel"], f["operation"]) for f in run.findings} == {("roots", "sqrt(-1)")}
    assert sum(f["count"] for f in run.findings) == run.coverage["launches"] == launches


def test_cublas(checked, programs):
    [finding] = checked(programs / "libraries", "gemm").findings
    assert "gemm" in finding["kernel"]
    assert (finding["kind"], finding["format"], finding["count"]) == ("inf", "f32", 1)
    assert sorted(finding["operands"]) == ["0", "3e+38", "8"]


def test_cusolver(checked, programs):
    finding = checked(programs / "libraries", "factorisation").findings[0]
    assert "getrf" in finding["kernel"]
    assert (finding["kind"], finding["format"]) == ("inf", "f64")
    assert [x.lstrip("-") for x in finding["operands"][:2]] == ["1e+200"] * 2


@pytest.mark.parametrize("name", ["fast_pow_relu", "softmax_masked_row"])
def test_case_with_a_birth(checked, programs, name):
    answer = (CASES / f"cuda/{name}.cu").read_text()
    kind, format_, line = re.match(r"// expect: (\w+) (\w+) at line (\d+)", answer).groups()
    [finding] = checked(programs / name).findings
    assert (finding["kind"], finding["format"], finding["line"]) == (kind, format_, int(line))


@pytest.mark.parametrize("name", ["causal_softmax", "double_libm", "ieee_div_sqrt"])
def test_clean_case(checked, programs, name):
    assert checked(programs / name).findings == []


@pytest.mark.parametrize("tool", ["none", "fp"])
def test_benchmark_results_are_unchanged(warpsan, native, programs, tool):
    def checksums(out):
        return re.findall(r"(\w+) [\d.]+ (\w{4}) \|", out)

    run = warpsan(tool, programs / "bench-kernels", "1")
    assert checksums(run.out) == checksums(native(programs / "bench-kernels", "1").stdout)
    assert len(checksums(run.out)) == run.coverage["checked"] == 7
    assert [(f["kernel"], f["count"]) for f in run.findings] == [("planted", 2)] * (tool == "fp")
