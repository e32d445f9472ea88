"""A saved report gives, in every form, exactly what its run gave."""

import re

import pytest

FORMS = ("log-file", "html", "sarif")


@pytest.mark.parametrize("shaping", [[], ["--show-notes", "--gen-suppressions", "--backtrace"]])
@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("fp", "--flow --histogram {}/softmax_masked_row"),
        ("fp", "--screen {}/softmax_masked_row"),
        ("fence", "{}/fence_missing_release"),
        ("race", "--traces --trace-size=1 {}/unordered last_block"),
        ("hang", "{}/hang_lock_in_warp"),
        ("diverge", "{}/branches sides"),
        ("port", "{}/ports pageable"),
        ("none", "{}/softmax_masked_row"),
    ],
)
def test_every_form_is_the_same(command, native, built, tmp_path, tool, words, shaping):
    def files(stem):
        return [f"--{form}={tmp_path / stem}.{form}" for form in FORMS]

    saved, program = tmp_path / "saved.json", [word.format(built) for word in words.split()]
    live = native(
        command, tool, "--device=cpu", "--json", saved, *files("live"), *shaping, *program
    )
    again = native(command, "report", *files("again"), *shaping, saved)
    assert again.returncode == 0, again.stderr
    assert re.sub(r"\[live\] .*\n", "", live.stderr) == again.stdout
    assert tool == "none" or re.search("^(error|warning): ", again.stdout, re.MULTILINE)
    for form in FORMS:
        assert (tmp_path / f"live.{form}").read_text() == (tmp_path / f"again.{form}").read_text()
