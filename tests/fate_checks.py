"""Formats, fates and silence, on either device. See scenario_checks.py for the fixture."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from architectures import IN_FULL

LINES = (Path(__file__).parent / "gpu/programs/fates.cu").read_text().splitlines()
KINDS = "--kinds=nan,inf,div0,subnormal"
MARKS = defaultdict(dict)
for number, text in enumerate(LINES, 1):
    for name, words in re.findall(r"// (\w+): ((?:error|warning|note)(?: \w[\w/]*)+)", text):
        severity, kind, format_, *fates = words.split()
        MARKS[name][number, severity, kind, format_] = {fate.replace("_", " ") for fate in fates}

# The first architecture with instructions for a scenario's formats: bf16, f64 matrices, fp8, tf32.
OLDEST = {
    "cast_by_hand": 89,
    "double_matrix": 80,
    "pairs": 80,
    "matrices": 80,
    "reused": 80,
    "quarters": 89,
    "conversions": 90,
}


def fates_of(finding):
    return {"/".join(filter(None, [fate["fate"], fate["by"]])) for fate in finding["fates"]}


class FateChecks:
    @pytest.mark.parametrize("scenario", MARKS)
    def test_marked_lines_and_no_others(self, checked_here, scenario):
        if int(IN_FULL) < OLDEST.get(scenario, 0):
            pytest.skip(f"sm_{IN_FULL} has no instruction for one of its formats")
        run = checked_here("fates", scenario, options=[KINDS] * (scenario == "subnormals"))
        keyed = {(f["line"], f["severity"], f["kind"], f["format"]): f for f in run.findings}
        marks = MARKS[scenario]
        found = {key: fates_of(f) for key, f in keyed.items() if key in marks or key[1] != "note"}
        assert found == marks, run.text

    def test_births_in_a_tiled_product_are_exact(self, checked_here):
        found = {f["kind"]: f for f in checked_here("fates", "tiles").problems}
        assert (found["inf"]["count"], found["inf"]["thread"][0]) == (1, 5)
        assert sorted(found["inf"]["operands"]) == ["1e+19", "2e+19", "2e+38"]
        assert (found["nan"]["count"], found["nan"]["thread"][0]) == (1, 9)

    def test_no_factor_of_a_tiled_product_goes_untested(self, checked_here):
        [inf] = checked_here("fates", "large_factors").problems
        assert (inf["origin"], inf["count"]) == ("born", 8 * 32 * 8 + 8 * 8)

    def test_births_in_a_flood_are_all_counted(self, checked_here):
        born = [f for f in checked_here("fates", "flood").problems if f["origin"] == "born"]
        assert {f["kind"]: f["count"] for f in born} == {"inf": 3 * 8, "nan": 3}

    def test_a_double_from_shared_memory_is_no_f32(self, checked_here):
        assert checked_here("fates", "staged_masks").problems == []

    def test_a_division_of_zero_is_one_operation(self, checked_here):
        run = checked_here("fates", "zero_dividend")
        assert [(f["launch"], f["operands"]) for f in run.problems] == [(2, ["0", "0"])]
        assert run.coverage["partly_checked"] == []

    def test_subnormals_need_asking_for(self, checked_here):
        assert checked_here("fates", "subnormals").findings == []

    def test_kinds_leave_out_the_others(self, checked_here):
        run = checked_here("fates", "directed", options=["--kinds=div0"])
        assert [f["kind"] for f in run.findings] == ["div0"] * 3

    def test_a_nan_is_told_under_the_inf_that_caused_it(self, checked_here):
        run = checked_here("fates", "into_matrix")
        first, second = (f["cause"] for f in run.findings)
        assert (first, second["finding"], second["link"]) == (None, 0, "allocation")
        assert [fate["as_nan"] for fate in run.findings[0]["fates"]][:2] == [False, True]
        assert run.text.count("it led to this") == 1

    def test_a_discarded_overflow_does_not_count_towards_a_fatal_one(self, checked_here):
        fatal, discarded = checked_here("fates", "fatal").findings
        # At the first three scales, gradients overflow from 8, 16 and 32 on.
        assert (discarded["launch"], discarded["count"]) == (1, 25 + 17 + 1)
        assert (fatal["launch"], fatal["count"], fatal["count_exact"]) == (13, 25, True)

    @pytest.mark.parametrize(
        ("scenario", "options", "what", "launches"),
        [
            ("from_host", [], "host-copy", []),
            ("never_written", ["--poison"], "never-written", []),
            ("from_copier", ["--launch-skip=1"], "kernel", [(1, "skipped")]),
        ],
    )
    def test_a_loaded_nan_says_where_it_came_from(
        self, run_here, scenario, options, what, launches
    ):
        [finding] = run_here("fates", scenario, options=options).findings
        source = finding["came_from"]
        assert (finding["origin"], source["what"]) == ("loaded", what)
        assert [(launch["launch"], launch["why"]) for launch in source["launches"]] == launches
        assert int(source["address"], 16) % 128 == 4 * finding["thread"][0]

    def test_the_program_ends_at_its_nth_error(self, run_here):
        stopped = run_here("fates", "into_matrix", options=["--max-errors=2"])
        assert (stopped.status, stopped.out, len(stopped.problems)) == (1, "", 2)
        assert run_here("fates", "into_matrix", options=["--max-errors=3"]).status == 0

    def test_an_inf_has_its_sign(self, checked_here):
        run = checked_here("fates", "sunk_score")
        assert run.findings[0]["value"] == "-inf"
        assert "gave -inf in block" in run.text

    def test_flow_shows_operands_before_and_after(self, checked_here):
        run = checked_here("fates", "sunk_score", options=["--flow"])
        steps = [(s["what"], sorted(s["operands"]), s["result"]) for s in run.report["flow"]]
        assert steps[0] == ("appearance", ["-3e+38", "2"], "-inf")
        assert ("disappearance", ["-inf"], "0") in steps
        assert {"comparison", "propagation"} < {what for what, *_ in steps}
        assert re.search(r"disappearance f32 +MUFU.EX2 .* before -inf; after 0 ", run.text)

    def test_histogram_counts_every_result(self, checked_here):
        run = checked_here("fates", "pairs", options=["--histogram"])
        [halves] = [h for h in run.report["histograms"] if h["format"] == "f16"]
        # 2 * 2 in every thread, and 3 * 3 in all but the one that overflows.
        assert (halves["exponents"], halves["nonfinite"]) == ([[2, 32], [3, 31]], 1)
        assert "exponents of f16 results in square_pairs\n" in run.text

    def test_math_functions_are_judged_by_their_results(self, checked_here):
        run = checked_here("functions")
        kinds = defaultdict(set)
        for finding in run.problems:
            kinds[finding["kernel"]].add(finding["kind"].replace("div0", "inf"))
        for name, nans, infs in map(str.split, run.out.splitlines()):
            assert not kinds[f"good_{name}"], name
            assert "nan" in kinds[f"bad_{name}"] or nans == "0", name
            assert "inf" in kinds[f"bad_{name}"] or infs == "0", name
