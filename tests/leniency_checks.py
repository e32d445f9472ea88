"""What fp still finds once masks or padding have made a kernel's warps lenient, on either device.
See scenario_checks.py for the fixture."""

import pytest
from scenario_checks import marked

FIRST_FAULTY_LAUNCH = 7


def line_of(name):
    return marked("attention", name)[1]


class LeniencyChecks:
    @pytest.mark.parametrize("padding", ["zero", "nan"])
    def test_masks_and_padding_are_no_problem(self, checked_here, padding):
        assert checked_here("attention", padding, "none", "2").problems == []

    def test_a_masked_row_is_found_among_masks(self, checked_here):
        [nan] = checked_here("attention", "zero", "masked_row", "1").problems
        assert (nan["line"], nan["launch"]) == (line_of("masked_row"), FIRST_FAULTY_LAUNCH)
        assert (nan["kind"], nan["severity"]) == ("nan", "error")

    def test_a_negative_overflow_is_not_taken_for_a_mask(self, checked_here):
        first = checked_here("attention", "zero", "overflow", "1").problems[0]
        assert (first["kind"], first["value"], first["line"]) == (
            "inf",
            "-inf",
            line_of("overflow"),
        )

    def test_a_birth_among_padding_is_found_where_it_is_stored(self, checked_here):
        [nan] = checked_here("attention", "nan", "masked_row", "1").problems
        assert (nan["line"], nan["launch"]) == (line_of("stored"), FIRST_FAULTY_LAUNCH)
        assert (nan["severity"], nan["inferred"]) == ("error", True)
        assert "whose check was off" in nan["operation"]

    def test_checking_that_launch_alone_finds_the_birth(self, run_here):
        alone = [f"--launch-skip={FIRST_FAULTY_LAUNCH - 1}", "--launch-count=1", "--flow"]
        [nan] = run_here("attention", "nan", "masked_row", "1", options=alone).problems
        assert (nan["line"], nan["severity"]) == (line_of("masked_row"), "error")

    def test_a_loaded_nan_among_padding_is_traced_to_its_copy(self, checked_here):
        [nan] = checked_here("attention", "nan", "bad_query", "1").problems
        assert (nan["origin"], nan["came_from"]["what"]) == ("loaded", "host-copy")
