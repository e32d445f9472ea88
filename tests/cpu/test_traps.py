"""The spin loops that `inspect` warns of."""

import pytest
from architectures import IN_FULL, SAMPLED
from watchdog_checks import SOURCE


def places(finding):
    return [(place["role"], place["line"]) for place in (finding, *finding["related"])]


@pytest.mark.parametrize(
    ("name", "lines"), [("hang_lock_in_warp", (12, 16, 19)), ("hang_role_barrier", (24, 19, 21))]
)
@pytest.mark.parametrize("sm", [IN_FULL, *SAMPLED])
def test_a_case_is_found_without_running_it(warpsan, built, name, lines, sm):
    run = warpsan("inspect", f"--arch=sm_{sm}", built / name)
    [finding] = run.findings
    assert (run.status, finding["kind"], finding["severity"]) == (0, "hang", "warning")
    assert places(finding) == list(zip(("spins", "waits", "releases"), lines))
    assert "warning: spin loop that may hang" in run.out
    assert warpsan("inspect", f"--arch=sm_{sm}", built / f"{name}-fixed").findings == []


def test_locks_that_can_be_released_are_left_alone(warpsan, built, line):
    [finding] = warpsan("inspect", built / "stalls").findings
    spins, meets = (line(SOURCE, f"in_turn {what}")[1] for what in ("spins", "meets"))
    assert places(finding) == [("spins", spins), ("waits", meets), ("releases", meets + 1)]
