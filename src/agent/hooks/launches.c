/* The calls that launch a kernel. */
#include "agent/launch/launch.h"

#define DIMENSIONS                                                                                 \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z, unsigned shared
#define CONFIG(stream)                                                                             \
    {                                                                                              \
        grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0                 \
    }

#define LAUNCH_HOOKS(suffix, meant)                                                                \
    HOOK(cuLaunchKernel##suffix, CUfunction function, DIMENSIONS, CUstream stream,                 \
         void **pointers, void **extra)                                                            \
    {                                                                                              \
        return launch_run((Launch){CALL_PLAIN, CONFIG(meant(stream)), function, pointers, extra}); \
    }                                                                                              \
    HOOK(cuLaunchCooperativeKernel##suffix, CUfunction function, DIMENSIONS, CUstream stream,      \
         void **pointers)                                                                          \
    {                                                                                              \
        return launch_run(                                                                         \
            (Launch){CALL_COOPERATIVE, CONFIG(meant(stream)), function, pointers, NULL});          \
    }                                                                                              \
    HOOK(cuLaunchKernelEx##suffix, const CUlaunchConfig *config, CUfunction function,              \
         void **pointers, void **extra)                                                            \
    {                                                                                              \
        if (!config)                                                                               \
            return CUDA_ERROR_INVALID_VALUE;                                                       \
        Launch launch = {CALL_EXTENDED, *config, function, pointers, extra};                       \
        launch.config.hStream = meant(config->hStream);                                            \
        return launch_run(launch);                                                                 \
    }

LAUNCH_HOOKS(, legacy_stream)
LAUNCH_HOOKS(_ptsz, per_thread_stream)

HOOK(cuLaunch, CUfunction function)
{
    return launch_ran_unchecked(real_cuLaunch(function), function, NULL);
}

HOOK(cuLaunchGrid, CUfunction function, int width, int height)
{
    return launch_ran_unchecked(real_cuLaunchGrid(function, width, height), function, NULL);
}

HOOK(cuLaunchGridAsync, CUfunction function, int width, int height, CUstream stream)
{
    return launch_ran_unchecked(real_cuLaunchGridAsync(function, width, height, stream), function,
                                stream);
}

HOOK(cuLaunchCooperativeKernelMultiDevice, CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags)
{
    CUresult result = real_cuLaunchCooperativeKernelMultiDevice(list, count, flags);
    for (unsigned i = 0; !result && i < count; i++)
        launch_ran_unchecked(result, list[i].function, list[i].hStream);
    return result;
}
