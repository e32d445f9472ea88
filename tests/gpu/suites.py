"""Which GPU tests `make test-gpu` leaves to `make test-gpu-long`, and which need the GPU alone.

The driver makes about three contexts a second however many cores there are, so the quick suite is
short by having few processes. Most of what it leaves out also runs on the CPU device. A pattern
names the tests whose ids hold it, with * for any text.
"""

import re

LONG = [
    "test_cases.py::test_fixed_case",
    "test_python_case[torch_half_*",
    "test_python_case[jax",
    "test_training_case",
    "test_the_screen_agrees_with_fp",
    "test_its_command_finds_the_birth",
    "test_marked_lines_and_no_others",
    "test_a_loaded_nan_says_where_it_came_from",
    "test_launch[launches-per-thread",
    "test_other_builds",
    "test_separate_compilation",
    "test_inside_torchrun",
    "test_a_single_rank_of_nccl",
    "test_counts_add_up",
    "test_libraries_give_the_same_results",
    "test_tune_",
    "test_a_fixed_example_never_fails",
    "test_a_broken_example_fails_under_stress",
    "test_repair_needs_few_fences",
    "test_delays_",
    "test_correct_programs_stay_correct",
    "test_launches_still_overlap_under_stress",
    "test_no_forbidden_outcome",
    "test_a_cache_filled_without_warpsan",
    "test_every_build_is_checked",
    "test_other_tools",
    "_under_other_tools",
    "test_late_callees_cannot",
    "test_clean_case",
    "test_case_that_needs_its_resources",
    "TestOptions::",
    "test_poison_says_when",
    "test_a_start_step_that_never_comes",
    "TestPort::",
    "test_race.py",
    "test_places.py",
    "TestWatchdog::",
    "test_training.py",
    "test_healthy.py",
    "test_training_in_jax",
    "test_operations_are_bit_identical",
    "test_wheel.py",
    "test_losses_need_asking_for",
    "test_the_largest_values_are_those",
    "test_growth_is_told_well",
    "test_what_does_not_near_the_limit",
    "test_headroom_is_not_always",
    "test_a_long_history",
    "test_captures_on_gpu.py",
    "test_the_verdict_tells_of_growth",
]

# These stay, though a pattern above names them.
QUICK = [
    "test_training_case[one_birth]",
    "test_training_case[nan_from_host]",
    "test_marked_lines_and_no_others[*atomics",
    "test_launch[launches-per-thread-capture",
    "test_a_broken_example_fails_under_stress[last_block",
    "test_correct_programs_stay_correct[graph",
    "test_launches_still_overlap_under_stress[long_launches",
    "test_every_build_is_checked[linked-reads",
    "test_every_build_is_checked[linked-ptx-reads",
    "test_every_build_is_checked[linked-streams",
    "test_every_build_is_checked[linked-rdc-pointers",
    "test_every_build_is_checked[linked-debug-ptx-objects",
    "test_clean_case[*-fp]",
    "test_case_that_needs_its_resources[resized_registers-diverge",
    "test_case_that_needs_its_resources[row_barriers_clean-fp",
    "test_the_first_error_ends_the_program",
    "test_poison_shows_a_read",
    "test_a_graph_allocates_and_poisons",
    "test_fp_finds_the_planted_nan[*openacc-c",
    "TestRace::test_ordering_case",
    "TestRace::test_hopper_is_silent",
    "test_strides_are_counted_exactly",
    "test_needless_copies",
    "test_lines_and_modules_in_both_directions",
    "test_compiled_lines[compiled]",
    "test_jax_lines",
    "test_a_launch_in_a_graph[6-3]",
    "test_a_library_s_launch_replays_bit_for_bit[gemm]",
    "test_the_largest_values_are_those*[3]",
    "TestWatchdog::test_case",
    "TestWatchdog::test_cause_of_b",
    "test_delays_make_a_race_fail[race_tile_reuse",
    "test_fault_is_the_first_finding[transformer_bf16",
    "test_healthy_training_is_silent[loss_scaler",
]

# They stress the GPU or time it, which other processes would spoil.
ALONE = [
    "test_fence.py",
    "test_overlap.py",
    "test_stress.py",
    "test_tune_",
    "test_watchdog_on_gpu.py",
    "test_fence_finds_a_missing_reduction",
]


def is_among(test, patterns):
    return any(re.search(re.escape(each).replace(r"\*", ".*"), test) for each in patterns)


def is_long(test):
    return is_among(test, LONG) and not is_among(test, QUICK)


def is_alone(test):
    return is_among(test, ALONE)
