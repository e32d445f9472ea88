"""CUDA programs, statically linked, under the tool."""

import re

import pytest
from fate_checks import FateChecks
from headroom_checks import HeadroomChecks
from leniency_checks import LeniencyChecks
from loss_checks import LossChecks
from scenario_checks import ScenarioChecks, marked, summary
from screen_checks import ScreenChecks


class TestScenarios(
    ScenarioChecks, FateChecks, HeadroomChecks, LeniencyChecks, LossChecks, ScreenChecks
):
    @pytest.fixture
    def checked_here(self, checked, programs):
        def call(name, *words, status=0, options=()):
            run = checked(programs / name, *words, options=options)
            assert run.status == status, run.text
            return run

        return call

    @pytest.fixture
    def run_here(self, warpsan, programs):
        return lambda name, *words, options=(): warpsan("fp", *options, programs / name, *words)


def test_selftest(warpsan):
    run = warpsan("selftest")
    assert run.status == 0, run.text


@pytest.mark.parametrize(
    ("scenario", "kind", "kernels"),
    [
        ("shuffle", "nan", 1),
        ("limit", "inf", 2),
        ("cooperative", "div0", 1),
        ("cluster", "nan", 1),
        ("variables", "div0", 1),
        ("parameters", "inf", 2),
        ("texture", "div0", 1),
        ("doubles", "nan", 1),
    ],
)
@pytest.mark.parametrize("build", ["kernels-ptx", "kernels-debug"])
def test_other_builds(checked, programs, build, scenario, kind, kernels):
    run = checked(programs / build, scenario)
    assert [summary(f) for f in run.problems] == [(*marked("kernels", scenario), kind, 1)] * kernels


@pytest.mark.parametrize(("scenario", "kind"), [("cluster", "nan"), ("texture", "div0")])
def test_kernel_that_needs_a_gpu(checked, programs, scenario, kind):
    run = checked(programs / "kernels", scenario)
    assert [summary(f) for f in run.problems] == [(*marked("kernels", scenario), kind, 1)]


@pytest.mark.parametrize(
    ("scenario", "kind"), [("variables", "div0"), ("doubles", "nan"), ("calls", "inf")]
)
def test_separate_compilation(checked, programs, scenario, kind):
    run = checked(programs / "kernels-rdc", scenario)
    assert [summary(f) for f in run.problems] == [(*marked("kernels", scenario), kind, 1)]


@pytest.mark.parametrize("build", ["launches", "launches-per-thread"])
def test_conditional_graph(checked, programs, build):
    [finding] = checked(programs / build, "conditional").problems
    assert summary(finding) == (*marked("launches", "scale"), "inf", 1)
    assert (finding["launch"], finding["replay"], finding["count_exact"]) == (1, 1, True)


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
    assert {(f["kernel"], f["operation"]) for f in run.problems} == {("roots", "sqrt(-1)")}
    assert sum(f["count"] for f in run.problems) == run.coverage["launches"] == launches


def test_a_sparse_product(checked, programs):
    [inf] = checked(programs / "sparse").problems
    assert (inf["kind"], inf["launch"], inf["line"]) == ("inf", 2, marked("sparse", "sparse")[1])


def test_cublas(checked, programs):
    [finding] = checked(programs / "libraries", "gemm").problems
    assert "gemm" in finding["kernel"]
    assert (finding["kind"], finding["format"], finding["count"]) == ("inf", "f32", 1)
    assert sorted(finding["operands"]) == ["0", "3e+38", "8"]


def test_cusolver(checked, programs):
    finding = checked(programs / "libraries", "factorisation").problems[0]
    assert "getrf" in finding["kernel"]
    assert (finding["kind"], finding["format"]) == ("inf", "f64")
    assert [x.lstrip("-") for x in finding["operands"][:2]] == ["1e+200"] * 2


@pytest.mark.parametrize("tool", ["none", "fp"])
def test_benchmark_results_are_unchanged(warpsan, native, programs, tool):
    def checksums(out):
        return re.findall(r"(\w+) [\d.]+ (\w{4}) \|", out)

    run = warpsan(tool, programs / "bench-kernels", "1")
    assert checksums(run.out) == checksums(native(programs / "bench-kernels", "1").stdout)
    assert len(checksums(run.out)) == run.coverage["checked"] == 7
    assert [(f["kernel"], f["count"]) for f in run.problems] == [("planted", 2)] * (tool == "fp")
