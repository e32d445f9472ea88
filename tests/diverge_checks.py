"""What `warpsan diverge` must say of gpu/programs/branches.cu, on either device."""

import json
from pathlib import Path

import pytest
from architectures import IN_FULL

SOURCE = Path(__file__).parent / "gpu/programs/branches.cu"
SPLIT = 13  # cycles, without a profile


def counts(entry):
    return entry["executions"], entry["divergent"], entry["lanes"]


class DivergeChecks:
    """Needs a fixture `under(tool, scenario, *options)`, and `crowd`: how many warps share a
    scheduler when 40 blocks of four run."""

    @pytest.fixture(autouse=True)
    def without_a_profile(self, monkeypatch, tmp_path):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    @pytest.fixture
    def counted(self, under):
        def call(scenario, *options):
            run = under("diverge", scenario, *options)
            assert (run.status, run.out) == (0, under("none", scenario).out), run.text
            assert run.coverage["unchecked"] == [] and run.coverage["checked"] > 0
            return run

        return call

    @pytest.mark.parametrize(
        ("scenario", "options", "executions", "divergent"),
        [
            ("sides", [], 160, 80),
            ("repeated", [], 6 * 160, 6 * 80),
            ("repeated", ["--sample=3"], 2 * 160, 2 * 80),
            ("reset", [], 3 * 160, 3 * 80),
            ("replayed", [], 5, 5),
        ],
    )
    def test_counts_add_up(self, counted, line, scenario, options, executions, divergent):
        [finding] = counted(scenario, *options).findings
        assert (finding["kind"], finding["severity"]) == ("divergence", "warning")
        assert finding["line"] == line(SOURCE, "sides")[1]
        assert counts(finding) == (executions, divergent, 32 * executions)
        crowd = 1 if scenario == "replayed" else self.crowd
        assert finding["count_exact"] and finding["overhead"] == SPLIT * divergent / crowd
        assert finding["cost"] == finding["overhead"] + finding["serialised"]

    @pytest.mark.parametrize(
        ("scenario", "unhidden_splits"),
        [("short_of_shared_memory", 4000 / 5), ("full_then_alone", 9600 / 16 + 4)],
    )
    def test_other_warps_hide_a_split(self, counted, scenario, unhidden_splits):
        [finding] = counted(scenario).findings
        assert finding["overhead"] == SPLIT * unhidden_splits

    def test_the_sides_of_a_branch_are_serialised(self, counted):
        [finding] = counted("sides").findings
        assert finding["serialised"] == pytest.approx(80 * (200 * 24 + 100 * 8) / 32, rel=0.05)

    def test_a_branch_that_splits_no_warp_is_only_listed(self, counted):
        run = counted("uniform")
        assert run.findings == []
        assert [counts(branch) for branch in run.report["branches"]] == [(2, 0, 48)]

    def test_loops_exits_calls_and_tables(self, counted, line):
        run = counted("shapes")
        # Counts, paths that were added, and instructions that ran with an idle lane.
        expected = {
            "trips": ((11, 8, 108), 8, 104 * (11 * 32 - 108)),
            "outer": ((1, 1, 32), 1, 104 * 9 * 16),
            "inner": ((9, 1, 48), 1, 104 * 8 * 12),
            "calls": ((1, 1, 32), 1, 204 * 24),
            "table": ((2, 1, 64), 7, None),
            "bound": ((1024, 1, 32 * 1024), 0, 57 * 5),
        }
        found = {finding["line"]: finding for finding in run.findings}
        assert len(run.findings) == len(expected)
        for name, (numbers, paths, idle) in expected.items():
            finding = found[line(SOURCE, name)[1]]
            assert (counts(finding), finding["overhead"]) == (numbers, SPLIT * paths), name
            assert finding["severity"] == ("note" if name == "bound" else "warning")
            assert not idle or finding["serialised"] == pytest.approx(idle / 32, rel=0.05), name
        costs = [finding["cost"] for finding in run.findings]
        assert costs == sorted(costs, reverse=True)

    @pytest.mark.skipif(int(IN_FULL) != 90, reason="it needs a bulk copy")
    def test_an_elected_producer_is_a_note(self, counted, line):
        found = {finding["line"]: finding for finding in counted("elected").findings}
        producer, loner = (found[line(SOURCE, name)[1]] for name in ("producer", "loner"))
        assert (producer["severity"], loner["severity"]) == ("note", "warning")
        assert "elects one thread" in producer["note"] and producer["share"] > 0.01

    def test_the_source_is_annotated(self, counted, line):
        run, number = counted("sides"), line(SOURCE, "sides")[1]
        rows = [row.split("|")[0].split() for row in run.text.splitlines()]
        assert ["160", "80", "32.0", str(run.findings[0]["cost"]), str(number)] in rows

    def test_counts_that_were_never_read_are_not_clean(self, under):
        run = under("diverge", "cut_short", "--error-exitcode=9")
        assert run.status == 9 and "divergent branches may be missing" in run.text

    def test_a_finding_can_be_suppressed(self, counted, tmp_path):
        path = tmp_path / "known.supp"
        path.write_text("version = 1\n[known]\nkind = divergence\nkernel = two_sides*\n")
        run = counted("sides", f"--suppressions={path}")
        assert (run.findings, run.report["suppressed"]) == ([], 1)
        assert "branches of" not in run.text

    def test_the_profile_gives_this_devices_cost(self, counted, tmp_path, device_name):
        devices = {"another": 99, device_name: 20.5}
        costs = {name: {"divergence": {"branch_cycles": n}} for name, n in devices.items()}
        path = tmp_path / "costs.json"
        path.write_text(json.dumps({"version": 1, "devices": costs}))
        run = counted("sides", f"--profile={path}")
        assert run.findings[0]["overhead"] == 80 * 20.5 / self.crowd
        assert run.report["remarks"] == []


def check_stack(curves):
    """The emulated stack has the pushes that Bialas and Strzelecki give."""
    single, nested = (curves[name]["points"] for name in ("single", "nested"))
    ns = range(32)
    assert [point["pushes"] for point in single] == [n + 1 for n in ns]
    assert [point["pushes"] for point in nested] == [n * (65 - n) // 2 + 33 for n in ns]
    assert [point["depth"] for point in single] == [n + 1 for n in ns]
    assert [point["depth"] for point in nested] == [n + 2 for n in ns]
    assert [point["spills"] for point in single] == [max(n - 15, 0) for n in ns]
    assert [point["spills"] > 0 for point in nested] == [n > 14 for n in ns]
