"""The calls from a kernel to the helper that holds a finding, and the names of static kernels."""

import json
import re
from pathlib import Path

import pytest
from format_checks import Page, read_sarif

SOURCE = Path(__file__).parent / "programs/helpers.cu"
ROOT_CHAIN = ["root", "length", "measure"]
STORE_CHAIN = ["put", "put_column", "columns"]
LOCK_CHAIN = ["lock", "add_alone", "count"]
CHAINS = {
    "fp": ("fp", [], ROOT_CHAIN),
    "fault": ("fp", [], ["put", "put_column", "astray"]),
    "fence": ("fence", [], STORE_CHAIN),
    "port": ("port", ["--show-notes"], STORE_CHAIN),
    "hang": ("hang", ["--timeout=1"], LOCK_CHAIN),
    "watchdog": ("hang", ["--watchdog", "--timeout=1"], LOCK_CHAIN),
    "diverge": ("diverge", [], ["repeat", "settle", "uneven"]),
}


def own_frames(place):
    """Without those of CUDA's headers."""
    frames = [frame for frame in place["device_stack"] if Path(frame["file"]).name == SOURCE.name]
    return [(re.search(r"(\w+)[<(]", frame["function"])[1], frame["line"]) for frame in frames]


@pytest.fixture
def frames(line):
    return lambda names: [(name, line(SOURCE, name)[1]) for name in names]


@pytest.mark.parametrize("program", ["helpers", "helpers-linked"])
@pytest.mark.parametrize("name", CHAINS)
def test_every_tool_gives_the_chain(on_cpu, frames, tmp_path, name, program):
    tool, options, chain = CHAINS[name]
    forms = [f"--{form}={tmp_path}/r.{form}" for form in ("html", "sarif")]
    run = on_cpu(program, chain[-1], tool=tool, options=[*options, *forms])
    expected = frames(chain)
    finding = next(f for f in run.findings if f["line"] == expected[0][1])
    assert own_frames(finding) == expected, run.text
    assert [frame["inlined"] for frame in finding["device_stack"][-3:]] == [True, True, False]
    assert re.fullmatch(rf"{chain[-1]}\(\w+\*\)", finding["kernel"])
    assert finding["symbol"].startswith("__nv_static_") == (program == "helpers-linked")
    assert "__nv_static_" not in run.text

    messages = " ".join(r["message"]["text"] for r in read_sarif(tmp_path / "r.sarif")["results"])
    page = Page(tmp_path / "r.html").text
    for function, number in expected[1:]:
        for text in (run.text, messages):
            assert re.search(rf"inlined into {function} at \S*helpers.cu:{number}\b", text), text
        assert f"// {function}" in page.partition("On the device, innermost first")[2]


def test_related_places_have_their_own(on_cpu, frames, tmp_path):
    run = on_cpu("helpers", "columns", tool="fence", options=["--sarif", tmp_path / "r.sarif"])
    [earlier] = [place for place in run.problems[0]["related"] if place["role"] == "earlier"]
    assert own_frames(earlier) == frames(STORE_CHAIN)
    assert run.text.count("in put, inlined into put_column") == 1  # all are the same place
    hung = on_cpu("helpers", "count", tool="hang", options=["--timeout=1"])
    assert "in add_alone, inlined into count at " in hung.text
    stacks = read_sarif(tmp_path / "r.sarif")["results"][0]["stacks"]
    assert any("(earlier)" in stack["message"]["text"] for stack in stacks)


def test_the_screens_candidates_have_it(on_cpu, frames):
    [finding] = on_cpu("helpers", "measure", options=["--screen"]).problems
    assert frames(ROOT_CHAIN) in [own_frames(place) for place in finding["related"]]


def test_inspect_gives_it(warpsan, built, frames):
    [finding] = warpsan("inspect", built / "helpers").findings
    assert own_frames(finding) == frames(LOCK_CHAIN)


def test_a_function_that_was_not_inlined_has_its_own_name(on_cpu, frames):
    whole, linked = on_cpu("helpers", "call"), on_cpu("helpers-linked", "call")
    assert own_frames(whole.problems[0]) == frames(["root", "apart"])
    assert own_frames(linked.problems[0]) == frames(["root", "apart", "call"])
    assert "called from call at " in linked.text


def test_the_toolkits_functions_are_shown_on_request(on_cpu):
    brief, whole = (
        on_cpu("helpers", "count", tool="hang", options=["--timeout=1", *more]).text
        for more in ([], ["--backtrace"])
    )
    assert "in lock, inlined into add_alone" in brief and "inlined into lock" not in brief
    assert "inlined into lock" in whole


def test_a_static_kernel_goes_by_either_name(on_cpu, native, command, tmp_path):
    run = on_cpu("helpers-linked", "measure")
    symbol, rules, old = run.problems[0]["symbol"], tmp_path / "a.supp", tmp_path / "old.json"
    for name in ("measure", "measure(float*)", "_Z7measurePf", symbol):
        left_out = on_cpu(
            "helpers-linked", "measure", options=[f"--kernel-name-exclude=kne={name}"]
        )
        assert left_out.coverage["skipped_launches"] == 1, name

    run.findings[0]["kernel"] = run.findings[0].pop("symbol")  # as earlier releases wrote it
    old.write_text(json.dumps(run.report))
    assert "born in measure at " in native(command, "report", old).stdout
    for name in ("measure", symbol, "__nv_static_*7measurePf"):
        rules.write_text(f"version = 1\n[rule]\nkernel = {name}\n")
        now = on_cpu("helpers-linked", "measure", options=["--suppressions", rules])
        assert (now.problems, now.report["suppressed"]) == ([], 1), name
        assert (
            "1 finding suppressed" in native(command, "report", "--suppressions", rules, old).stdout
        )
