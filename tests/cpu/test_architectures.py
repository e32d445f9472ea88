"""The programs of tests/cases, built for each architecture and run as it, in strict mode."""

import re

import pytest
from architectures import CHOSEN, SAMPLED
from case_checks import CUDA_CASES, ENDING_CASES, FIXED_CASES
from fate_checks import MARKS, fates_of


@pytest.fixture(params=SAMPLED or [CHOSEN])
def under(request, on_cpu):
    def call(tool, *words, options=()):
        run = on_cpu(*words, tool=tool, options=[f"--arch=sm_{request.param}", *options])
        assert run.coverage["checked"] > 0 and run.coverage["unchecked"] == [], run.text
        return run

    return call


def lines(finding):
    return [place["line"] for place in (finding, *finding["related"])]


@pytest.mark.parametrize("name", ENDING_CASES)
def test_case(under, name):
    case = CUDA_CASES[name]
    case.check(under("fp", name, options=case.options))


@pytest.mark.parametrize("name", ENDING_CASES)
def test_case_under_the_screen(under, name):
    case, run = CUDA_CASES[name], under("fp", name, options=["--screen"])
    assert (run.out, bool(run.problems)) == (case.stated("output") + "\n", case.has_exception)


@pytest.mark.parametrize("name", FIXED_CASES)
def test_fixed_case(under, name):
    case = CUDA_CASES[name]
    case.check(under("fp", f"{name}-fixed", options=case.options), fixed=True)


@pytest.mark.parametrize("name", [name for name, case in CUDA_CASES.items() if case.hangs])
def test_hang(under, name):
    case = CUDA_CASES[name]
    [finding] = under("hang", name, "30", options=["--timeout=0.2"]).findings
    stuck, other = lines(finding)
    assert (finding["kind"], finding["verdict"]) == ("hang", "program")
    assert f"at line {stuck};" in case.stated("expect") and f"line {other}" in case.stated("pairs")
    assert under("hang", f"{name}-fixed").findings == []


@pytest.mark.parametrize("name", [name for name, case in CUDA_CASES.items() if case.hangs])
def test_watchdog(under, name):
    [finding] = under("hang", name, "30", options=["--watchdog", "--timeout=0.4"]).findings
    assert f"at line {finding['line']};" in CUDA_CASES[name].stated("expect")


def test_missing_release(under):
    case = CUDA_CASES["fence_missing_release"]
    [finding] = under("fence", case.name).findings
    assert finding["kind"] == "race" and f"at line {finding['line']};" in case.stated("expect")
    assert under("fence", f"{case.name}-fixed").findings == []


@pytest.mark.parametrize("tool", ["diverge", "port"])
def test_other_probes_leave_results_as_they_are(under, tool):
    run = under(tool, "causal_softmax")
    assert (run.status, run.out) == (0, CUDA_CASES["causal_softmax"].stated("output") + "\n")


def test_by_default_any_cubin_runs(warpsan, built):
    def births(program, *options):
        run = warpsan("fp", "--strict", "--device", "cpu", *options, built / program)
        return [(f["kind"], f["line"], f["count"]) for f in run.findings]

    assert births("variance-ampere") == births("variance-ampere", "--arch=sm_86") != []


@pytest.mark.parametrize("sm", ["75", "80"])
def test_a_kernel_without_a_stack_pointer_spills(warpsan, built, tmp_path, sm):
    """cuBLAS's older GEMMs have none. Here R1 gets c[0x0][0x0] in the place of c[0x0][0x28]."""
    loads_stack_top = rb"(\x02\x7a\x01\x00|\x24\x76\x01\xff)\x00\x0a\x00\x00"
    image, count = re.subn(loads_stack_top, rb"\1\0\0\0\0", (built / "crowded").read_bytes())
    assert count == 2
    (tmp_path / "bare").write_bytes(image)
    (tmp_path / "bare").chmod(0o755)
    device = ["--device", "cpu", "--strict", f"--arch=sm_{sm}"]
    run = warpsan("fp", *device, tmp_path / "bare")
    assert run.coverage["checked"] == 1, run.text
    assert [(f["kind"], f["count"]) for f in run.problems] == [("inf", 1)]
    assert (run.status, run.out) == (0, warpsan("none", *device, built / "crowded").out)


@pytest.mark.parametrize("scenario", ["atomics", "printed"])
def test_turing_has_ways_of_its_own_to_a_fate(warpsan, built, scenario):
    run = warpsan("fp", "--device", "cpu", "--strict", built / "fates-turing", scenario)
    found = {(f["line"], f["severity"], f["kind"], f["format"]): fates_of(f) for f in run.problems}
    assert found == MARKS[scenario], run.text


@pytest.mark.parametrize("sm", ["75", "80"])
@pytest.mark.parametrize("scheduler", ["fair", "stack"])
def test_lanes_that_are_apart_exchange_values_in_helpers(warpsan, built, sm, scheduler):
    words = ["--device", "cpu", f"--arch=sm_{sm}", built / "hangs-older", "groups"]
    run = warpsan("hang", f"--scheduler={scheduler}", *words)
    assert (run.findings, run.out) == ([], warpsan("none", *words).out), run.text
