#include "litmus/run.h"

#include "base/hardware.h"

#include <stdlib.h>

enum {
    GPU_WIDTH = 128,
    GPU_INSTANCES = 16384,
    CPU_TEAMS = 32,
    /* A quarter of what a multiprocessor holds: a grid is resident at once, beside the stress. */
    THREADS_PER_MULTIPROCESSOR = 512,
    SPIN_LIMIT = 4096,
    PATIENCE = 4 /* launches' worth of instances that may give up beyond those that finish */
};

Runner runner_open(Job *job, const char *library, bool is_cpu, const StressProfile *profile)
{
    const Driver *driver = driver_open(job, library);
    Runner runner = {driver, driver_stream(job, driver), is_cpu, .stressed = profile};
    if (!profile || is_cpu)
        return runner;
#define X(call) .call = driver->call,
    runner.stressor =
        (Stressor){{STRESS_CALLS(X)}, STRESS_TUNED, *pattern_for(profile, driver->name)};
#undef X
    driver_check(job, driver, "loading the stress",
                 stressor_open(&runner.stressor, driver->device));
    return runner;
}

static Shape choose_shape(const Runner *runner, const Plan *plan)
{
    if (runner->is_cpu)
        return (Shape){CPU_TEAMS, WARP_SIZE, SPIN_LIMIT, .pauses = runner->stressed};
    unsigned width = plan->seats * GPU_WIDTH <= THREADS_PER_MULTIPROCESSOR ? GPU_WIDTH : WARP_SIZE;
    unsigned resident = runner->driver->multiprocessors * THREADS_PER_MULTIPROCESSOR /
                        (plan->blocks * plan->seats * width);
    return (Shape){MAX(1, MIN(GPU_INSTANCES / width, resident)), width, SPIN_LIMIT};
}

Trial trial_open(Job *job, Runner *runner, const Test *test, const Plan *plan)
{
    const Driver *driver = runner->driver;
    Trial trial = {runner, test, plan, choose_shape(runner, plan)};
    Ptx ptx = write_kernels(job, test, plan, &trial.shape);
    trial.module = driver_load(job, driver, &ptx);
    trial.prepare = driver_function(job, driver, trial.module, "prepare");
    trial.race = driver_function(job, driver, trial.module, "test");
    trial.collect = driver_function(job, driver, trial.module, "collect");
    trial.rows_size =
        (ROW_SHOWN + test->shown.count) * shape_instances(&trial.shape) * sizeof *trial.rows;
    trial.rows = job_alloc(job, trial.rows_size, 1);
    trial.results = driver_allocate(job, driver, trial.rows_size);
    trial.memory = driver_allocate(job, driver, memory_size(test, &trial.shape));
    return trial;
}

static void trial_close(Job *job, const Trial *trial)
{
    const Driver *driver = trial->runner->driver;
    CALL(job, driver, cuMemFree, trial->memory);
    CALL(job, driver, cuMemFree, trial->results);
    CALL(job, driver, cuModuleUnload, trial->module);
}

static void launch(Job *job, Trial *trial, CUfunction kernel, unsigned blocks, unsigned seats)
{
    uint32_t seed = (uint32_t)lrand48(), zero = 0;
    void *parameters[] = {&trial->memory, &trial->results, &seed, &zero};
    CALL(job, trial->runner->driver, cuLaunchKernel, kernel, trial->shape.teams * blocks, 1, 1,
         trial->shape.width * seats, 1, 1, 0, trial->runner->stream, parameters, NULL);
}

void trial_run(Job *job, Trial *trial, uint32_t seed)
{
    Runner *runner = trial->runner;
    const Driver *driver = runner->driver;
    Stressor *stressor = &runner->stressor;
    Bout bout;
    launch(job, trial, trial->prepare, 1, 1);
    if (stressor->kind)
        driver_check(job, driver, "starting the stress",
                     stressor_begin(stressor,
                                    (StressedWork){runner->stream, stressor->blocks, seed}, &bout));
    launch(job, trial, trial->race, trial->plan->blocks, trial->plan->seats);
    if (stressor->kind)
        driver_check(job, driver, "ending the stress",
                     stressor_end(stressor, runner->stream, &bout));
    launch(job, trial, trial->collect, 1, 1);
    CALL(job, driver, cuStreamSynchronize, runner->stream);
    CALL(job, driver, cuMemcpyDtoH, trial->rows, trial->results, trial->rows_size);
}

bool trial_values(const Trial *trial, size_t instance, int32_t *values)
{
    size_t instances = shape_instances(&trial->shape);
    for (size_t shown = 0; shown < trial->test->shown.count; shown++)
        values[shown] = trial->rows[(ROW_SHOWN + shown) * instances + instance];
    return !trial->rows[ROW_GAVE_UP * instances + instance];
}

Outcomes run_test(Job *job, Runner *runner, const Test *test, uint64_t iterations)
{
    const Plan *plan = plan_test(job, test);
    Outcomes histogram = {plan->skipped};
    if (plan->skipped)
        return histogram;
    Trial trial = trial_open(job, runner, test, plan);
    uint64_t instances = shape_instances(&trial.shape);
    while (histogram.runs < iterations &&
           histogram.unfinished < histogram.runs + PATIENCE * instances) {
        trial_run(job, &trial, (uint32_t)lrand48());
        for (size_t i = 0; i < instances && histogram.runs < iterations; i++) {
            int32_t values[MAX_VARIABLES];
            if (trial_values(&trial, i, values))
                outcomes_add(job, &histogram, test, values);
            else
                histogram.unfinished++;
        }
    }
    if (!histogram.runs)
        histogram.skipped =
            job_format(job, "no instance left its loops within %d turns", SPIN_LIMIT);
    trial_close(job, &trial);
    return histogram;
}
