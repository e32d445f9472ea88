"""The man page and the completions, against the tables of options and in real shells."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest
from conftest import ROOT


@pytest.fixture(scope="session")
def share(command):
    return command.parent.parent / "share"


@pytest.fixture(scope="session")
def offered(share):
    """Each command's options. Those that take a value end with =."""
    script = (share / "bash-completion/completions/warpsan").read_text()
    found = re.findall(r"(\w+)\) operands=\w+ options='(.*)'", script)
    return {name: options.split() for name, options in found}


def tabled():
    files = [*(ROOT / "src/cli").rglob("*.c"), *ROOT.glob("src/tools/*/tool.c")]
    sources = "".join(path.read_text() for path in files)
    rows = re.findall(r'\{"(--[a-z][a-z0-9-]*)",\s+(NULL|")', sources)
    return {"--help"} | {name + "=" * (value != "NULL") for name, value in rows}


def test_every_option_is_offered_and_has_its_entry(offered, share):
    assert {option for options in offered.values() for option in options} == tabled()
    page = (share / "man/man1/warpsan.1").read_text().replace("\\-", "-")
    entries = set(re.findall(r"^\\fB(--[a-z0-9-]+)", page, re.MULTILINE))
    assert entries | {"--help"} == {option.rstrip("=") for option in tabled()}
    assert all(f".B {name}\n" in page for name in offered) and not re.search("@[A-Z]+@", page)


def test_a_command_is_offered_just_the_options_that_it_takes(native, command, offered):
    for name, options in offered.items():
        for option in tabled() - {"--help"}:
            # The last word ends the call before anything runs.
            said = native(command, name, option + "1" * option.endswith("="), "--absent").stderr
            refused = f"has no option {option}" in said or "is an option of" in said
            is_a_start = any(other != option and other.startswith(option) for other in options)
            assert refused == (option not in options) or is_a_start, (name, option, said)


def test_each_offered_value_is_taken(native, command, offered, share):
    script = (share / "bash-completion/completions/warpsan").read_text()
    choices = re.findall(r"(--\S+)\) source=\(-W '(.*)'\)", script)
    assert len(choices) >= 7
    for option, values in choices:
        name = next(name for name in offered if f"{option}=" in offered[name])
        for value in values.split():
            assert "no option --absent" in native(command, name, option, value, "--absent").stderr


# What is typed before a tab, and the words that the line then has.
LINES = {
    "div": ["diverge"],
    "fp --hist": ["fp", "--histogram"],
    "inspect --hist": ["inspect", "--hist"],
    "hang --scheduler fa": ["hang", "--scheduler", "fair"],
    "fp --device=c": ["fp", "--device=cpu"],
    "fp --suppressions kno": ["fp", "--suppressions", "known faults"],
    "fp --kernel-name kns=a --flow --hist": [
        "fp",
        "--kernel-name",
        "kns=a",
        "--flow",
        "--histogram",
    ],
    "fp --sample 2 sha256s": ["fp", "--sample", "2", "sha256sum"],
    "fp cat kno": ["fp", "cat", "known faults"],
    "fp unknown --hist": ["fp", "unknown", "--hist"],
    "inspect --sass kno": ["inspect", "--sass", "known faults"],
}
SHELLS = {
    "bash": (["--norc"], "source {}/bash-completion/completions/warpsan"),
    "zsh": (["-f"], "fpath+=({}/zsh/site-functions); autoload compinit; compinit -u -D"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes(share, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "known faults").touch()
    flags, load = SHELLS[shell]
    keys = load.format(shlex.quote(str(share))) + "\n"
    keys += "warpsan() { printf '%s|' \"$@\" >>lines; echo >>lines; }\n"
    keys += "".join(f"warpsan {line}\t\n" for line in LINES) + "exit\n"
    ours, theirs = pty.openpty()
    env = {"PATH": "/usr/bin:/bin", "TERM": "xterm", "HOME": str(tmp_path)}
    words = ["setsid", "--ctty", shell, *flags, "-i"]
    with subprocess.Popen(
        words, stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path, env=env
    ) as run:
        os.write(ours, keys.encode())
        for _ in range(20_000):
            if run.poll() is not None:
                break
            if select.select([ours], [], [], 0.01)[0]:
                os.read(ours, 4096)
        run.kill()
    os.close(ours)
    os.close(theirs)
    lines = (tmp_path / "lines").read_text().splitlines()
    assert dict(zip(LINES, (line.split("|")[:-1] for line in lines))) == LINES
