"""A report that cannot speak for all that ran says so in every form, and in the exit status."""

import json

import pytest
from format_checks import Page


@pytest.fixture
def env(programs):
    return {"LD_LIBRARY_PATH": str(programs / "mock")}


@pytest.fixture
def program(programs):
    return [programs / "mock-program", programs / "fixtures/samples.cubin"]


@pytest.fixture
def half_checked(program):
    """A clean kernel that is checked, and one with an Inf that is not."""
    return ["sh", "-c", '"$@" divide_integers; MOCK_REFUSE=1 "$@" first', "sh", *program]


def test_one_unchecked_kernel_shows_in_every_form(warpsan, half_checked, env, tmp_path):
    page, log = tmp_path / "r.html", tmp_path / "r.sarif"
    run = warpsan(
        "fp", "--error-exitcode=9", "--html", page, "--sarif", log, *half_checked, env=env
    )
    assert (run.status, run.findings, run.coverage["checked"]) == (9, [], 1)
    assert (run.report["incomplete"], run.report["incomplete_reasons"]) == (
        True,
        ["unchecked-kernels"],
    )
    assert run.text.endswith("0 errors, 0 warnings; INCOMPLETE: kernels ran unchecked\n")
    sentence = "The report is incomplete: kernels ran unchecked."
    assert sentence in Page(page).text and Page(page).verdict[0] == "warning"
    [invocation] = json.loads(log.read_text())["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]
    assert sentence in [n["message"]["text"] for n in invocation["toolExecutionNotifications"]]


def test_without_the_option_the_status_stays_the_program_s(warpsan, half_checked, env):
    assert warpsan("fp", *half_checked, env=env).status == 0


def test_the_user_s_filter_leaves_a_report_complete(warpsan, program, env):
    options = ["--error-exitcode=9", "--kernel-name=divide_integers"]
    run = warpsan("fp", *options, *program, "divide_integers", "first", env=env)
    assert (run.status, run.report["incomplete"], run.report["incomplete_reasons"]) == (
        0,
        False,
        [],
    )
    assert run.text.endswith("ERROR SUMMARY: 0 errors, 0 warnings\n")


def test_a_killed_program_s_report_is_incomplete(warpsan, program, env):
    run = warpsan("fp", "--error-exitcode=9", *program, "divide_integers", "kill", env=env)
    assert (run.status, run.report["incomplete_reasons"]) == (9, ["cut-off"])


@pytest.mark.parametrize(
    ("fields", "reasons"),
    [
        ({}, []),
        ({"incomplete": True, "incomplete_reasons": ["log-full"]}, ["log-full"]),
        ({"incomplete": True, "incomplete_reasons": ["from-a-later-version"]}, ["other"]),
        ({"incomplete": True, "incomplete_reasons": None}, ["other"]),
    ],
)
def test_a_merge_keeps_the_reasons(warpsan, program, env, tmp_path, fields, reasons):
    clean = warpsan("fp", *program, "divide_integers", env=env).report
    paths = [tmp_path / f"{name}.json" for name in ("merged", "clean", "other")]
    paths[1].write_text(json.dumps(clean))
    paths[2].write_text(json.dumps(clean | fields))
    run = warpsan("report", "--error-exitcode=9", "--json", *paths)
    assert json.loads(paths[0].read_text())["incomplete_reasons"] == reasons
    assert (run.status, "INCOMPLETE" in run.out) == ((9, True) if reasons else (0, False))
