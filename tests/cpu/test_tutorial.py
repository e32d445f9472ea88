"""The parts of docs/tutorial.md that need no GPU."""

import re
import shutil

import pytest
from tutorial import ANYWHERE, ON_A_GPU, ROOT, SECTIONS, Reader, blocks, first_missing, steps


@pytest.fixture
def reader(command, built, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not on the PATH")
    return Reader(command, tmp_path)


def test_every_section_with_commands_is_run():
    assert {section for section in SECTIONS if steps(section)} == {*ANYWHERE, *ON_A_GPU}


def test_shown_lines_must_come_whole_and_in_order():
    assert first_missing(["a ... c", "...", "e"], "a b c\nd\ne\n") is None
    assert first_missing(["e", "a ... c"], "a b c\nd\ne\n") == "a ... c"
    assert first_missing(["0 errors"], "0 errors; INCOMPLETE\n") == "0 errors"


@pytest.mark.parametrize("section", ANYWHERE)
def test_the_page_shows_what_happens(reader, section):
    reader.follow(section)


def test_the_check_for_ci_fails_and_leaves_its_page(reader):
    """The CUDA example stands in for the training script."""
    [workflow] = blocks("Put the check in CI", "yaml")
    check, page = (re.search(f"{key}: (.*)", workflow)[1] for key in ("run", "path"))
    assert reader.run(steps("Without a GPU")[0].command).returncode == 0
    done = reader.run(check.replace("python train.py", "--device cpu ./variance"))
    assert done.returncode == 1, done.stdout
    assert "sqrt(-1.375)" in (reader.folder / page).read_text()


def test_the_page_quotes_and_edits_the_script_as_it_is(reader):
    script = (ROOT / "examples/train.py").read_text()
    quoted = re.findall(r"^ +(\d+) \| (.*)", SECTIONS["Find the NaN"], re.MULTILINE)
    assert quoted and all(script.splitlines()[int(n) - 1] == text for n, text in quoted)
    assert first_missing(blocks("Fix it", "python")[0].splitlines(), script) is None
    assert reader.run(steps("Fix it")[0].command).returncode == 0
    fixed = script.replace("teacher.log()", "scores.log_softmax(1)")
    assert (reader.folder / "train.py").read_text() == fixed != script
