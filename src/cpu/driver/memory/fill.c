/* Memsets. */
#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/work/stream.h"

#include <string.h>

static bool fits(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    if (!fill->width || !fill->height)
        return true;
    uint64_t row, size;
    return !__builtin_mul_overflow(fill->width, fill->elementSize, &row) &&
           (fill->height == 1 || fill->pitch >= row) &&
           !__builtin_mul_overflow(fill->height - 1, fill->pitch, &size) &&
           !__builtin_add_overflow(size, row, &size) && range_will_be_on_device(fill->dst, size);
}

CUresult fill_operation(Operation *operation, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    VALID(fill && (fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4));
    VALID(fill->dst % fill->elementSize == 0 && fits(fill));
    *operation = (Operation){DO_FILL, .fill = *fill};
    return CUDA_SUCCESS;
}

static void fill_row(uint8_t *row, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    size_t size = fill->width * fill->elementSize;
    memcpy(row, &fill->value, fill->elementSize);
    for (size_t done = fill->elementSize; done < size; done *= 2)
        memcpy(row + done, row, MIN(done, size - done));
}

CUresult run_fill_operation(const Operation *operation)
{
    const CUDA_MEMSET_NODE_PARAMS *fill = &operation->fill;
    if (!fits(fill) || (fill->width && fill->height && !range_is_on_device(fill->dst, 1))) {
        tell_user("a memset uses memory that was freed before it ran");
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    state_unlock();
    for (size_t y = 0; fill->width && y < fill->height; y++)
        fill_row((uint8_t *)(fill->dst + y * fill->pitch), fill);
    state_lock();
    return CUDA_SUCCESS;
}

/* As on a GPU, even the synchronous calls wait only for memory that the host can read. */
static CUresult submit(CUDA_MEMSET_NODE_PARAMS fill, CUstream stream, bool synchronous)
{
    LOCKED;
    Operation operation;
    TRY(stream_resolve(&stream));
    TRY(fill_operation(&operation, &fill));
    if (synchronous)
        TRY(capture_forbid(stream));
    TRY(stream_submit(stream, operation));
    const Allocation *target = synchronous ? allocation_find(fill.dst) : NULL;
    bool waits = synchronous && (!target || target->kind != ALLOCATED_DEVICE);
    return waits ? stream_drain(stream) : CUDA_SUCCESS;
}

#define FILLS(bits, Value)                                                                         \
    CUresult cuMemsetD##bits(CUdeviceptr to, Value value, size_t count)                            \
    {                                                                                              \
        return submit((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, NULL,       \
                      true);                                                                       \
    }                                                                                              \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, Value value, size_t count, CUstream stream)    \
    {                                                                                              \
        return submit((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, stream,     \
                      false);                                                                      \
    }                                                                                              \
    CUresult cuMemsetD2D##bits(CUdeviceptr to, size_t pitch, Value value, size_t width,            \
                               size_t height)                                                      \
    {                                                                                              \
        return submit((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},    \
                      NULL, true);                                                                 \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, Value value, size_t width,     \
                                      size_t height, CUstream stream)                              \
    {                                                                                              \
        return submit((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height},    \
                      stream, false);                                                              \
    }

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
