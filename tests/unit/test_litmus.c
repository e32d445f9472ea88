/* The litmus parser under damage, the tuner on simulated chips, and the profile's file. */
#include "litmus/kernels.h"
#include "litmus/parse.h"
#include "stress/profile.h"
#include "support.h"
#include "tune/search.h"

#include <unistd.h>

static void compile(Job *job, void *argument)
{
    Test test = parse_test(job, *(const Bytes *)argument);
    const Plan *plan = plan_test(job, &test);
    if (!plan->skipped)
        write_kernels(job, &test, plan, &(Shape){1, 32, 1});
}

TEST(damaged_tests_compile_or_get_a_position)
{
    static const char sample[] = "PTX t\n\"about\" { x=0; P1:r1=2; }\n"
                                 "P0@cta 0,gpu 0       | P1@cta 0,gpu 0 ;\n"
                                 "st.release.gpu x, 1  | L: ;\n"
                                 "bar.cta.sync 0, 1, 2 | atom.acquire.cta.cas r0, x, 1, r1 ;\n"
                                 "fence.sc.sys         | bne r0, 1, L ;\n"
                                 "(* note *)           | bar.cta.sync 0, 1, 2 ;\n"
                                 "~exists (P1:r0 == 1 /\\ ~(x != 2 \\/ 1:r1 = 0x2))";
    unsigned compiled = 0;
    for (unsigned round = 0; round < 4000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        for (unsigned i = round % 4; i; i--)
            text[random_below(sizeof text - 1)] = sample[random_below(sizeof sample)];
        Job job = {0};
        if (job_try(&job, compile, &(Bytes){(const uint8_t *)text, sizeof text - 1}))
            compiled++;
        else
            assert_in_range(strtol(job.failure.message, NULL, 10), 1, 11);
        job_release(&job);
    }
    assert_in_range(compiled, 1000, 3000);
}

/* Each patch lies in one of a few slices of a cache, and so does each instance. An instance is weak
   far more often while its slice is stressed. */
typedef struct {
    Chip chip;
    StressPattern truth;
    bool is_strong;
    unsigned launches;
} Simulation;

static void simulate(Job *job, Chip *chip, size_t test, Setting setting, uint32_t *weak)
{
    (void)job;
    Simulation *simulation = (Simulation *)chip;
    const StressPattern *pattern = setting.pattern, *truth = &simulation->truth;
    simulation->launches++;
    if (!pattern || simulation->is_strong || test == 1)
        return;
    uint32_t patch = setting.first_word / MAX(truth->patch_words, 1), slice = patch % 7;
    unsigned percent = 30 + 30 * !strcmp(pattern->sequence, truth->sequence) +
                       30 * (pattern->spread == truth->spread);
    for (size_t i = 0; i < chip->instances; i++) {
        bool is_hit = truth->patch_words ? i % 8 == slice : !random_below(8);
        weak[i] += random_below(100) < (is_hit ? percent : 1);
    }
}

static double simulated_seconds(const Chip *chip)
{
    return ((const Simulation *)chip)->launches / 1000.0;
}

static Tuning tune(StressPattern truth, bool is_strong)
{
    Simulation simulation = {{4096, simulate, simulated_seconds}, truth, is_strong};
    Tuning tuning = tune_stress(&test_job, &simulation.chip, 3);
    assert_in_range(simulation.launches, 3000, 3400);
    return tuning;
}

TEST(the_tuner_finds_what_a_chip_has)
{
    static const StressPattern chips[] = {
        {1, 1, "s"}, {8, 64, "lsssl"}, {32, 2, "sl"}, {512, 12, "lls"}, {4096, 8, "sssss"}};
    for (size_t i = 0; i < COUNT(chips); i++) {
        Tuning tuning = tune(chips[i], false);
        assert_true(tuning.has_patches && tuning.saw_weak);
        assert_int_equal(tuning.best.patch_words, chips[i].patch_words);
        assert_string_equal(tuning.best.sequence, chips[i].sequence);
        assert_int_equal(tuning.best.spread, chips[i].spread);
    }
}

TEST(the_tuner_invents_nothing)
{
    Tuning patchless = tune((StressPattern){0, 4, "ls"}, false);
    assert_true(!patchless.has_patches && patchless.saw_weak);
    assert_int_equal(patchless.best.patch_words, hopper_pattern.patch_words);
    assert_false(tune(hopper_pattern, true).saw_weak);
}

TEST(a_profile_of_version_1_opens_and_keeps_what_it_holds)
{
    Bytes old = fixture("version1.profile");
    char path[] = FIXTURES "/profile-XXXXXX", text[1024] = "";
    int file = mkstemp(path);
    assert_int_equal(write(file, old.data, old.size), old.size);
    close(file);
    StressProfile profile = profile_read(&test_job, path);
    assert_string_equal(pattern_for(&profile, "NVIDIA H200")->sequence, "ssl");
    assert_ptr_equal(pattern_for(&profile, "not yet tuned"), &hopper_pattern);

    profile_save(&test_job, path, "NVIDIA H200", &(StressPattern){16, 3, "l"});
    profile_save(&test_job, path, "another", &(StressPattern){8, 5, "lslsl"});
    profile = profile_read(&test_job, path);
    assert_int_equal(pattern_for(&profile, "NVIDIA H200")->patch_words, 16);
    assert_int_equal(pattern_for(&profile, "another")->spread, 5);
    FILE *saved = fopen(path, "re");
    assert_true(fread(text, 1, sizeof text - 1, saved));
    fclose(saved);
    unlink(path);
    assert_contains(text, "\"kept\": 13");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_tests_compile_or_get_a_position),
        cmocka_unit_test(the_tuner_finds_what_a_chip_has),
        cmocka_unit_test(the_tuner_invents_nothing),
        cmocka_unit_test(a_profile_of_version_1_opens_and_keeps_what_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
