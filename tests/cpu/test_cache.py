"""The cache of rewritten kernels changes nothing but the time."""

import os
import random
import subprocess

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPSAN_CACHE_DIR", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


@pytest.fixture
def outcome(on_cpu, folder):
    def call(*options, tool="fp"):
        run = on_cpu("half_group_sum", tool=tool, options=options)
        assert run.coverage["checked"] == 2, run.text
        return run.out, [(f["kind"], f["line"], f["count"], f["operation"]) for f in run.findings]

    return call


def entries(folder):
    """An entry that is written again is a new file."""
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_a_second_run_takes_what_the_first_stored(outcome, folder):
    cold, stored = outcome(), entries(folder)
    assert len(stored) == 2 and cold[1]
    assert (outcome(), entries(folder)) == (cold, stored)


def test_each_tool_and_option_has_its_own_entries(outcome, folder, monkeypatch):
    calls = [[], ["--screen"], ["--flow"], ["--kinds=all"], ["--histogram"]]
    cached = [outcome(*options) for options in calls] + [outcome(tool="diverge")]
    assert len(entries(folder)) == 2 * len(cached)
    monkeypatch.setenv("WARPSAN_CACHE_MB", "0")
    assert [outcome(*options) for options in calls] + [outcome(tool="diverge")] == cached


@pytest.mark.parametrize("seed", range(3))
def test_damaged_entries_are_replaced(outcome, folder, seed):
    expected, dice = outcome(), random.Random(seed)
    whole = {path: path.read_bytes() for path in folder.iterdir()}
    flipped, cut = whole
    data = bytearray(whole[flipped])
    data[dice.randrange(20, len(data))] ^= 1 << dice.randrange(8)
    flipped.write_bytes(data)
    cut.write_bytes(whole[cut][: dice.randrange(len(whole[cut]))])
    assert outcome() == expected
    assert {path: path.read_bytes() for path in folder.iterdir()} == whole


def test_an_entry_under_the_wrong_name_is_a_miss(outcome, folder):
    expected = outcome()
    first, second = folder.iterdir()
    own = first.read_bytes()
    first.write_bytes(second.read_bytes())
    assert (outcome(), first.read_bytes()) == (expected, own)


@pytest.mark.parametrize("how", ["writable", "foreign"])
def test_entries_that_others_may_have_written_are_not_taken(outcome, folder, how):
    if how == "foreign" and os.geteuid():
        pytest.skip("only root can give a file away")
    expected = outcome()
    for path in folder.iterdir():
        path.chmod(0o666) if how == "writable" else os.chown(path, 12345, -1)
    assert outcome() == expected
    owners = {(p.stat().st_uid, p.stat().st_mode & 0o777) for p in folder.iterdir()}
    assert owners == {(os.geteuid(), 0o600)}


def test_a_folder_that_others_can_write_is_not_used(outcome, folder):
    folder.mkdir()
    folder.chmod(0o777)
    assert outcome()[1] and not entries(folder)


def test_it_does_without_a_home(outcome, monkeypatch):
    expected = outcome()
    monkeypatch.delenv("WARPSAN_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/dev/null/home")
    assert outcome() == expected


def test_the_oldest_entries_make_room(on_cpu, folder, monkeypatch):
    folder.mkdir(mode=0o700)
    for age in range(8):
        path = folder / f"{age:016x}.kernel"
        path.write_bytes(bytes(200_000))
        os.utime(path, (1e9 - age, 1e9 - age))
    (folder / "notes.txt").write_text("mine")
    monkeypatch.setenv("WARPSAN_CACHE_MB", "1")
    assert on_cpu("functions").coverage["unchecked"] == []
    names = sorted(entries(folder))
    assert [name for name in names if name.startswith("0" * 15)] == [
        f"{age:016x}.kernel" for age in range(3)
    ]
    assert "notes.txt" in names and len(names) > 10
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 1 << 20


def test_ranks_share_it_while_they_fill_it(command, built, outcome, folder):
    # The seed fixes which block is the first to overflow, and so is named.
    words = [command, "fp", "--device=cpu", "--seed=1", "--refresh=0", built / "half_group_sum"]
    ranks = [subprocess.Popen(words, stdout=-1, stderr=-1) for _ in range(6)]
    assert len({rank.communicate() for rank in ranks}) == 1
    stored = entries(folder)
    assert len(stored) == 2 and outcome()[1] and entries(folder) == stored


def test_a_wrong_limit_is_named(warpsan):
    run = warpsan("fp", "true", env={"WARPSAN_CACHE_MB": "much"})
    assert run.status == 2 and "WARPSAN_CACHE_MB takes a number" in run.text
