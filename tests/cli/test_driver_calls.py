"""The agent must meet every call of the driver that bears on what it checks or tells."""

import json
import re
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Only the first form of the header has the older versions of each call.
HEADER_FORMS = ["__CUDA_API_VERSION_INTERNAL", "CUDA_API_PER_THREAD_DEFAULT_STREAM", "NDEBUG"]
OF_LATER_TOOLKITS = re.compile(
    r"cu(Memcpy(3D)?WithAttributesAsync|StreamBeginRecapture|GraphAddNode_v3)"
)


@pytest.fixture
def declared(native, programs):
    cache = (programs.parent / "CMakeCache.txt").read_text()
    header = Path(re.search(r"^CUDA_INCLUDE:PATH=(.*)", cache, re.MULTILINE)[1]) / "cuda.h"
    text = "".join(native("cc", "-E", "-P", f"-D{form}", header).stdout for form in HEADER_FORMS)
    return set(re.findall(r"\bCUresult\s+(cu\w+)\s*\(", text))


@pytest.fixture
def hooked(native, command):
    agent = command.parent.parent / "lib/warpsan/libcuda.so.1"
    symbols = native("nm", "-D", "--defined-only", "--format=just-symbols", agent).stdout.split()
    return {symbol for symbol in symbols if not symbol.startswith("cuWarpsan")}


def test_every_call_is_hooked_or_known_to_be_harmless(declared, hooked):
    harmless = set(re.sub("#.*", "", (HERE / "harmless_calls.txt").read_text()).split())
    assert sorted(declared - hooked - harmless) == [], "hook these, or add them with their reason"
    assert sorted(hooked & harmless) == [], "take these out of harmless_calls.txt"
    assert [name for name in hooked - declared if not OF_LATER_TOOLKITS.match(name)] == []


def test_rare_writes_reach_the_journal(warpsan, programs):
    words = [programs / "print-journal", sys.executable, HERE / "rare_calls.py"]
    env = {"LD_LIBRARY_PATH": str(programs / "mock"), "ASAN_OPTIONS": "detect_leaks=0"}
    run = warpsan("fp", *words, env=env)
    assert run.status == 0, run.text
    notes = [json.loads(line) for line in run.out.splitlines()]
    nowhere = 1 << 63
    assert [(note["kind"], note["address"], note["size"], note["detail"]) for note in notes] == [
        ("copy", 0x1000, 64, nowhere),
        ("copy", 0xA000, 32, 0xB000),
        ("fill", 0x2000, 4, 0x7FC000007FC00000),
        ("fill", 0x3000, 8, 3),
        ("fill", 0x4000, 4, 0x700000007),
        ("fill", 0x5000, 8, 1 << 40),
        ("copy", 0x6000, 100, nowhere),
        ("copy", 0x7000, 4, nowhere),
    ]
