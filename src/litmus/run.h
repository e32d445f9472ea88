/* Runs tests on a device. */
#pragma once

#include "litmus/driver.h"
#include "litmus/kernels.h"
#include "litmus/outcomes.h"

typedef struct {
    const Driver *driver;
    CUstream stream;
    bool is_cpu, stressed;
    Stressor stressor; /* only on a GPU */
} Runner;

/* `profile` is null for no stress. The CPU device has no memory system to stress, so there any
   profile makes warps give way at random instead. */
Runner runner_open(Job *job, const char *library, bool is_cpu, const StressProfile *profile);

/* A test that is loaded on the device. */
typedef struct {
    Runner *runner;
    const Test *test;
    const Plan *plan;
    Shape shape;
    CUmodule module;
    CUfunction prepare, race, collect;
    CUdeviceptr memory, results;
    int32_t *rows; /* the host's copy of the results */
    size_t rows_size;
} Trial;

/* The plan must not be skipped. */
Trial trial_open(Job *job, Runner *runner, const Test *test, const Plan *plan);

/* Runs every instance once. The seed picks the patches under stress. */
void trial_run(Job *job, Trial *trial, uint32_t seed);

/* Gives an instance's shown variables after a run. False if it gave up in a loop. */
bool trial_values(const Trial *trial, size_t instance, int32_t *values);

/* Gives `iterations` runs, or fewer if most instances give up in a loop. */
Outcomes run_test(Job *job, Runner *runner, const Test *test, uint64_t iterations);
