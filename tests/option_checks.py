"""What the journal and the options must do on either device.

A subclass gives the fixture `device`: warpsan's options for it, and the folder of its programs.
"""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from waiting import wait_until

SCALE, SHIFT = "scale(float*, float)", "void shift<int>(int*, int)"
F32_INF, F32_NAN = 1 << 4, 1 << 5
NARROW_NANS = 1 << 1 | 1 << 3  # as which parts of a huge f32 read
WAYS = ["rounds", "replays", "updates"]
BUILDS = ["options", "options-per-thread"]


def errors(run):
    return [finding for finding in run.findings if finding["severity"] == "error"]


def skipped_kernels(run):
    assert {entry["reason"] for entry in run.coverage["unchecked"]} <= {"skipped"}
    return [entry["kernel"] for entry in run.coverage["unchecked"]]


def ranges(notes):
    return [(note["kind"], note["address"], note["size"], note["detail"]) for note in notes]


def load_dump(folder):
    numpy = pytest.importorskip("numpy")
    [path] = folder.iterdir()
    return path, json.loads((path / "index.json").read_text()), lambda n: numpy.load(path / n)


class OptionChecks:
    @pytest.fixture
    def scenario(self, warpsan, device):
        def call(name, *options, tool="fp", build="options", through=()):
            return warpsan(tool, *device[0], *options, *through, device[1] / build, name)

        return call

    @pytest.fixture
    def journal(self, scenario, programs):
        """Gives the run, the addresses that the scenario names, and its notes."""

        def call(*words, **options):
            run = scenario(*words, through=[programs / "print-journal"], **options)
            assert run.status == 0, run.text
            lines = run.out.splitlines()
            named = [line.split() for line in lines if line.startswith("address ")]
            notes = [json.loads(line) for line in lines if line.startswith("{")]
            return run, {name: int(address) for _, name, address in named}, notes

        return call

    @pytest.fixture
    def start(self, command, device):
        def call(name, *options):
            words = [command, "fp", *device[0], *options, device[1] / "options", name]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            return subprocess.Popen(words, text=True, **pipes)

        return call

    # The journal

    @pytest.mark.parametrize("build", BUILDS)
    @pytest.mark.parametrize("poison", [False, True])
    def test_allocations(self, journal, build, poison):
        run, at, notes = journal("allocations", *["--poison"] * poison, build=build)
        sizes = {"plain": 256, "pitched": 1024, "managed": 256, "ordered": 256}
        assert ranges(notes) == [
            *[("allocate", at[name], size, poison) for name, size in sizes.items()],
            *[("free", at[n], sizes[n], 0) for n in ("ordered", "plain", "pitched", "managed")],
        ]
        assert run.out.count("poisoned 256\n") == 4 * poison

    @pytest.mark.parametrize("build", BUILDS)
    def test_copies_and_fills(self, journal, build):
        _, at, notes = journal("copies", build=build)
        a, b = at["a"], at["b"]
        assert ranges(notes[4:9]) == [
            ("fill", b, 16, 0x1212121212121212),
            ("fill", b, 72, 0),
            ("copy", b + 4, 20, a),
            ("from_host", b, 208, 0),
            ("from_host", a + 20, 4, NARROW_NANS),
        ]
        assert (notes[9]["launch"], notes[9]["state"], notes[9]["pointers"]) == (1, "checked", [a])

    @pytest.mark.parametrize("build", BUILDS)
    def test_only_copies_that_bring_the_host_an_exception_are_noted(self, journal, build):
        _, at, notes = journal("copies", build=build)
        found = [n for n in notes if n["kind"] == "to_host" and n["detail"] & (F32_INF | F32_NAN)]
        assert [(n["address"] - at["a"], n["size"]) for n in found] == [(0, 256), (20, 4), (0, 24)]
        assert {(n["launch"], n["detail"] & F32_NAN) for n in found} == {(1, 0)}

    @pytest.mark.parametrize(("skip", "state"), [(0, "checked"), (1, "skipped")])
    def test_pointers_inside_a_struct(self, journal, skip, state):
        _, at, notes = journal("pointers", f"--launch-skip={skip}")
        launch, more = [note for note in notes if "pointers" in note]
        assert (launch["kind"], launch["state"], more["kind"]) == ("launch", state, "more")
        rows = [at["rows"] + 256 * i for i in range(11)]
        assert launch["pointers"] + more["pointers"] == [*rows, at["table"], at["sum"]]

    def test_a_replay_notes_its_nodes_as_last_updated(self, journal):
        _, at, notes = journal("graph_copies")
        steps = [note for note in notes[4:] if note["kind"] != "to_host"]
        for number, (source, target) in enumerate([(at["a"], at["b"]), (at["b"], at["a"])], 1):
            fill, launch, copy = steps[3 * number - 3 : 3 * number]
            assert ranges([fill, copy]) == [("fill", target, 256, 0), ("copy", target, 256, source)]
            assert [n["launch"] for n in (fill, launch, copy)] == [number - 1, number, number]
            assert launch["pointers"] == [source]
        arrivals = [n for n in notes if n["kind"] == "to_host" and n["detail"] & F32_INF]
        assert [(n["address"], n["launch"]) for n in arrivals] == [(at["a"], 2)] * 2

    def test_a_tool_without_probes_keeps_no_journal(self, journal):
        assert journal("copies", tool="none")[2] == []

    def test_notes_outlast_a_full_journal(self, start):
        with start("flood") as launcher:
            text = launcher.communicate("\n", timeout=60)[1]
        assert launcher.returncode == 0
        assert "reaches the host" in text

    def test_a_full_journal_holds_the_program_only_while_the_launcher_lives(self, start):
        with start("flood") as launcher:
            assert launcher.stdout.readline() == "ready\n"
            launcher.kill()
            assert "checksum" in launcher.communicate("\n", timeout=60)[0]

    def test_poison_shows_a_read_of_unwritten_memory(self, scenario):
        run = scenario("unwritten", "--poison")
        [error] = errors(run)
        assert (run.out, error["origin"]) == ("NaN\n", "loaded")
        assert error["came_from"]["what"] == "never-written"

    # The choice of launches

    @pytest.mark.parametrize("way", WAYS)
    @pytest.mark.parametrize(
        ("options", "checked", "left_out"),
        [
            ("--launch-skip=6 --launch-count=1", [7], [SHIFT]),
            ("--launch-skip=7", range(8, 13), []),
            ("--launch-count=6", range(1, 7), []),
            ("--sample=3", [1, 2, 7, 8], []),
            ("--sample=2", [1, 2, 5, 6, 9, 10], []),
            ("--kernel-name=scale", range(1, 13, 2), [SHIFT]),
            ("--kernel-name-exclude=scale", range(2, 13, 2), [SCALE]),
            ("--kernel-name=scale --launch-skip=1 --launch-count=4 --sample=2", [3, 7], [SHIFT]),
        ],
    )
    def test_choice(self, journal, scenario, way, options, checked, left_out):
        run, _, notes = journal(way, *options.split())
        states = [(note["launch"], note["state"]) for note in notes if note["kind"] == "launch"]
        assert states == [(n, "checked" if n in checked else "skipped") for n in range(1, 13)]
        assert [error["launch"] for error in errors(run)] == [7] * (7 in checked)
        assert run.coverage["skipped_launches"] == 12 - len(checked)
        assert (skipped_kernels(run), run.coverage["checked"]) == (left_out, 2 - len(left_out))
        assert f"skipped as asked: {12 - len(checked)} of 12 launches" in run.text
        assert run.out.startswith(scenario("rounds", tool="none").out)

    @pytest.mark.parametrize(
        ("filters", "left_out"),
        [
            (["kne=_Z5scalePff"], [SHIFT]),
            ([f"kne={SCALE}"], [SHIFT]),
            (["kne=shift"], [SCALE]),
            (["kne=shift<int>"], [SCALE]),
            (["kne=shif"], [SCALE, SHIFT]),
            (["kns=float*, float"], [SHIFT]),
            (["regex=^s(c|x){1,2}ale$"], [SHIFT]),
            (["kns=cal,kne=shift"], []),
            (["cal", "hif"], []),
        ],
    )
    def test_names(self, scenario, filters, left_out):
        run = scenario("rounds", *[f"--kernel-name={text}" for text in filters])
        assert skipped_kernels(run) == left_out

    def test_exclusion_wins(self, scenario):
        run = scenario("rounds", "--kernel-name=s", "--kernel-name-exclude=regex=<int>")
        assert skipped_kernels(run) == [SHIFT]

    @pytest.mark.parametrize(
        ("option", "remark"),
        [
            ("--kernel-name=absent", "with every launch of 2 kernels"),
            ("--start-step=1", "no framework counted training steps"),
            ("--start-on-signal", "got no SIGUSR1"),
        ],
    )
    def test_a_run_with_everything_skipped_is_not_clean(self, scenario, option, remark):
        run = scenario("replays", option, "--error-exitcode=4")
        assert (run.status, run.coverage["checked"]) == (4, 0)
        assert "NOTHING WAS CHECKED: the options left out every launch" in run.text
        assert remark in run.text

    def test_a_signal_starts_the_checks(self, start):
        with start("on_demand", "--start-on-signal") as launcher:
            launcher.stdout.readline()
            launcher.send_signal(signal.SIGUSR1)
            status = Path(f"/proc/{launcher.pid}/status")
            wait_until(lambda: f"ShdPnd:\t{0:016}" in status.read_text())
            for _ in range(20):
                time.sleep(0.05)
                print(file=launcher.stdin, flush=True)
                assert "checksum" in launcher.stdout.readline()
            text = launcher.communicate(timeout=60)[1]
        assert launcher.returncode == 0
        assert "skipped as asked: " in text
        assert "ERROR SUMMARY: 1 errors" in text

    # Lockstep

    @pytest.mark.parametrize("way", WAYS)
    def test_the_first_error_ends_the_program(self, scenario, way):
        run = scenario(way, "--exit-on-first-error")
        assert run.out == "round 1\nround 2\nround 3\n"
        assert [error["launch"] for error in errors(run)] == [7]
        assert run.status == 1

    @pytest.mark.parametrize("way", WAYS)
    @pytest.mark.parametrize("exits", [False, True])
    def test_dump(self, scenario, tmp_path, way, exits):
        folder = tmp_path / "new dumps"
        run = scenario(way, f"--dump-on-error={folder}", *["--exit-on-first-error"] * exits)
        path, index, load = load_dump(folder)
        assert f"the parameters and buffers of launch 7 are in {path}" in run.report["remarks"]
        assert {each.stat().st_mode & 0o777 for each in (folder, path)} == {0o700}
        assert {each.stat().st_mode & 0o777 for each in path.iterdir()} == {0o600}
        assert (index["kernel"], index["launch"], index["first_launch"]) == (SCALE, 7, 7)
        assert (index["grid"], index["block"]) == ([1, 1, 1], [64, 1, 1])
        assert index["replay"] == (None if way == "rounds" else 4)
        assert index["parameters"] == [
            {"offset": 0, "size": 8, "pointers": [{"at": 0, "buffer": 0, "offset": 8}]},
            {"offset": 8, "size": 4, "pointers": []},
        ]
        assert load("parameters.npy")[8:].view("f4").tolist() == [2]
        [buffer] = index["buffers"]
        before, after = (load(buffer[time]).view("f4").tolist() for time in ("before", "after"))
        assert (len(before), len(after), buffer["cut"]) == (66, 66, False)
        assert before[4:7] == [40, pytest.approx(3e38), 56]
        assert after[4:7] == [80, float("inf"), 112]
        whole = scenario("rounds", tool="none").out
        assert run.out == (whole[: whole.index("round 4")] if exits else whole)

    def test_a_large_buffer_is_saved_from_its_pointer_on(self, scenario, tmp_path):
        scenario("large", f"--dump-on-error={tmp_path / 'dumps'}")
        path, index, load = load_dump(tmp_path / "dumps")
        [buffer] = index["buffers"]
        before, after = load(buffer["before"]), load(buffer["after"])
        for saved in path.iterdir():
            saved.unlink()
        assert (before.size, after.size) == (256 << 20, 299 << 20)
        assert (before.min(), before.max(), after.view("f4")[0]) == (0x7E, 0x7E, float("inf"))

    def test_a_dump_that_fails_is_told_and_costs_the_program_nothing(self, scenario, tmp_path):
        folder = tmp_path / "dumps"
        remove = ["sh", "-c", 'rmdir "$0" && exec "$@"', folder]
        run = scenario("rounds", f"--dump-on-error={folder}", through=remove)
        assert (run.status, "round 6" in run.out) == (0, True)
        assert f"launch 7 could not be saved in {folder}/" in run.text
        assert "No such file or directory" in run.text

    def test_no_error_no_dump(self, scenario, tmp_path):
        run = scenario("pointers", f"--dump-on-error={tmp_path / 'dumps'}")
        assert (run.status, run.report["remarks"]) == (0, [])
        assert list((tmp_path / "dumps").iterdir()) == []

    def test_lockstep_lets_kernels_wait_for_one_another(self, scenario):
        run = scenario("waiting", "--exit-on-first-error")
        assert (run.status, run.coverage["checked"]) == (0, 2), run.text
        assert "went on past some launches before they were judged" in run.text

    def test_a_graph_allocates_and_poisons_in_each_replay(self, journal):
        run, at, notes = journal("graph_allocations", "--poison")
        assert "first ffffffff\n" in run.out
        steps = [note for note in notes[2:] if note["kind"] != "to_host"]
        assert [n["kind"] for n in steps] == ["allocate", "copy", "launch", "copy", "free"] * 2
        assert (steps[0]["address"], steps[0]["detail"]) == (at["scratch"], 1)
        assert steps[2]["pointers"] == [at["scratch"]]
