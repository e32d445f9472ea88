"""The tools on OpenACC and OpenMP programs. The class that inherits these gives `device`."""

import shutil
import sys
from pathlib import Path

import pytest
from architectures import IN_FULL

SOURCES = Path(__file__).parent / "gpu/programs"
STUDY = Path(__file__).parent.parent / "examples/port/study.py"
NAMES = ["openacc-c", "openacc-fortran", "openmp-c", "openmp-fortran"]


def line_of(name, comment):
    source = SOURCES / ("directives.f90" if "fortran" in name else "directives.c")
    lines = enumerate(source.read_text().splitlines(), 1)
    [number] = [n for n, text in lines if text.endswith((f"// {comment}", f"! {comment}"))]
    return source.name, number


def place(finding):
    return Path(finding["file"]).name, finding["line"]


class DirectiveChecks:
    @pytest.fixture
    def program(self, programs):
        def find(name):
            if not (programs / name).exists():
                pytest.skip(f"{name} was not built: it needs gcc-12-offload-nvptx and gfortran")
            return programs / name

        return find

    @pytest.fixture
    def offloaded(self, warpsan, program, device):
        def call(tool, name, *words, options=()):
            options = [
                o for o in [*device, *options] if o != "--strict" or tool not in ("hang", "fence")
            ]
            if tool == "fence" and "--device=gpu" in device:
                options.append("--runs=2")
            run = warpsan(tool, *options, program(name), *words)
            assert run.status == 0, run.text
            assert run.coverage["checked"] and not run.coverage["unchecked"], run.text
            return run

        return call

    @pytest.fixture
    def on_host(self, native, program):
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        return lambda name: native(program(name), env=hidden).stdout

    @pytest.mark.parametrize("name", NAMES)
    def test_fp_finds_the_planted_nan(self, offloaded, name):
        run = offloaded("fp", name, "plant")
        assert run.out == "nan\n"
        assert [(f["kind"], f["severity"], place(f)) for f in run.problems] == [
            ("nan", "error", line_of(name, "planted"))
        ]

    @pytest.mark.parametrize("tool", ["fp", "hang", "fence"])
    @pytest.mark.parametrize("name", ["openacc-fortran", "openmp-c"])
    def test_correct_programs_are_clean(self, offloaded, on_host, name, tool):
        run = offloaded(tool, name)
        assert run.problems == [], run.text
        assert set(run.out.splitlines()) == set(on_host(name).splitlines())

    def test_fence_finds_a_missing_reduction(self, offloaded, device):
        if "--device=cpu" not in device:
            pytest.skip("only the CPU device looks for races")
        run = offloaded("fence", "openmp-c", "plant", "race")
        assert [(f["kind"], place(f)) for f in run.problems] == [
            ("race", line_of("openmp-c", "racy"))
        ]

    def test_diverge_names_the_reduction(self, offloaded, on_host):
        run = offloaded("diverge", "openacc-c")
        assert run.out == on_host("openacc-c")
        file, line = line_of("openacc-c", "lone")
        assert (file, line - 1) in map(place, run.findings)

    @pytest.mark.parametrize("name", NAMES)
    def test_port_speaks_the_dialect(self, offloaded, on_host, name):
        run = offloaded("port", name)
        assert run.out == on_host(name)
        dialect, language = name.split("-")
        model = {"openacc": "acc", "openmp": "omp"}[dialect]
        assert {f["dialect"] for f in run.findings} == {dialect}
        here = {f.get("pattern"): f for f in run.problems if place(f) == line_of(name, model)}
        assert set(here) >= {"sent-again", "sent-back", "too-small"}, run.text
        start = "#pragma " if language == "c" else "!$"
        assert f"`{start}{model} " in here["sent-again"]["remedy"]
        strides = {f["stride"] for f in run.findings if place(f) == line_of(name, "strided")}
        assert strides == {256 if language == "c" else 512}
        lone = [place(f) for f in run.problems if f.get("pattern") == "one-lane"]
        # GCC 12 also gives one lane a Fortran loop with both `simd` and `collapse`.
        comments = {"openmp-c": ["lone"], "openmp-fortran": ["collapsed", "lone"]}.get(name, [])
        assert sorted(lone) == [line_of(name, comment) for comment in comments]

    def test_port_names_the_flag_for_lines(self, offloaded):
        text = offloaded("port", "openacc-c-bare", options=["--show-notes"]).text
        assert "build them with -g\n" in text and "build with -g\n" in text

    @pytest.mark.parametrize("name", ["openacc-c", "openmp-c"])
    def test_port_warns_of_a_run_on_the_host(self, warpsan, program, device, name):
        refusing = {"ACC_DEVICE_TYPE": "host", "OMP_TARGET_OFFLOAD": "disabled"}
        run = warpsan("port", *device, "env", program(name), env=refusing)
        assert [(f["pattern"], f["dialect"]) for f in run.problems] == [
            ("never-offloaded", name.removesuffix("-c"))
        ]

    @pytest.mark.skipif(int(IN_FULL) < 80, reason="the study is built for sm_80")
    def test_study(self, warpsan, native, program, command, device, tmp_path):
        program("openacc-c")
        if not shutil.which("gcc"):
            pytest.skip("the study is built with gcc")
        where = ["--cpu", command] if "--device=cpu" in device else ["--steps=2", "--runs=1"]
        versions = ["--versions", "openmp", "naive", "tuned"]
        done = native(sys.executable, STUDY, "--folder", tmp_path, *versions, *where)
        assert done.returncode == 0 and "All results agree" in done.stdout, done.stderr
        for problem, size in ("thermo", "600"), ("divergence", "8"):
            naive = warpsan("port", *device, tmp_path / f"{problem}-naive", size, "3")
            # At these sizes, a stride may cost less than a microsecond.
            assert {f["kind"] for f in naive.findings} == {"transfer", "stride", "launch"}
            assert {f["kind"] for f in naive.problems} >= {"transfer", "launch"}
            tuned = warpsan("port", *device, tmp_path / f"{problem}-tuned", size, "3")
            assert (tuned.findings, tuned.coverage["checked"]) == ([], 2), tuned.text
