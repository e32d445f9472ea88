"""Makes each fuzzer's first inputs from the project's own test programs."""

import json
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).parent
Seeds = Iterator[tuple[str, bytes]]
UP_TO_A_GAP = re.compile(rb"[^\0].{0,60000}?(?=\0{64}|\Z)|[^\0].{60000}", re.DOTALL)

# Each is a command of warpsan, then a program of programs/cpu.
RUNS = [
    ("none", "fast_pow_relu"),
    ("fp --flow --histogram --kinds=all", "softmax_masked_row"),
    ("fp --poison --backtrace", "beta_zero_stale"),
    ("fp --exit-on-first-error", "half_group_sum"),
    ("fp", "fates read_back"),
    ("fp", "fates from_copier"),
    ("fp", "launches graph_update"),
    ("fence", "fence_missing_release"),
    ("race --traces", "unordered upload"),
    ("hang", "hang_role_barrier 20"),
    ("hang --watchdog --timeout=0.3", "hang_lock_in_warp 20"),
    ("diverge", "branches sides"),
    ("port", "ports strides 1"),
    ("port", "ports pageable"),
]


def files(*paths: Path) -> Seeds:
    return ((path.name, path.read_bytes()) for path in paths)


def texts(suffix: str) -> Seeds:
    return files(*HERE.glob(f"seeds/*{suffix}"), *HERE.parent.glob(f"fixtures/*{suffix}"))


def fatbins(_: Path, programs: Path) -> Seeds:
    yield from files(*programs.glob("fixtures/*.fatbin"))
    packed = [(programs / f"fixtures/{name}.fatbin").read_bytes() for name in ("size", "speed")]
    yield "embedded", b"host code".join([b"", *packed])


def cubins(_: Path, programs: Path) -> Seeds:
    """The two bytes pick a kernel and a tool: see fuzz_cubin.c."""
    for name, image in files(*programs.glob("fixtures/*.cubin"), programs / "cpu/places.cubin"):
        for number in range(0 if name == "ampere.cubin" else 6):
            yield f"{name}-{number}", image[:14] + bytes([number, 7 * number]) + image[16:]


def written_parts(file: int) -> Iterator[tuple[int, bytes]]:
    end = 0
    while True:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
        except OSError:
            return
        end = os.lseek(file, start, os.SEEK_HOLE)
        for part in UP_TO_A_GAP.finditer(os.pread(file, end - start, start)):
            yield start + part.start(), part[0]


def mapping_of(warpsan: Path, command: list[str], program: list[str]) -> bytes:
    """Holds the mapping open while the run ends, and encodes it as fuzz_mapping.c says."""
    tell_and_wait = ["sh", "-c", 'echo "$WARPSAN_LOG"; read _; exec "$@"', "sh"]
    words = [str(warpsan), *command, "--device=cpu", *tell_and_wait, *program]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe) as run:
        assert run.stdout
        with open(run.stdout.readline().strip(), "rb") as log:
            run.communicate(b"\n", timeout=120)
            parts = written_parts(log.fileno())
            writes = [struct.pack("<IH", offset, len(part)) + part for offset, part in parts]
    poll = bytes(6)
    return b"".join(writes) + poll + poll


def mappings(warpsan: Path, programs: Path) -> Seeds:
    for number, (command, program) in enumerate(RUNS):
        name, *arguments = program.split()
        log = mapping_of(warpsan, command.split(), [str(programs / "cpu" / name), *arguments])
        # Unpacking the C library's debug information would take most of each run's time.
        yield f"{number}-{name}", log.replace(b"libc.so", b"none.so")


def saved(warpsan: Path, command: list[str], words: list[str], **env: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        words = [str(warpsan), *command, f"--json={folder}/report.json", *words]
        env = {**os.environ, "XDG_CONFIG_HOME": folder, **env}
        subprocess.run(words, env=env, capture_output=True, timeout=120, check=False)
        [path] = Path(folder).glob("*.json")
        return json.dumps(json.loads(path.read_text()), separators=(",", ":")).encode()


def reports(warpsan: Path, programs: Path) -> Seeds:
    yield from texts(".json")
    for number, (command, program) in enumerate(RUNS):
        name, *arguments = program.split()
        words = ["--device=cpu", str(programs / "cpu" / name), *arguments]
        ranks = [{}] if number % 2 else [{"RANK": rank, "WORLD_SIZE": "3"} for rank in "02"]
        yield (
            f"{number}-{name}",
            b"\0".join(saved(warpsan, command.split(), words, **rank) for rank in ranks),
        )
    cubin = str(programs / "fixtures/samples.cubin")
    yield "inspect", saved(warpsan, ["inspect"], [cubin])
    yield "litmus", saved(warpsan, ["litmus"], ["--device=cpu", "--iterations=32", "MP"])
    yield "tune", saved(warpsan, ["tune"], ["--device=cpu"])
    mock = {"LD_LIBRARY_PATH": str(programs / "mock"), "MOCK_NEEDS_FENCE": "GPU"}
    repair = ["fence", "--repair", "--runs=2", "--check=! grep -q stale"]
    yield "repair", saved(warpsan, repair, [str(programs / "mock-program"), cubin, "first"], **mock)


def captures(warpsan: Path, programs: Path) -> Seeds:
    """See fuzz_capture.c."""
    with tempfile.TemporaryDirectory() as name:
        words = [str(warpsan), "capture", "--device=cpu", "--output", name]
        program = [str(programs / "cpu/captured"), "bad_root"]
        subprocess.run([*words, *program], capture_output=True, timeout=120, check=True)
        index = json.loads(Path(name, "index.json").read_text())
        index["variables"] = [{**index["buffers"][0], "name": "weights"}]
        names = ["module.cubin", "parameters.npy", "0-before.npy", "0-after.npy"]
        parts = [data for _, data in files(*(Path(name, each) for each in names))]
    sized = b"".join(struct.pack("<I", len(part)) + part for part in parts)
    yield "roots", json.dumps(index).encode() + b"\0" + sized + b"0-2,3:0:0"


SEEDS: dict[str, Callable[[Path, Path], Seeds]] = {
    "litmus": lambda *_: texts(".litmus"),
    "suppressions": lambda *_: texts(".supp"),
    "profile": lambda *_: texts(".profile"),
    "fatbin": fatbins,
    "cubin": cubins,
    "mapping": mappings,
    "report": reports,
    "capture": captures,
}
