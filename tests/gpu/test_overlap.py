"""`fence` must not part launches that overlap natively, which would hide their races."""

import pytest

SCENARIOS = ["long_launches", "short_launches", "behind_a_copy", "replays", "dependent"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_launches_still_overlap_under_stress(warpsan, programs, scenario):
    run = warpsan("fence", "--runs=1", programs / "overlaps", scenario)
    plain, stressed = (int(line.split()[0]) for line in run.out.splitlines())
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
    assert stressed > plain / 2
    series = run.report["series"]
    assert series["stressed_launches"] > series["launches"] / 4
