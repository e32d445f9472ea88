"""The instruction table and the rewriter against NVIDIA's libraries and disassembler."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

DRAWN = {"cublas": 350, "cublasLt": 350, "cusolver": 300}
OLD_ABI = 0x33
FILES = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}


def library(name):
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parent.parent
    found = sorted(toolkit.glob(f"lib*/lib{name}.so.*"))
    return found[0] if found else pytest.skip(f"lib{name} is not installed beside nvcc")


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module", params=DRAWN)
def drawn(request, programs, tmp_path_factory):
    """A folder of drawn kernels, and our text for them, given only if each encodes to its bits."""
    folder, count = tmp_path_factory.mktemp(request.param), str(DRAWN[request.param])
    yield (
        folder,
        output(programs / "list-code", "sample", library(request.param), count, "1", folder),
    )
    shutil.rmtree(folder)


def test_printed_form(drawn):
    folder, ours = drawn
    listing = output("nvdisasm", "--binary", "SM90a", folder / "code.bin")
    theirs = [" ".join(text.split()) for text in re.findall(r"\*/(.*);", listing)]
    pairs = zip(ours.splitlines(), theirs, strict=True)
    assert len(theirs) > 100_000
    assert [(a, b) for a, b in pairs if a != b.replace(" ,", ",")][:10] == []


def life_ranges(cubin):
    """Yields what nvdisasm says each instruction reads and writes."""
    for section in output("nvdisasm", "-c", "-plr", "-lrm", "narrow", cubin).split("\t.section\t")[
        1:
    ]:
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


def register_differences(programs, cubin):
    ours = {}
    for line in output(programs / "list-code", "registers", cubin).splitlines():
        section, offset, precision, uses, defs = line.split("\t")
        ours[section, int(offset)] = precision == "exact", set(uses.split()), set(defs.split())
    for section, offset, text, uses, defs in life_ranges(cubin):
        exact, our_uses, our_defs = ours[section, offset]
        # nvdisasm adds all that a callee does to its call, leaves out the masked predicates of P2R
        # and R2P, shows LDGSTS as writing the predicate that it reads, and skips dead code.
        if re.search(r"\b(CALL|RET|P2R|R2P)\b|LDGSTS.*P\d$", text) or not uses | defs:
            continue
        if (uses, defs) != (our_uses, our_defs) and (exact or uses - our_uses or defs - our_defs):
            yield text, sorted(uses ^ our_uses), sorted(defs ^ our_defs)


def test_uses_and_definitions(drawn, programs):
    cubins = [path for path in drawn[0].glob("*.cubin") if path.read_bytes()[7] != OLD_ABI]
    cubins.sort(key=lambda path: (path.stat().st_size, path.name))
    assert cubins
    for cubin in cubins[: len(cubins) // 3][::3][:8]:
        assert list(register_differences(programs, cubin))[:10] == []


def test_the_old_abi_is_rewritten(programs, warpsan, tmp_path):
    output(programs / "list-code", "sample", library("cufft"), "20", "2", tmp_path)
    old = [path for path in tmp_path.glob("*.cubin") if path.read_bytes()[7] == OLD_ABI]
    coverage = warpsan("inspect", min(old, key=lambda path: path.stat().st_size)).coverage
    assert coverage["checked"] == coverage["kernels"] > 0


def test_all_of_cublas_is_rewritten_and_verified(warpsan):
    coverage = warpsan("inspect", "--arch", "sm_90", library("cublas")).coverage
    assert coverage["unchecked"] == []
    assert coverage["checked"] == coverage["kernels"] > 4000
