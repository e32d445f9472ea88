"""What `race` must find in traces on either device. The inheriting class gives `device`."""

import re
from pathlib import Path

import pytest
from architectures import IN_FULL
from case_checks import ANSWER, ORDERING_CASES

PROGRAMS = Path(__file__).parent / "gpu/programs"
CASES = [name for name, case in ORDERING_CASES.items() if not case.hangs]
UNORDERED = {
    "branches": "stream-order",
    "fill": "stream-order",
    "upload": "stream-order",
    "download": "stream-order",
    "threads": "stream-order",
    "late_wait": "wait",
    "last_block": "synchronisation",
}
# Each mistake of hopper.cu: its scenario, what is missing, and a part of the advice.
MISTAKES = {
    "early_use": ("pipeline", "synchronisation", "mbarrier.init"),
    "wrong_parity": ("pipeline", "wait", "parity"),
    "unfenced_store": ("pipeline", "proxy-fence", "fence.proxy.async"),
    "reused_source": ("pipeline", "wait", "cp.async.bulk.wait_group"),
    "unfenced_factor": ("products", "proxy-fence", "fence.proxy.async"),
    "reused_factor": ("products", "wait", "wgmma.wait_group"),
    "relaxed_arrival": ("clusters", "scope", ".release.cluster"),
    "early_read": ("clusters", "wait", "mbarrier"),
    "no_event": ("launches", "stream-order", "event"),
    "no_grid_wait": ("launches", "wait", "griddepcontrol.wait"),
}
needs_hopper = pytest.mark.skipif(IN_FULL != "90", reason="only sm_90 has these instructions")


def marked(program, name, role):
    """The lines whose comment has `name` and, later, `role`."""
    lines = enumerate((PROGRAMS / program).read_text().splitlines(), 1)
    return {n for n, text in lines if re.search(rf"(//|#)( \w+)* {name}( \w+)* {role}\b", text)}


def lines_of(finding):
    return {place["line"] for place in [finding, *finding["related"]]}


def accesses(finding):
    return {place["line"] for place in finding["related"] if place["role"] in ("earlier", "later")}


def assert_silent(run):
    assert (run.status, run.findings) == (0, []), run.text
    assert run.coverage["checked"] > 0 and run.report["incomplete_reasons"] == [], run.text


def assert_mistake_found(run, mistake):
    _, missing, advice = MISTAKES[mistake]
    pair = marked("hopper.cu", mistake, "earlier") | marked("hopper.cu", mistake, "later")
    # The compiler gives some wgmma instructions the line of their descriptor.
    assert pair and any(pair <= lines_of(finding) for finding in run.findings), run.text
    for finding in run.findings:
        assert (finding["severity"], finding["missing"]) == ("error", missing), run.text
        assert lines_of(finding) & pair and advice in finding["advice"], run.text


class RaceChecks:
    @pytest.fixture
    def race(self, warpsan, programs, device):
        def call(name, *words, size=32):
            options = [*device, f"--trace-size={size}"]
            return warpsan("race", *options, programs / "cpu" / name, *words, timeout=120)

        return call

    @needs_hopper
    @pytest.mark.parametrize("name", CASES)
    def test_ordering_case(self, race, name):
        case = ORDERING_CASES[name]
        line = int(ANSWER.fullmatch(case.stated("expect"))["line"])
        [other] = re.findall(r"line (\d+)", case.stated("pairs"))
        run = race(name)
        [finding] = run.findings
        assert (finding["kind"], finding["severity"], finding["line"]) == ("race", "error", line)
        assert accesses(finding) == {line, int(other)}, run.text

    @needs_hopper
    @pytest.mark.parametrize("name", CASES)
    def test_fixed_ordering_case(self, race, name):
        run = race(f"{name}-fixed")
        assert_silent(run)
        assert run.out == ORDERING_CASES[name].stated("fixed") + "\n"

    @needs_hopper
    def test_hopper_is_silent_and_right(self, race):
        run = race("hopper", "all")
        assert_silent(run)
        assert set(re.findall(r"wrong=(\d+)", run.out)) == {"0"}

    @needs_hopper
    @pytest.mark.parametrize("mistake", MISTAKES)
    def test_mistake_on_hopper(self, race, device, mistake):
        if mistake == "wrong_parity" and "--device=gpu" in device:
            pytest.skip("a GPU ends the copy before the wait, which then never ends")
        assert_mistake_found(race("hopper", MISTAKES[mistake][0], mistake), mistake)

    @pytest.mark.parametrize("name", UNORDERED)
    def test_unordered(self, race, name):
        run = race("unordered", name, size=1)
        [finding] = run.findings
        assert (finding["severity"], finding["missing"]) == ("error", UNORDERED[name]), run.text
        assert accesses(finding) == marked("unordered.cu", name, "access"), run.text
        assert_silent(race("unordered", name, "fixed", size=1))

    @pytest.mark.parametrize("name", ["columns", "pool", "callback", "elected"])
    def test_ordered_after_all(self, race, name):
        assert_silent(race("unordered", name))

    @pytest.mark.parametrize(("name", "blocks"), [("relayed", 6), ("cut_short", 4)])
    def test_a_partial_trace_raises_no_alarm_and_says_its_share(self, race, name, blocks):
        run = race("unordered", name, size=1)
        assert_silent(run)
        [share] = run.report["traced"]
        assert share["whole_blocks"] < share["blocks"] == blocks
        assert f"of all {blocks} blocks, {share['whole_blocks']} (" in run.text
