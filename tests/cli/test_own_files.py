"""An output never replaces an input, another output, or a file of another kind."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
FORMS = ["--json", "--html", "--sarif", "--log-file"]


@pytest.fixture
def here(tmp_path, monkeypatch, programs):
    monkeypatch.chdir(tmp_path)
    Path("app").write_text("#!/bin/sh\ntouch ran\n")
    Path("app").chmod(0o755)
    Path("sub").mkdir()
    for name in ("data", "data.rank3", "test"):
        Path(name).write_text("1 2 3\n")
    Path("link").symlink_to("data")
    Path("dangling").symlink_to("sub/new")
    Path("folder").symlink_to("sub")
    os.link("data", "hard")
    for name in ("r.json", "r2.json"):
        shutil.copy(FIXTURES / "version1.json", name)
    shutil.copy(FIXTURES / "version1.supp", "rules")
    shutil.copy(FIXTURES / "version1.profile", "profile")
    shutil.copy(programs / "fixtures/samples.cubin", "code")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refused(command, native, here):
    def call(*words, **options):
        before = contents(here)
        run = native(command, *words, **options)
        assert (run.returncode, run.stdout, contents(here)) == (2, "", before), run.stderr
        assert "would replace" in run.stderr
        return run.stderr

    return call


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tool", ["fp", "none", "hang", "race", "fence", "diverge", "port"])
def test_the_program_is_kept(refused, tool, form):
    assert f"{form} would replace ./app, which is the program" in refused(
        tool, form, "./app", "./app"
    )


def test_a_program_on_the_path_is_kept(refused, here):
    env = {"PATH": f"/no/such:{here}"}
    assert "is the program" in refused("fp", "--json=sub/../app", "app", env=env)


@pytest.mark.parametrize(
    "output", ["data", "./data", "sub/../data", "link", "hard", "/proc/self/cwd/data", "%q{NAME}"]
)
def test_every_spelling_of_a_path(refused, output):
    assert "an argument" in refused("fp", "--json", output, "./app", "data", env={"NAME": "link"})


@pytest.mark.parametrize(
    "words",
    [
        ["./app", "link"],
        ["./app", "--input=data"],
        ["./app", "files=test,data"],
        ["./app", "-idata"],
        ["./app", "@data"],
        ["sh", "-c", "./app <'da'ta; true"],
        ["env", "A=1", "bash", "-ec", "./app --input=data"],
    ],
)
def test_every_way_to_name_an_argument(refused, words):
    assert "an argument" in refused("fp", "--json=data", *words)


def test_the_program_s_stdin_is_kept(command, here):
    with open("data") as data:
        run = subprocess.run([command, "fp", "--json=link", "./app"], stdin=data, check=False)
    assert (run.returncode, Path("data").read_text()) == (2, "1 2 3\n")


@pytest.mark.parametrize(
    ("words", "role"),
    [
        ("fp --json sub/new ./app --output folder/new", "an argument"),
        ("fp --json data ./app data.rank3", "with a rank's report"),
        ("fp --log-file rules --suppressions ./rules ./app", "a file of suppressions"),
        ("diverge --json profile --profile profile ./app", "the profile"),
        ("fence --json profile --profile profile ./app", "the profile"),
        ("fence --json test --check ./test ./app", "an argument"),
        ("report --json r.json r2.json ./r.json", "an input"),
        ("report --html rules --suppressions rules r.json", "a file of suppressions"),
        ("inspect --sarif code code", "an input"),
        ("litmus --device cpu --json test test", "a litmus test"),
        ("litmus --device cpu --html profile --profile profile MP", "the profile"),
        ("tune --device cpu --json new --profile ./new", "the profile"),
        ("fp --json new --html ./new ./app", "the file of --json"),
        ("fp --json dangling --sarif folder/new ./app", "the file of --json"),
        ("fp --json r.json --html r.rank0.json ./app", "beside the file of --json"),
        ("report --html data --sarif hard r.json", "the file of --html"),
        ("litmus --device cpu --json new --html new MP", "the file of --json"),
        ("report --html r.json r2.json", "holds JSON"),
        ("report --sarif r.json r2.json", "holds JSON"),
        ("report --log-file r.json r2.json", "holds JSON"),
        ("report --json rules r.json", "holds suppressions"),
        ("fp --json profile ./app", "holds a profile"),
        ("fp --json app true", "holds a program"),
        ("fp --html code ./app", "holds a program"),
    ],
)
def test_a_file_in_use_is_kept(refused, words, role):
    assert role in refused(*words.split())


@pytest.mark.parametrize(
    ("name", "data"),
    [("train.py", b"import torch\n"), ("a.litmus", b"PTX a\n"), ("weights", b"PK\3\4\0\0")],
)
def test_sources_and_data_are_kept(refused, name, data):
    Path(name).write_bytes(data)
    assert "which holds" in refused("fp", "--json", name, "./app")


@pytest.mark.parametrize("first", FORMS)
def test_a_report_replaces_only_its_own_form(command, native, refused, first):
    for _ in range(2):
        run = native(command, "report", "--gen-suppressions", first, "out", "r.json")
        assert run.returncode == 0, run.stderr
    for other in set(FORMS) - {first}:
        assert "which holds" in refused("report", other, "out", "r.json")


def test_a_merge_without_a_name_keeps_the_first_rank_s_report(command, native, refused):
    for rank in "01":
        native(command, "fp", "--json=job.json", "true", env={"PMI_RANK": rank, "PMI_SIZE": "2"})
    ranks = ["job.rank0.json", "job.rank1.json"]
    assert "a rank's own report" in refused("report", "--json", *ranks)
    for _ in range(2):
        assert native(command, "report", "--json=job.json", *ranks).returncode == 0


def test_streams_may_be_shared(command, here):
    words = [
        "--json=/dev/stdout",
        "--log-file=/dev/stdout",
        "--html=/dev/null",
        "--sarif=/dev/null",
    ]
    with open("out", "w") as out:
        subprocess.run([command, "fp", *words, "./app", "/dev/null"], stdout=out, check=True)
    text = Path("out").read_text()
    report, end = json.JSONDecoder().raw_decode(text)
    assert report["tool"] == "fp" and "ERROR SUMMARY" in text[end:]
