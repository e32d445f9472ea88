"""Inductor's caches work as without warpsan, and a graph from one has this script's lines."""

import importlib.util
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "programs/cached.py"

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")


@pytest.fixture
def env(tmp_path):
    return {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


@pytest.fixture
def run_and_locate(places, env, tmp_path):
    """Gives what a script printed, and the notes of its launches."""

    def call(script, *words):
        out = tmp_path / "out"
        notes = places("sh", "-c", '"$@" >"$0"', out, sys.executable, script, *words, env=env)
        return out.read_text(), [note for note in notes if note["kernel"]]

    return call


def lines_of(notes, operation, key="source"):
    return {tuple(note[key] or ()) for note in notes if f"_{operation}_" in note["kernel"]}


@pytest.mark.parametrize(
    ("edit", "hit"),
    [(("import sys", "\nimport sys"), "autograd_cache_hit"), (("wide", "w"), "fxgraph_cache_hit")],
    ids=["moved", "renamed"],
)
def test_a_cache_filled_without_warpsan(native, run_and_locate, env, line, tmp_path, edit, hit):
    assert "fxgraph_cache_miss" in native(sys.executable, SCRIPT, "train", env=env).stdout
    edited = tmp_path / "edited.py"
    edited.write_text(SCRIPT.read_text().replace(*edit))
    out, notes = run_and_locate(edited, "train")
    assert hit in out and "fxgraph_cache_miss" not in out
    log = {tuple(line(edited, "log"))}
    assert (lines_of(notes, "log"), lines_of(notes, "div", "forward")) == (log, log)
    assert line(edited, "linear") in [note["source"] for note in notes]


def test_a_saved_artifact_loads(run_and_locate, env, line, tmp_path):
    artifact = tmp_path / "artifact"
    saved, _ = run_and_locate(SCRIPT, "save", artifact)
    env["TORCHINDUCTOR_CACHE_DIR"] += "-empty"
    loaded, notes = run_and_locate(SCRIPT, "load", artifact)
    assert loaded.split()[0] == saved.split()[0]
    assert lines_of(notes, "log") == {tuple(line(SCRIPT, "log"))}
