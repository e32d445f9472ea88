"""`warpsan litmus` and `warpsan tune` on the GPU."""

import json

import litmus_checks


def test_no_forbidden_outcome_is_observed(warpsan):
    assert {test["runs"] for test in litmus_checks.check_forbidden(warpsan)} == {1000000}


def test_stress_makes_message_passing_weak(warpsan):
    [calm] = warpsan("litmus", "--no-stress", "MP").report["tests"]
    [stressed] = warpsan("litmus", "MP").report["tests"]
    assert stressed["observed"] > max(100, calm["observed"])


def test_tune_saves_a_pattern_that_beats_no_stress(warpsan, tmp_path):
    path = tmp_path / "profile.json"
    run = warpsan("tune", "--seconds=3", "--profile", path)
    assert run.status == 0, run.text
    tuned, none = run.report["stress"]["tuned"], run.report["stress"]["none"]
    assert tuned["weak"]["MP"] > none["weak"]["MP"]
    saved = json.loads(path.read_text())["devices"][run.report["device_name"]]["stress"]
    assert saved.items() <= tuned.items()
