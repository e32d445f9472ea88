"""--suppressions and --gen-suppressions, on a mock driver."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent.parent / "docs/suppressions.md"


@pytest.fixture
def check(warpsan, programs):
    """Runs two kernels with a birth in each."""
    program = [programs / "mock-program", programs / "fixtures/samples.cubin", "first", "inlined"]
    env = {"LD_LIBRARY_PATH": str(programs / "mock")}
    return lambda *options: warpsan("fp", "--error-exitcode=9", *options, *program, env=env)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="rules.supp"):
        (tmp_path / name).write_text(text)
        return f"--suppressions={tmp_path / name}"

    return save


def generated(text):
    return re.search("^# warpsan supp.*^# end of supp.*?$", text, re.MULTILINE | re.DOTALL)[0]


def test_generated_rules_silence_the_next_run(check, saved, tmp_path):
    first = check("--gen-suppressions", "--print-limit=1", "--log-file", tmp_path / "log")
    assert (first.status, len(first.findings)) == (9, 2)
    assert first.text.splitlines()[-1].startswith("ERROR SUMMARY")
    assert generated((tmp_path / "log").read_text()) == generated(first.text)

    second = check("--gen-suppressions", saved(generated(first.text)))
    assert (second.status, second.out, second.findings) == (0, first.out, [])
    assert "matched nothing" not in second.text and "version = 1" not in second.text


def test_only_what_matches_is_suppressed(check, saved):
    one = saved("version = 1\n[one]\nkernel = first\n", "one.supp")
    run = check(one)
    assert (run.status, [f["kernel"] for f in run.findings]) == (9, ["inlined"])
    assert check(one, saved("version = 1\n[two]\nkernel = inl*\n", "two.supp")).status == 0


def test_unused_rules_get_a_remark(check, saved):
    example = DOCS.read_text().split("```ini\n")[1].split("```")[0]
    run = check(saved(example))
    assert len(run.findings) == 2
    assert len([r for r in run.report["remarks"] if "matched nothing" in r]) == 2
    assert re.search(r"\[padding in the row means] at .*rules.supp:4 matched nothing", run.text)


def test_a_bad_file_stops_the_run_before_it_starts(check, saved):
    run = check(saved("version = 1\n\n[typo]\nkind = overflow\n"))
    assert (run.status, run.out, run.report) == (2, "", None)
    assert (
        "rules.supp:4: kind is nan, inf, div0, subnormal, underflow, saturation, headroom, "
        "race, hang, divergence, transfer, "
        "stride, launch or fault, "
        "not 'overflow'" in run.text
    )


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("", "Is a directory")])
def test_an_unreadable_file_is_named(check, tmp_path, name, cause):
    run = check("--suppressions", tmp_path / name)
    assert (run.status, run.out) == (2, "")
    assert f"cannot read {tmp_path / name}: {cause}" in run.text
