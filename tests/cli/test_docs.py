"""The manual's links, its list of options, and as much of the tutorial as needs no GPU."""

import importlib.util
import re
import shlex
import sys
from pathlib import Path

import pytest
from tutorial_checks import EXAMPLE, PAGE, ROOT, blocks, faulty_line, steps

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them: a repeated heading gets a number."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        names = [name, *(f"{name}-{n + 1}" for n in range(len(found)))]
        found.add(next(each for each in names if each not in found))
    return found


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield (page.parent / path if path else page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert set(broken) <= {f"{ROOT.resolve()}/CONTRIBUTING.md#"}


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.resolve(), *(path for path, _ in links(index))}
    assert [page for page in MANUAL if page.resolve() not in listed] == []


def test_the_reference_has_the_options_of_the_help(command, native):
    documented = set(re.findall(OPTION, (ROOT / "docs/options.md").read_text()))
    offered = set(re.findall(OPTION, native(command, "--help").stdout))
    assert documented - {"--option", "--output", "--help"} == offered - {"--help"}


def test_the_tutorial_quotes_its_example():
    source = EXAMPLE.read_text().splitlines()
    quoted = re.findall(r"^ +(\d+) \| (.*)", PAGE, re.MULTILINE)
    assert quoted and all(source[int(number) - 1] == text for number, text in quoted)
    named = re.findall(r"(?:train\.py:|line )(\d+)", PAGE)
    assert set(named) == {number for number, _ in quoted}
    assert set(re.findall(r"^error: .* at train\.py:(\d+)", PAGE, re.MULTILINE)) == {
        str(faulty_line())
    }


def test_the_tutorials_workflow_runs_its_last_command():
    [workflow] = blocks("yaml")
    assert [shlex.split(line) for line in re.findall("- run: (.*)", workflow)] == [
        steps()[-1].words
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLE.parent)
    monkeypatch.chdir(tmp_path)


def test_the_tutorials_edit_is_its_diff(checkout, native):
    for step in steps():
        if step.words[0] not in ("warpsan", "python"):
            assert native(*step.words).returncode == 0
    before, after = (path.read_text().splitlines() for path in (EXAMPLE, Path("train.py")))
    changed = [f"-{old}\n+{new}\n" for old, new in zip(before, after, strict=True) if old != new]
    assert changed == blocks("diff")


def test_the_tutorials_commands_give_their_statuses(checkout, command, native, programs):
    """On the CPU device, a CUDA program and its fixed form stand in for the script."""
    program = programs / "cpu/half_group_sum"
    for step in steps():
        if step.words[0] == "sed":
            program = programs / "cpu/half_group_sum-fixed"
        if step.words[0] != "warpsan":
            continue
        name, *words = step.words[1:]
        if "python" in words:
            words[words.index("python") :] = [program]
        done = native(command, name, *([] if name == "report" else ["--device=cpu"]), *words)
        assert done.returncode == step.status, (step, done.stderr)
        for line in step.shown:
            if line.startswith(("ERROR SUMMARY", "selftest")):
                pattern = re.escape(line).replace(re.escape("..."), ".*")
                assert re.search(f"^{pattern}$", done.stdout + done.stderr, re.MULTILINE), step


@pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="torch is not installed")
def test_the_tutorials_edit_cures_the_nan(checkout, native):
    bad_steps = []
    for step in steps():
        if "python" in step.words:
            done = native(sys.executable, step.words[-1], env={"CUDA_VISIBLE_DEVICES": ""})
            assert done.returncode == 0, done.stderr
            bad_steps.append(re.findall(r"step (\d+) loss nan", done.stdout))
        elif step.words[0] != "warpsan":
            native(*step.words)
    assert bad_steps == [["11"], ["11"], []]
