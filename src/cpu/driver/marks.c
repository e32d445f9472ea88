#include "cpu/driver/marks.h"

#include <cuda.h>

static _Thread_local const LaunchMark *marks;
static _Thread_local size_t mark_count;

/* Not CUDA's: the agent calls it before a launch, and with no marks after it. */
CUresult cuWarpsanMarkLaunches(const LaunchMark *given, size_t count)
{
    marks = given;
    mark_count = count;
    return CUDA_SUCCESS;
}

LaunchMark mark_of_kernel(size_t index)
{
    return index < mark_count ? marks[index] : (LaunchMark){0};
}
