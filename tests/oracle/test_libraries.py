"""The instruction table and the rewriter against NVIDIA's libraries and disassembler."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from architectures import CHOSEN, IN_FULL, SAMPLED

DRAWS = [
    # cuBLAS has no code for sm_89, whose GPUs run that for sm_86.
    (IN_FULL, "cusparse" if IN_FULL == "89" else "cublas", 350),
    (IN_FULL, "cublasLt", 350),
    (IN_FULL, "cusolver", 300),
    *[(sm, "cusolver" if sm == "89" else "cublas", 20) for sm in SAMPLED],
]
# GEMMs that were written by hand, and those that store to tensor memory.
GEMM_DRAWS = [(sm, "cublasLt", 10) for sm in SAMPLED if sm in ("75", "80", "100")]
OLD_ABI = 0x33
FILES = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}


def library(name):
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parent.parent
    found = sorted(toolkit.glob(f"lib*/lib{name}.so.*"))
    return found[0] if found else pytest.skip(f"lib{name} is not installed beside nvcc")


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def label(draw):
    return "sm_{}-{}".format(*draw)


@pytest.fixture(scope="module", params=DRAWS, ids=label)
def drawn(request, programs, tmp_path_factory):
    """A folder of drawn kernels, and our text for them, given only if each encodes to its bits."""
    sm, name, count = request.param
    folder = tmp_path_factory.mktemp(name)
    text = output(programs / "list-code", "sample", library(name), sm, str(count), "1", folder)
    yield folder, text, sm, count
    shutil.rmtree(folder)


def assert_printed_alike(folder, ours, sm, least):
    listing = output("nvdisasm", "--binary", f"SM{sm}{'a' * (int(sm) >= 90)}", folder / "code.bin")
    theirs = [" ".join(text.split()) for text in re.findall(r"\*/(.*);", listing)]
    # nvdisasm prints nothing for Turing's F2FP.
    printed = [line for line in ours.splitlines() if sm != "75" or "F2FP.PACK_AB " not in line]
    pairs = zip(printed, theirs, strict=True)
    assert len(theirs) > least
    assert [(a, b) for a, b in pairs if a != b.replace(" ,", ",").replace("] [", "][")][:10] == []


def test_printed_form(drawn):
    folder, ours, sm, count = drawn
    assert_printed_alike(folder, ours, sm, 300 * count)


@pytest.mark.parametrize("sm", [IN_FULL, *(sm for sm in SAMPLED if sm in ("75", "80", "120"))])
def test_what_ties_a_twin_to_its_original(programs, tmp_path, sm):
    """No library reads constants by a handle, so only twins show those forms."""
    program = tmp_path / "linked.cubin"
    source = Path(__file__).parent.parent / "gpu/programs/linked.cu"
    output("nvcc", f"-arch=sm_{sm}", "-rdc=true", "-dlink", "-cubin", source, "-o", program)
    ours = output(programs / "list-code", "twins", program, sm, "9", "1", tmp_path)
    assert "cx[UR2][R" in ours and "CALL.ABS.NOINC R4" in ours
    assert_printed_alike(tmp_path, ours, sm, 1000)


def listings_with_life_ranges(cubins):
    """Yields each cubin with its listing, but for those with more registers than nvdisasm takes."""
    for cubin in cubins:
        try:
            yield cubin, output("nvdisasm", "-c", "-plr", "-lrm", "narrow", cubin)
        except subprocess.CalledProcessError as error:
            assert "Invalid register count : '255'" in error.stderr


def life_ranges(listing):
    """Yields what nvdisasm says each instruction reads and writes."""
    for section in listing.split("\t.section\t")[1:]:
        name, lines = section[: section.index(",")], section.splitlines()
        titles = next(line for line in lines if " GPR " in line).split("// |")[1].split("|")
        ruler = next(line for line in lines if "# 0" in line).split("// |")[1].split("|")
        columns = [(FILES[t.strip()], r.index("#") + 2) for t, r in zip(titles, ruler) if t.strip()]
        for offset, text, table in re.findall(r"/\*(\w+)\*/ +(.*?) *;.*// \|(.*)", section):
            marks = [
                (f"{file}{found.start() - start}", found[0])
                for (file, start), cell in zip(columns, table.split("|"))
                for found in re.finditer("[v^x]", cell)
            ]
            uses, defs = ({r for r, mark in marks if mark in wanted} for wanted in ("vx", "^x"))
            yield name, int(offset, 16), text, uses, defs


def register_differences(programs, cubin, listing):
    ours = {}
    for line in output(programs / "list-code", "registers", cubin).splitlines():
        section, offset, precision, uses, defs = line.split("\t")
        ours[section, int(offset)] = precision == "exact", set(uses.split()), set(defs.split())
    for section, offset, text, uses, defs in life_ranges(listing):
        exact, our_uses, our_defs = ours[section, offset]
        # nvdisasm adds all that a callee does to its call, leaves out the masked predicates of P2R
        # and R2P, and skips dead code.
        if re.search(r"\b(CALL|RET|P2R|R2P)\b|LDGSTS.*P\d$", text) or not uses | defs:
            continue
        # It shows a load, like LDGSTS, as writing its last predicate. The compiler overwrites that
        # without waiting for the load.
        defs -= set(re.findall(r"\bLDG\..*\], !?(P\d)$", text))
        if (uses, defs) != (our_uses, our_defs) and (exact or uses - our_uses or defs - our_defs):
            yield text, sorted(uses ^ our_uses), sorted(defs ^ our_defs)


def test_uses_and_definitions(drawn, programs):
    cubins = [path for path in drawn[0].glob("*.cubin") if path.read_bytes()[7] != OLD_ABI]
    cubins.sort(key=lambda path: (path.stat().st_size, path.name))
    small = listings_with_life_ranges(cubins[: len(cubins) // 3][::3])
    compared = 0
    for cubin, listing in itertools.islice(small, 8 if drawn[2] == IN_FULL else 1):
        assert list(register_differences(programs, cubin, listing))[:10] == []
        compared += 1
    assert compared


def test_the_old_abi_is_rewritten(programs, warpsan, tmp_path):
    output(programs / "list-code", "sample", library("cufft"), "90", "20", "2", tmp_path)
    old = [path for path in tmp_path.glob("*.cubin") if path.read_bytes()[7] == OLD_ABI]
    coverage = warpsan("inspect", min(old, key=lambda path: path.stat().st_size)).coverage
    assert coverage["checked"] == coverage["kernels"] > 0


@pytest.mark.parametrize("draw", DRAWS + GEMM_DRAWS, ids=label)
def test_every_kind_of_probe_passes_the_verifier(programs, draw):
    sm, name, count = draw
    count = count // 4 if CHOSEN else 10 if name == "cublasLt" else 5
    lines = output(
        programs / "list-code", "rewrite", library(name), sm, str(count), "3"
    ).splitlines()
    assert len(lines) >= 10 * count
    assert [line for line in lines if line.split("\t")[2] != "ok"] == []


def test_all_of_cublas_is_rewritten_and_verified(warpsan):
    sm = "86" if IN_FULL == "89" else IN_FULL
    coverage = warpsan("inspect", "--arch", f"sm_{sm}", library("cublas")).coverage
    assert coverage["unchecked"] == []
    assert coverage["checked"] == coverage["kernels"] > 2000
