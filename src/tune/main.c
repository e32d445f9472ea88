/* The program behind `warpsan tune`. */
#include "base/inert.h"
#include "litmus/child.h"
#include "litmus/run.h"
#include "report/render/text/measurements.h"
#include "stress/profile.h"
#include "tune/divergence.h"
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

static void print_divergence(const Divergence *divergence)
{
    json_t *curves = divergence_json(divergence);
    tuning_write_divergence(stdout, curves);
    json_decref(curves);
}

static void print_tuning(const Tuning *tuning)
{
    json_t *curves = tuning_json(tuning);
    tuning_write_stress(stdout, curves);
    json_decref(curves);
}

static int refuse(const char *why)
{
    fflush(stdout);
    fprintf(stderr, "warpsan: %s, so the profile stays as it was\n", why);
    return EXIT_FAILURE;
}

/* Either part may be null. */
static int save(Job *job, char **argv, const char *name, const Tuning *tuning,
                const Divergence *divergence)
{
    const char *given = child_profile(argv);
    const Fit *fit = divergence ? &divergence->fits[LOOP_SINGLE] : NULL;
    if (tuning && !tuning->saw_weak)
        return refuse("the stress gave no weak outcome");
    if (fit && (fit->slope < 0 || fit->slope > MAX_BRANCH_CYCLES))
        return refuse("the loop's cycles give no plausible cost of a branch");
    json_t *members = json_object();
    if (tuning) {
        profile_save(job, given, name, &tuning->best);
        printf("%s: patches of %u words, sequence %s, spread %u\n", name, tuning->best.patch_words,
               tuning->best.sequence, tuning->best.spread);
        json_object_set_new(members, "stress", tuning_json(tuning));
    }
    if (fit) {
        profile_save_cost(job, given, name, fit->slope, fit->base);
        printf("%s: a divergent branch costs %.1f cycles\n", name, fit->slope);
        json_object_set_new(members, "divergence", divergence_json(divergence));
    }
    fputs("saved in ", stdout);
    write_inert(stdout, profile_path(job, given));
    putchar('\n');
    child_report(job, argv, "tune", name, members);
    return 0;
}

static int tune_gpu(Job *job, char **argv)
{
    static Gpu gpu;
    bool has_stress = *argv[ARGUMENT_STRESS] == '1', has_loops = *argv[ARGUMENT_DIVERGENCE] == '1';
    Divergence divergence;
    Tuning tuning;
    profile_check_writable(job, child_profile(argv));
    if (has_stress)
        open_gpu(job, &gpu, argv[ARGUMENT_LIBRARY]);
    const Driver *driver =
        has_stress ? gpu.runner.driver : driver_open(job, argv[ARGUMENT_LIBRARY]);
    if (has_loops) {
        divergence = divergence_emulate(job);
        divergence_measure(job, driver, &divergence);
        print_divergence(&divergence);
    }
    if (has_stress) {
        fflush(stdout);
        fprintf(stderr, "warpsan: tuning %s for about %s s\n", driver->name, argv[ARGUMENT_AMOUNT]);
        tuning = tune_stress(job, &gpu.chip, strtod(argv[ARGUMENT_AMOUNT], NULL));
        print_tuning(&tuning);
    }
    return save(job, argv, driver->name, has_stress ? &tuning : NULL,
                has_loops ? &divergence : NULL);
}

int main(int argc, char **argv)
{
    static Job job;
    if (argc != ARGUMENT_FILES)
        fail(&job, REASON_INTERNAL, "start this program with `warpsan tune`");
    if (!strcmp(argv[ARGUMENT_DEVICE], "gpu"))
        return tune_gpu(&job, argv);
    Divergence divergence = divergence_emulate(&job);
    print_divergence(&divergence);
    puts("the CPU device has no cycles to measure, so nothing is saved");
    child_report(&job, argv, "tune", NULL,
                 json_pack("{so}", "divergence", divergence_json(&divergence)));
    return 0;
}
