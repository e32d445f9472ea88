"""Captures and replays, on either device.

A subclass gives two fixtures: `device` is that option, and `program` is captured.cu, built.
"""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from architectures import IN_FULL
from scenario_checks import marked

SAME = "memory ends as it did"
COUNTING = np.arange(1, 1001, dtype=np.float32)


def load(folder):
    """warpsan.load(), without the folder of the package on the path."""
    if "warpsan" not in sys.modules:
        path = Path(__file__).parent.parent / "src/python/warpsan/__init__.py"
        spec = importlib.util.spec_from_file_location("warpsan", path)
        sys.modules["warpsan"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["warpsan"])
    return sys.modules["warpsan"].load(folder)


def floats(array, count=1000):
    return array[: 4 * count].view(np.float32)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


class CaptureChecks:
    @pytest.fixture
    def capture(self, warpsan, device, program, tmp_path):
        """Gives the folder, once it has seen that the program printed what it does unchecked."""

        def call(scenario, *options, env=None):
            folder = tmp_path / "saved"
            expected = warpsan("none", device, "--start-on-signal", program, scenario, env=env)
            run = warpsan(
                "capture", device, "--output", folder, *options, program, scenario, env=env
            )
            assert (run.status, run.out) == (0, expected.out), run.text
            assert f"is saved in {folder}" in run.text and "lacks" not in run.text, run.text
            assert "not checked within" not in run.text, run.text
            return folder

        return call

    @pytest.fixture
    def replays(self, warpsan, device):
        """Asserts that memory ends as it did, here and on the CPU device."""

        def call(folder):
            for where in {device, "--device=cpu"}:
                run = warpsan("replay", where, folder)
                assert run.status == 0 and run.out.startswith(SAME), (where, run.out, run.text)

        return call

    def test_the_chosen_launch_is_saved(self, capture, replays):
        folder = capture("repeated", "--launch-skip=1")
        saved = load(folder)
        y, x, a, n = saved.parameters
        assert (saved.kernel, saved.grid, saved.block) == ("add", (4, 2, 1), (128, 1, 1))
        assert (a.value.view(np.float32), n.value.view(np.int32), a.before) == (2, 1000, None)
        assert (floats(x.before) == COUNTING).all() and (floats(x.after) == COUNTING).all()
        assert (floats(y.before) == 2 * COUNTING).all() and (floats(y.after) == 4 * COUNTING).all()
        assert {path.stat().st_mode & 0o77 for path in [folder, *folder.iterdir()]} == {0}
        replays(folder)

    @pytest.mark.parametrize("seed", ["1", "2", "3"])
    def test_pointers_in_memory_are_followed(self, capture, replays, seed):
        folder = capture("scattered", env={"SEED": seed, "MEGABYTES": "64"})
        assert size_of(folder) < 2 * 82 * 65536 + (1 << 20)
        replays(folder)

    def test_only_what_is_touched_is_saved(self, capture, replays, device):
        megabytes = "256" if device == "--device=cpu" else "40000"
        folder = capture("in_a_large_allocation", env={"MEGABYTES": megabytes})
        assert size_of(folder) < 1 << 20
        assert (floats(load(folder).parameters[0].after) == 3 * COUNTING).all()
        replays(folder)

    def test_variables_and_pinned_memory(self, capture, replays):
        folder = capture("variables", "--launch-skip=1")
        calls = load(folder).variables["calls"]
        assert (calls.before.view(np.int32), calls.after.view(np.int32)) == (39, 71)
        replays(folder)

    @pytest.mark.parametrize(("skipped", "factor"), [(0, 1), (5, 2), (6, 3), (11, 4)])
    def test_a_launch_in_a_graph(self, capture, replays, skipped, factor):
        folder = capture("graph", f"--launch-skip={skipped}")
        y, x, a, _ = load(folder).parameters
        assert a.value.view(np.float32) == factor
        assert (floats(y.after) == floats(y.before) + factor * floats(x.before)).all()
        assert (floats(y.before, 10) == 0).all() == (factor == 3)
        replays(folder)

    def test_a_graph_that_cannot_be_split_runs_whole(self, warpsan, device, program, tmp_path):
        expected = warpsan("none", device, program, "graph_with_host")
        run = warpsan("capture", device, f"--output={tmp_path}/saved", program, "graph_with_host")
        assert (run.status, run.out) == (1, expected.out)
        assert "its graph has a node that cannot be turned off" in run.text
        assert not (tmp_path / "saved").exists()

    def test_a_cooperative_launch_with_much_shared_memory(self, capture, replays):
        replays(capture("cooperative"))

    def test_padding_and_parameters_are_no_missing_memory(self, capture, replays):
        replays(capture("padded"))

    @pytest.mark.skipif(IN_FULL != "90", reason="only Hopper's bulk copies are followed")
    def test_bulk_copies_are_followed(self, capture, replays):
        folder = capture("tiles")
        buffers = [b for b in load(folder).buffers if b.before.size > 1 << 16]
        assert [each.before.size for each in buffers] == [4 << 20, 4 << 20, 2 << 16, 2 << 16]
        assert buffers[1].after.view(np.int32)[-1] == 576
        assert buffers[3].after.view(np.int32)[(1 << 14) + 3] == 24
        replays(folder)

    def test_a_dump_gives_its_finding_again(self, warpsan, device, program, replays, tmp_path):
        dumps = tmp_path / "dumps"
        [first] = warpsan("fp", device, "--dump-on-error", dumps, program, "bad_root").problems
        [folder] = dumps.iterdir()
        replays(folder)
        for options in ([device], ["--device=cpu", "--blocks=2"]):
            run = warpsan("fp", *options, folder)
            [again] = run.problems
            same = ["kind", "severity", "kernel", "file", "line", "operation", "block", "thread"]
            assert [again[field] for field in same] == [first[field] for field in same]
            assert (run.status, run.report["command"]) == (0, [str(folder)])
        assert (first["operation"], first["line"]) == ("sqrt(-0.25)", marked("captured", "root")[1])

    @pytest.mark.parametrize("tool", ["capture", "hang"])
    def test_a_launch_that_hangs(self, warpsan, device, program, tmp_path, tool):
        folder = tmp_path / "saved"
        options = {
            "capture": [f"--output={folder}", "--timeout=0.3"],
            "hang": [f"--dump-on-error={folder}", "--timeout=3", "--watchdog"],
        }[tool]
        env = {"LEAVES": "1"} if tool == "capture" else {}
        run = warpsan(tool, device, *options, program, "hangs", env=env)
        assert any(folder.rglob("index.json")), run.text
        [index] = folder.rglob("index.json")
        assert json.loads(index.read_text())["buffers"][0]["after"] is None
        [finding] = warpsan("hang", "--device=cpu", index.parent).problems
        assert (finding["kind"], finding["line"]) == ("hang", marked("captured", "spin")[1])
