/* The program behind `warpsan tune`. */
#include "litmus/child.h"
#include "litmus/run.h"
#include "report/report.h"
#include "stress/profile.h"
#include "tune/print.h"

#include <stdlib.h>
#include <time.h>

typedef struct {
    Chip chip;
    Runner runner;
    Test tests[BUILT_IN_TESTS];
    Trial trials[BUILT_IN_TESTS];
} Gpu;

static void run_on_gpu(Job *job, Chip *chip, size_t test, Setting setting, uint32_t *weak)
{
    Gpu *gpu = (Gpu *)chip;
    Stressor *stressor = &gpu->runner.stressor;
    stressor->kind = setting.pattern ? STRESS_TUNED : STRESS_NONE;
    stressor->pattern = setting.pattern ? *setting.pattern : hopper_pattern;
    stressor->first_word = setting.first_word;
    trial_run(job, &gpu->trials[test], setting.seed);
    int32_t values[MAX_VARIABLES];
    for (size_t i = 0; i < chip->instances; i++)
        weak[i] +=
            trial_values(&gpu->trials[test], i, values) && is_observed(&gpu->tests[test], values);
}

static double seconds_now(const Chip *chip)
{
    (void)chip;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void open_gpu(Job *job, Gpu *gpu, const char *library)
{
    gpu->runner = runner_open(job, library, false, &(StressProfile){0});
    for (size_t i = 0; i < BUILT_IN_TESTS; i++) {
        gpu->tests[i] = built_in_test(job, i);
        gpu->trials[i] =
            trial_open(job, &gpu->runner, &gpu->tests[i], plan_test(job, &gpu->tests[i]));
    }
    gpu->chip = (Chip){shape_instances(&gpu->trials[0].shape), run_on_gpu, seconds_now};
}

int main(int argc, char **argv)
{
    static Job job;
    static Gpu gpu;
    if (argc != ARGUMENT_FILES)
        fail(&job, REASON_INTERNAL, "start this program with `warpsan tune`");
    const char *given = child_profile(argv);
    profile_check_writable(&job, given);
    open_gpu(&job, &gpu, argv[ARGUMENT_LIBRARY]);
    const char *name = gpu.runner.driver->name;
    fprintf(stderr, "warpsan: tuning %s for about %s s\n", name, argv[ARGUMENT_AMOUNT]);
    Tuning tuning = tune_stress(&job, &gpu.chip, strtod(argv[ARGUMENT_AMOUNT], NULL));
    print_tuning(&job, stdout, &tuning);
    if (!tuning.saw_weak) {
        fflush(stdout);
        fputs("warpsan: the stress gave no weak outcome, so the profile stays as it was\n", stderr);
        return EXIT_FAILURE;
    }
    profile_save(&job, given, name, &tuning.best);
    printf("%s: patches of %u words, sequence %s, spread %u\nsaved in ", name,
           tuning.best.patch_words, tuning.best.sequence, tuning.best.spread);
    write_inert(stdout, profile_path(&job, given));
    putchar('\n');
    child_report(&job, argv, "tune", name, json_pack("{so}", "stress", tuning_json(&tuning)));
    return 0;
}
