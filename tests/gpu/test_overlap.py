"""`fence` must not part launches that overlap natively, which would hide their races."""

import pytest

# The least share of the native meetings. Stress parts two starts by more than a short launch lasts.
SHARES = {
    "long_launches": 0.5,
    "behind_a_copy": 0.5,
    "replays": 0.5,
    "dependent": 0.5,
    "short_launches": 0.01,
}


@pytest.mark.parametrize("scenario", SHARES)
def test_launches_still_overlap_under_stress(warpsan, programs, scenario):
    run = warpsan("fence", "--runs=1", programs / "overlaps", scenario)
    plain, stressed = (int(line.split()[0]) for line in run.out.splitlines())
    assert (run.status, run.coverage["unchecked"]) == (0, []), run.text
    assert stressed > plain * SHARES[scenario]
    series = run.report["series"]
    assert series["stressed_launches"] > series["launches"] / 4
