"""What `port` must find on either device. The class that inherits these gives `device`."""

import array
import random
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "gpu/programs/ports.cu"
WARPS = 264 * 128 // 32
TYPES = {"char": 1, "short": 2, "float": 4, "double": 8, "float4": 16}


def counts(finding):
    return finding["count"], finding["sectors_touched"], finding["sectors_needed"]


def only(items):
    [item] = items
    return item


def random_warp(rng):
    start, step = rng.randrange(20000, 40000), rng.choice([0, 1, 1, -1, 2, 3, 8, -17, 33, 500])
    group, spread = rng.choice([1, 1, 2, 8]), rng.choice([0, 0, 4, 64, 4000])
    presence = rng.choice([1, 1, 0.8, 0.2])
    indices = [start + lane // group * step + rng.randint(0, spread) for lane in range(32)]
    return [index if rng.random() < presence else -1 for index in indices]


def expected_counts(warps, size):
    """The definition in docs/internals/estimates.md."""

    def sectors(elements):
        return -(-elements * size // 32)

    requests = touched = needed = 0
    for warp in warps:
        lanes = {lane: index for lane, index in enumerate(warp) if index >= 0}
        own = len({index * size // 32 for index in lanes.values()})
        in_a_row = len({index - lane for lane, index in lanes.items()}) == 1
        if not in_a_row and own > sectors(len(lanes)) + 1:
            requests += 1
            touched += own
            needed += sectors(len(set(lanes.values())))
    return requests, touched, needed


class PortChecks:
    @pytest.fixture
    def port(self, warpsan, programs, device):
        def call(*words, options=(), before=()):
            if not (programs / "cpu/ports").exists():
                pytest.skip("this build has no CUDA programs")
            run = warpsan("port", *device, *options, *before, programs / "cpu/ports", *words)
            assert run.coverage["checked"] and not run.coverage["unchecked"], run.text
            assert options or run.status == 0, run.text
            return run

        return call

    @pytest.fixture
    def at(self, line):
        return lambda comment: line(SOURCE, comment)[1]

    @pytest.mark.parametrize("repeats", [1, 2])
    def test_strides_are_counted_exactly(self, port, at, repeats):
        warp = {  # stride, sectors touched, sectors needed
            "two": (8, 8, 4),
            "backwards": (-64, 32, 4),
            "shifted": (8, 8, 4),
            "some lanes": (32, 8, 1),
            "store": (128, 32, 4),
            "atomic": (16, 16, 4),
            "generic": (32, 32, 4),
        }
        n = WARPS * repeats
        expected = {at(name): (s, n, n * t, n * w) for name, (s, t, w) in warp.items()}
        expected[at("async")] = (64, 2 * n, 2 * n * 32, 2 * n * 16)
        run = port("strides", str(repeats))
        assert {f["line"]: (f["stride"], *counts(f)) for f in run.findings} == expected
        assert {f["note"] for f in run.findings} == {"it costs under a microsecond in all"}
        assert all(f["count_exact"] and f["dialect"] == "cuda" for f in run.findings)
        costs = [f["estimated_seconds"] for f in run.findings]
        assert costs == sorted(costs, reverse=True) and costs[-1] > 0

    def test_the_accesses_of_a_loop_are_one_finding(self, port, at):
        run = port("loops", "1")
        rows, spread = (
            only(f for f in run.findings if f["kernel"].startswith(name))
            for name in ("sum_rows", "spread_rows")
        )
        assert (rows["line"], rows["count"], rows["basis"]) == (at("unrolled"), 64 * WARPS, "cache")
        assert rows["instructions"] >= 8 and rows["related"] == []
        assert rows["estimated_seconds"] == pytest.approx(64 * WARPS * 28 * 32 / 30e12)
        lines = {place["line"] for place in [spread, *spread["related"]]}
        assert (lines, spread["count"]) == ({at("by hand"), at("again by hand")}, 8 * WARPS)
        assert (spread["basis"], spread["severity"]) == ("memory", "warning")
        assert "stores with a stride of 256 bytes in spread_rows" in run.text

    def test_processes_add_up(self, port, at):
        run = port("strides", "1", before=["sh", "-c", '"$@" && "$@"', "sh"])
        [store] = [f for f in run.findings if f["line"] == at("store")]
        assert counts(store) == (2 * WARPS, 64 * WARPS, 8 * WARPS)
        assert f"touched {64 * WARPS} sectors where {8 * WARPS}" in store["operation"]

    @pytest.mark.parametrize("seed", range(4))
    def test_random_gathers_match_the_definition(self, port, tmp_path, seed):
        rng = random.Random(seed)
        warps = [random_warp(rng) for _ in range(400)]
        (tmp_path / "indices").write_bytes(array.array("i", (i for w in warps for i in w)))
        run = port("gathers", tmp_path / "indices")
        for name, size in TYPES.items():
            own = [f for f in run.findings if f["kind"] == "stride" and f"<{name}>" in f["kernel"]]
            assert [(f["access_size"], counts(f)) for f in own] == [
                (size, expected_counts(warps, size))
            ]

    def test_scattered_loads_have_no_stride(self, port, tmp_path):
        indices = random.Random(1).sample(range(1 << 16), 1024)
        (tmp_path / "indices").write_bytes(array.array("i", indices))
        found = [f for f in port("gathers", tmp_path / "indices").findings if f["kind"] == "stride"]
        assert [f["stride"] for f in found] == [None] * len(TYPES)

    @pytest.mark.parametrize("memory", ["pageable", "pinned"])
    def test_needless_copies(self, port, at, memory):
        run = port(memory)
        assert run.out == f"{0x01010101 + 4}\n"
        copies = {"sent-again": 3, "sent-back": 3, "fetched-again": 3, "fetched-back": 4}
        assert {f["pattern"]: (f["line"], f["count"], f["bytes"]) for f in run.problems} == {
            name: (at(name), count, count << 16) for name, count in copies.items()
        }
        [back] = [f for f in run.problems if f["pattern"] == "sent-back"]
        assert [place["line"] for place in back["related"]] == [at("result")]

    def test_needed_copies_pass(self, port):
        assert port("needed_copies").findings == []

    def test_launch_shapes(self, port, at):
        run = port("shapes")
        found = {f["line"]: (f["pattern"], f["count"], f["severity"]) for f in run.findings}
        assert found == {
            at("one block"): ("too-small", 3, "warning"),
            at("part warps"): ("part-warps", 1, "warning"),
            at("one warp"): ("one-warp", 1, "warning"),
            at("brief"): ("too-small", 1, "note"),
        }
        [small] = [f for f in run.findings if f["line"] == at("one block")]
        assert small["device_share"] == pytest.approx(1 / small["multiprocessors"])

    def test_memory_does_not_grow_with_launches(self, port):
        run = port("many_launches")
        early, late = map(int, run.out.split())
        assert late - early < 1024  # a note for each launch would be 3,750
        assert {f["count"] for f in run.problems} == {40000}

    def test_lost_counts_are_not_clean(self, port):
        run = port("crash", options=["--error-exitcode=9"])
        assert run.status == 9 and "strides may be missing" in run.text
