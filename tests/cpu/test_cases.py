"""The programs of tests/cases, which state their answers in their first lines."""

import re
from pathlib import Path

import pytest

CASES = {path.stem: path for path in sorted(Path(__file__).parent.parent.glob("cases/*/*.cu"))}


def stated(name, key):
    return re.search(rf"^// {key}: (.*)$", CASES[name].read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize("tool", ["none", "fp"])
@pytest.mark.parametrize("name", CASES)
def test_stated_output(on_cpu, name, tool):
    hangs = stated(name, "expect").startswith("hang")
    run = on_cpu(name, *["1"] * hangs, tool=tool)
    assert (run.status, run.out) == (3 * hangs, stated(name, "output") + "\n"), run.text


@pytest.mark.parametrize(("name", "count"), [("fast_pow_relu", 16), ("softmax_masked_row", 32)])
def test_case_with_a_birth(checked_on_cpu, name, count):
    kind, format_, line = re.match(r"(\w+) (\w+) at line (\d+)", stated(name, "expect")).groups()
    [finding] = checked_on_cpu(name).findings
    assert (finding["kind"], finding["format"], finding["line"]) == (kind, format_, int(line))
    assert finding["count"] == count


@pytest.mark.parametrize("name", [name for name in CASES if stated(name, "expect") == "clean"])
def test_clean_case(checked_on_cpu, name):
    assert checked_on_cpu(name).problems == []
