"""The manual's links resolve, and its reference keeps up with the command."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent.parent
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The names that GitHub gives to the headings."""
    names = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        names.append(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in names for n in range(names.count(name))}


def links(page):
    """Each relative link, as the file that it names and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(MANUAL) - {path for path, _ in links(index)} == {index}


def test_the_options_page_has_what_help_has_and_no_more(native, command):
    usage, page = native(command, "--help").stdout, (ROOT / "docs/options.md").read_text()
    commands = re.findall(r"^(?:usage:)? +warpsan (\w+)", usage, re.MULTILINE)
    assert "fp" in commands
    assert [name for name in commands if f"| `warpsan {name} " not in page] == []
    options = set(re.findall(r"--[a-z][a-z-]*", usage)) - {"--help", "--version"}
    rows = re.findall(r"^\| (`--.*?) \|", page, re.MULTILINE)
    assert set(re.findall(r"--[a-z][a-z-]*", " ".join(rows))) == options
