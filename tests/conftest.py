"""Fixtures for the tests that run the `warpsan` command.

WARPSAN names the command and WARPSAN_TEST_PROGRAMS the folder of built test programs; both default
to those in build/.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from architectures import CHOSEN

pytest.register_assert_rewrite(
    "capture_checks",
    "directive_checks",
    "format_checks",
    "headroom_checks",
    "loss_checks",
    "diverge_checks",
    "linkage_checks",
    "litmus_checks",
    "option_checks",
    "port_checks",
    "python_checks",
    "race_checks",
    "screen_checks",
    "verdicts",
)

ROOT = Path(__file__).parent.parent


@dataclass
class Run:
    status: int
    out: str
    text: str
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def problems(self):
        return [finding for finding in self.findings if finding["severity"] != "note"]

    @property
    def coverage(self):
        return self.report["coverage"]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The user's cache stays as it is."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def command():
    return Path(os.environ.get("WARPSAN", ROOT / "build/bin/warpsan")).absolute()


@pytest.fixture(scope="session")
def programs():
    return Path(os.environ.get("WARPSAN_TEST_PROGRAMS", ROOT / "build/programs")).absolute()


def run(words, env=None, timeout=280):
    return subprocess.run(
        words,
        capture_output=True,
        errors="replace",
        timeout=timeout,
        env={**os.environ, **(env or {})},
        check=False,
    )


@pytest.fixture
def native():
    return lambda *words, **options: run(words, **options)


def assert_saved_whole(command, path, words, text):
    """The saved report must give the text that the run printed, and itself once more."""
    words, shaping = [str(word) for word in words], []
    for word, value in zip(words, [*words[1:], ""]):
        if word.startswith(("--print-limit", "--show-notes")):
            shaping += [word, value] if word == "--print-limit" else [word]
    copy = path.with_suffix(".again")
    again = run([command, "report", *shaping, "--json", copy, path])
    assert again.returncode == 0, again.stderr
    documents, shown = [json.loads(each.read_text()) for each in (path, copy)], again.stdout
    first, second = (set(document["incomplete_reasons"]) for document in documents)
    if first < second <= first | {"missing-ranks", "idle-parts"}:  # it is judged as a whole job
        text, shown = (re.sub("; INCOMPLETE: .*\n$", "\n", each) for each in (text, shown))
        said = r"^verdict: no errors or warnings.*\n.*\n\n|^  incomplete: .*\n"
        text, shown = (re.sub(said, "", each, flags=re.MULTILINE) for each in (text, shown))
        for document in documents:
            del document["incomplete"], document["incomplete_reasons"]
    if "\\x" not in text:  # JSON cannot hold bytes that are not UTF-8
        assert text[-len(shown) :] == shown
    for document in documents:
        document.get("ranks", {}).pop("missing", None)
        for kernel in document["coverage"]["partly_checked"]:
            kernel["missing"].sort()
    copy.unlink()
    assert documents[0] == documents[1]


@pytest.fixture
def warpsan(command, tmp_path, request):
    """Runs a command of warpsan, with a JSON report if it takes one."""

    def call(name, *words, **options):
        path = tmp_path / "report.json"
        path.unlink(missing_ok=True)
        tools = ("fp", "none", "hang", "race", "fence", "diverge", "port")
        asks = ["--json", path] if name in (*tools, "inspect", "litmus", "tune") else []
        takes_arch = "--device=cpu" in words and name not in ("litmus", "tune", "replay")
        arch = [f"--arch=sm_{CHOSEN}"] if CHOSEN and takes_arch else []
        done = run([command, name, *asks, *arch, *words], **options)
        report = json.loads(path.read_text()) if path.exists() else None
        # What is printed while the program runs depends on the machine's speed.
        text = re.sub(r"\[live\] .*\n", "", done.stderr)
        if report and name in tools and request.path.parent.name != "gpu":
            assert_saved_whole(command, path, words, text)
        return Run(done.returncode, done.stdout, text, report)

    return call


@pytest.fixture
def cpu_as_gpu(command, tmp_path, tmp_path_factory):
    """An environment whose NVIDIA driver is the CPU device, so that the GPU's paths run on it."""
    private, folder = command.parent.parent / "lib/warpsan", tmp_path / "driver"
    folder.mkdir()
    (folder / "libcuda.so.1").symlink_to(private / "libwarpsan-cpu.so")
    (folder / "libcudart.so.13").symlink_to(private / "libcudart.so.13")
    return {
        "LD_LIBRARY_PATH": str(folder),
        "XDG_CONFIG_HOME": str(tmp_path),
        "XDG_STATE_HOME": str(tmp_path_factory.getbasetemp()),
        "WARPSAN_STRICT": "1",
        "WARPSAN_ARCH": CHOSEN,
    }


@pytest.fixture
def places(warpsan, programs, tmp_path):
    """Runs a program under fp, and gives the places of its launches and copies in order."""

    def call(*words, options=(), **keywords):
        path = tmp_path / "places.json"
        run = warpsan("fp", *options, programs / "print-places", path, *words, **keywords)
        assert run.status == 0 and "less exact" not in run.text, run.text
        return json.loads(path.read_text())

    return call


@pytest.fixture(scope="session")
def line():
    """The file and number of the line that ends in a comment."""

    def find(path, comment):
        lines = enumerate(path.read_text().splitlines(), 1)
        [number] = [n for n, text in lines if text.endswith((f"# {comment}", f"// {comment}"))]
        return [str(path), number]

    return find


@pytest.fixture
def assert_callers(line):
    """Checks the places of gpu/programs/places.cu, which may have been built elsewhere."""

    def check(notes):
        source = ROOT / "tests/gpu/programs/places.cu"
        names = ["copy", "plain", "halve", "generic", "by_call", "captured", *["repeated"] * 5]
        functions = {"generic": "inlined", "by_call": "cudaHelper"}
        assert len(notes) == len(names)
        for note, name in zip(notes, names):
            [frame] = note["stack"]
            assert frame["function"].partition("(")[0] == functions.get(name, "main"), note
            file, number = frame["source"]
            assert (Path(file).name, number) == (source.name, line(source, name)[1]), note
            assert note["source"] == (frame["source"] if name == "copy" else None)

    return check
