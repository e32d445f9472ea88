/* The program behind `warpsan litmus`. */
#include "litmus/child.h"
#include "litmus/print.h"
#include "litmus/run.h"
#include "litmus/source.h"
#include "report/render/terminal.h"
#include "report/render/text/measurements.h"
#include "stress/profile.h"

#include <stdlib.h>
#include <time.h>

enum {
    EXIT_TROUBLE = 2
};

typedef struct {
    Runner runner;
    uint64_t iterations;
    const Test *test; /* the one at hand */
    json_t *entries;
} Suite;

static void run_and_print(Job *job, void *argument)
{
    Suite *suite = argument;
    Outcomes histogram = run_test(job, &suite->runner, suite->test, suite->iterations);
    progress_clear();
    json_t *entry = outcomes_json(job, suite->test, &histogram);
    litmus_write_test(stdout, entry);
    fflush(stdout);
    json_array_append_new(suite->entries, entry);
}

static void run_one(Job *job, Suite *suite, const Test *test)
{
    Job own = {0};
    suite->test = test;
    bool ran = job_try(&own, run_and_print, suite);
    progress_clear();
    job_release(&own);
    if (!ran)
        fail_with(job, &own.failure);
}

int main(int argc, char **argv)
{
    static Job job;
    static Suite suite;
    if (argc <= ARGUMENT_FILES)
        fail(&job, REASON_INTERNAL, "start this program with `warpsan litmus`");
    size_t count = (size_t)argc - ARGUMENT_FILES;
    Test *tests = NEW(&job, Test, count);
    bool loaded = true;
    for (size_t i = 0; i < count; i++)
        loaded &= load_test(&job, argv[ARGUMENT_FILES + i], &tests[i]);
    if (!loaded)
        return EXIT_TROUBLE;

    bool is_cpu = !strcmp(argv[ARGUMENT_DEVICE], "cpu");
    StressProfile profile = is_cpu ? (StressProfile){0} : profile_read(&job, child_profile(argv));
    srand48(time(NULL));
    suite.runner = runner_open(&job, argv[ARGUMENT_LIBRARY], is_cpu,
                               *argv[ARGUMENT_STRESS] == '1' ? &profile : NULL);
    suite.iterations = strtoull(argv[ARGUMENT_AMOUNT], NULL, 10);
    suite.entries = json_array();
    for (size_t i = 0; i < count; i++) {
        progress_show("warpsan: test %zu of %zu", i + 1, count);
        run_one(&job, &suite, &tests[i]);
    }
    json_t *members = json_pack("{sb so}", "stress", suite.runner.stressed, "tests", suite.entries);
    litmus_write_summary(stdout, members, suite.runner.driver->name);
    child_report(&job, argv, "litmus", suite.runner.driver->name, members);
    return 0;
}
