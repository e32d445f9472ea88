#include "tune/divergence.h"

#include "base/bundle.h"

#include <math.h>

enum {
    /* The first run fills the caches, and a disturbance only ever adds cycles. */
    REPEATS = 7
};

const char *const loop_names[LOOP_KERNELS] = {"single", "nested"};

BUNDLED_KERNELS(loops);

Bytes loops_image(void)
{
    return (Bytes){loops_cubin, (uintptr_t)loops_ptx - (uintptr_t)loops_cubin};
}

Fit fit_cycles(const LoopPoint points[LOOP_LANES])
{
    double x = 0, y = 0, xx = 0, xy = 0;
    for (const LoopPoint *point = points; point < points + LOOP_LANES; point++) {
        x += point->splits;
        y += point->cycles;
        xx += (double)point->splits * point->splits;
        xy += (double)point->splits * point->cycles;
    }
    double spread = LOOP_LANES * xx - x * x;
    Fit fit = {.slope = spread > 0 ? (LOOP_LANES * xy - x * y) / spread : 0};
    fit.base = (y - fit.slope * x) / LOOP_LANES;
    for (const LoopPoint *point = points; point < points + LOOP_LANES; point++)
        fit.worst_residual =
            fmax(fit.worst_residual, fabs(fit.base + fit.slope * point->splits - point->cycles));
    return fit;
}

static unsigned least_cycles(Job *job, const Driver *driver, CUfunction kernel, CUdeviceptr result,
                             int leaving)
{
    unsigned least = UINT32_MAX;
    for (unsigned i = 0; i < REPEATS; i++) {
        LoopRun run;
        CALL(job, driver, cuLaunchKernel, kernel, 1, 1, 1, LOOP_LANES, 1, 1, 0, NULL,
             (void *[]){&result, &leaving}, NULL);
        CALL(job, driver, cuMemcpyDtoH, &run, result, sizeof run);
        least = MIN(least, run.cycles[0]);
    }
    return least;
}

void divergence_measure(Job *job, const Driver *driver, Divergence *divergence)
{
    CUmodule module;
    if (driver->cuModuleLoadData(&module, loops_cubin))
        CALL(job, driver, cuModuleLoadData, &module, loops_ptx);
    CUdeviceptr result = driver_allocate(job, driver, sizeof(LoopRun));
    for (LoopKernel k = 0; k < LOOP_KERNELS; k++) {
        CUfunction kernel = driver_function(job, driver, module, loop_names[k]);
        for (int n = 0; n < LOOP_LANES; n++)
            divergence->points[k][n].cycles = least_cycles(job, driver, kernel, result, n);
        divergence->fits[k] = fit_cycles(divergence->points[k]);
    }
    divergence->is_timed = true;
    CALL(job, driver, cuMemFree, result);
    CALL(job, driver, cuModuleUnload, module);
}
