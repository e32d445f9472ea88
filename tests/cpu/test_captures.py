"""Captures on the CPU device, and what needs no other: differences, blocks and bad folders."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from capture_checks import COUNTING, SAME, CaptureChecks, floats, load
from conftest import ROOT


class TestCaptures(CaptureChecks):
    @pytest.fixture
    def device(self):
        return "--device=cpu"

    @pytest.fixture
    def program(self, built):
        return built / "captured"


def take(command, built, folder, scenario):
    words = [command, "capture", "--device=cpu", "--strict", "--output", folder]
    env = {**os.environ, "SEED": "4", "MEGABYTES": "8"}
    subprocess.run([*words, built / "captured", scenario], env=env, capture_output=True, check=True)
    return folder


@pytest.fixture(scope="module")
def original(command, built, tmp_path_factory):
    return take(command, built, tmp_path_factory.mktemp("capture") / "saved", "repeated")


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "saved")


@pytest.fixture
def replay(warpsan):
    return lambda *words: warpsan("replay", "--device=cpu", *words)


def edit_index(folder, change):
    index = json.loads((folder / "index.json").read_text())
    change(index)
    (folder / "index.json").write_text(json.dumps(index))


def spoil_result(folder, element, by):
    index = json.loads((folder / "index.json").read_text())
    [pointer] = index["parameters"][0]["pointers"]
    path = folder / index["buffers"][pointer["buffer"]]["after"]
    values = np.load(path).view(np.int32)
    values[pointer["offset"] // 4 + element] += by
    np.save(path, values)
    return pointer["buffer"], pointer["offset"] + 4 * element


def test_a_difference_is_told_with_its_place(replay, saved):
    buffer, offset = spoil_result(saved, 700, 3)
    run = replay(saved)
    assert run.status == 1
    assert run.out.startswith(f"buffer {buffer} at 0x")
    assert f"1 bytes differ, from offset {offset} to {offset}\n" in run.out
    assert "or 3 of a 32-bit one" in run.out


@pytest.mark.parametrize(
    ("blocks", "status"), [("0-4,6-7", 0), ("5", 1), ("1:1:0", 1), ("1:0:0", 0), ("0,3-5", 1)]
)
def test_only_the_chosen_blocks_run(replay, saved, blocks, status):
    spoil_result(saved, 700, 1 << 23)
    assert replay(f"--blocks={blocks}", saved).status == status


@pytest.mark.parametrize("blocks", ["8", "3-1", "", "1,", "4:0:0", "1:1", "-1", "x", "9" * 30])
def test_blocks_must_lie_in_the_grid(replay, saved, blocks):
    run = replay(f"--blocks={blocks}", saved)
    assert run.status == 2 and "within the grid of 4 x 2 x 1" in run.text


@pytest.mark.parametrize("tool", ["fp", "race", "fence", "hang", "diverge", "port", "none"])
def test_every_tool_takes_a_capture(warpsan, saved, tool):
    run = warpsan(tool, "--device=cpu", saved)
    assert (run.status, run.coverage["checked"]) == (0, 1), run.text
    assert [each["kind"] for each in run.problems] == ["divergence"] * (tool == "diverge")


def test_buffers_move_if_their_addresses_are_taken(command, built, replay, tmp_path):
    folder = take(command, built, tmp_path / "saved", "scattered")
    index = json.loads((folder / "index.json").read_text())
    low, high = index["buffers"][0]["address"], index["buffers"][-1]["address"] + (1 << 20)
    beyond = 1 << 50  # no process has such addresses
    for path in folder.glob("*.npy"):
        data = np.load(path)
        words = data[: len(data) // 8 * 8].view(np.uint64)
        words[(words >= low) & (words < high)] += np.uint64(beyond)
        np.save(path, data)
    edit_index(folder, lambda i: [b.update(address=b["address"] + beyond) for b in i["buffers"]])
    run = replay(folder)
    assert run.status == 0 and run.out.startswith(SAME) and "were moved" in run.text


def test_version_1_still_opens(replay, saved):
    for path in saved.glob("*.npy"):
        path.unlink()
    shutil.copy(ROOT / "tests/fixtures/capture-1.index", saved / "index.json")
    memory = np.concatenate([COUNTING, COUNTING])
    np.save(saved / "0-before.npy", memory.view(np.uint8))
    memory[1000:] *= 3
    np.save(saved / "0-after.npy", memory.view(np.uint8))
    pointers = np.array([0x7000_0000_0000 + 4000, 0x7000_0000_0000], np.uint64)
    rest = np.float32(2).tobytes() + np.int32(1000).tobytes()
    np.save(saved / "parameters.npy", np.frombuffer(pointers.tobytes() + rest, np.uint8))
    assert replay(saved).out.startswith(SAME)
    assert (floats(load(saved).parameters[0].after) == 3 * COUNTING).all()


def cut(name, size):
    return lambda folder: os.truncate(folder / name, size)


def set_field(name, value):
    return lambda folder: edit_index(folder, lambda index: index.update({name: value}))


def set_in_buffer(name, value):
    return lambda folder: edit_index(
        folder, lambda index: index["buffers"][0].update({name: value})
    )


def replace(name, make):
    return lambda folder: ((folder / name).unlink(), make(folder / name))


DAMAGE = {
    "index.json: No such file": replace("index.json", lambda _: None),
    "index.json, line": cut("index.json", 100),
    "index.json: File too large": cut("index.json", 1 << 30),
    "it needs a newer warpsan": set_field("version", 2),
    "a dump without code": set_field("version", None),
    "`grid` must be from 1": set_field("grid", [0, 1, 1]),
    "`block` must be from 1": set_field("block", "wide"),
    "`buffers` must be a list of at most": set_field("buffers", [{}] * 20000),
    "it lacks the kernel": set_field("symbol", "other"),
    "lies outside the folder": set_in_buffer("before", "../0-before.npy"),
    "`size` must be from 0": set_in_buffer("size", 1 << 50),
    "overlaps the one before": lambda f: edit_index(
        f, lambda i: i["buffers"].append(i["buffers"][0])
    ),
    "0-before.npy is cut short": cut("0-before.npy", 200),
    "0-after.npy is cut short": cut("0-after.npy", 200),
    "0-after.npy is no array": cut("0-after.npy", 5),
    "0-after.npy is no file": replace("0-after.npy", os.mkfifo),
    "it is a link": replace("0-after.npy", lambda path: path.symlink_to("0-before.npy")),
    "does not take the bytes": cut("parameters.npy", 130),
    "module.cubin: ": cut("module.cubin", 300),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_capture_is_refused(warpsan, saved, message):
    DAMAGE[message](saved)
    for name in ("replay", "fp"):
        run = warpsan(name, "--device=cpu", saved)
        assert (run.status, run.report) == (2, None) and message in run.text, run.text


@pytest.mark.parametrize(
    "message", ["index.json, line", "it needs a newer warpsan", "it is a link"]
)
def test_python_refuses_it_too(saved, message):
    DAMAGE[message](saved)
    with pytest.raises(Exception, match="cannot load"):
        load(saved)


def test_nothing_is_replaced(warpsan, built, saved):
    before = {path: path.read_bytes() for path in saved.iterdir()}
    run = warpsan("capture", "--device=cpu", "--output", saved, built / "captured", "repeated")
    assert run.status == 2 and "File exists" in run.text
    assert {path: path.read_bytes() for path in saved.iterdir()} == before


def test_a_run_without_such_a_launch_fails(warpsan, built, tmp_path):
    options = ["--device=cpu", f"--output={tmp_path}/saved", "--kernel-name=absent"]
    run = warpsan("capture", *options, built / "captured", "repeated")
    assert run.status == 1 and "no launch was captured" in run.text


def test_of_several_processes_one_is_saved(warpsan, built, replay, tmp_path):
    script = f"for i in 1 2 3 4; do {built}/captured repeated & done; wait"
    run = warpsan("capture", "--device=cpu", f"--output={tmp_path}/saved", "sh", "-c", script)
    assert run.status == 0 and replay(tmp_path / "saved").out.startswith(SAME)
