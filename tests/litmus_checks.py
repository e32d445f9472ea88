"""Checks of `warpsan litmus` against the public tests in ../shared/litmus, for either device."""

import csv
from pathlib import Path

import pytest

SUITE = Path(__file__).parent.parent.parent / "shared/litmus"
NEVER_END = {"PC-bar-sync-sync-3.litmus", "PC-bar-sync-sync-4.litmus"}


def verdicts():
    if not SUITE.is_dir():
        pytest.skip("the public litmus tests were skipped: there is no ../shared/litmus")
    with (SUITE / "expected.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def check_forbidden(warpsan, *options):
    """The 60 forbidden tests that need no proxy, quorum or second GPU."""
    files = [
        SUITE / row["file"]
        for row in verdicts()
        if row["outcome75"].endswith("forbidden")
        and not {"proxy", "quorum", "multigpu"} & set(row["features"].split(","))
    ]
    run = warpsan("litmus", *options, *files)
    assert run.status == 0, run.text
    tests = run.report["tests"]
    skipped = {Path(test["file"]).name: test["skipped"] for test in tests if test["skipped"]}
    assert len(tests) == 60 and set(skipped) == NEVER_END
    assert all("opposite orders" in reason for reason in skipped.values())
    assert [test["file"] for test in tests if test["observed"]] == []
    return [test for test in tests if not test["skipped"]]
