/* Copies, all treated as three-dimensional. */
#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/work/stream.h"

#include <string.h>

enum {
    MAX_STAGED = 1 << 20
};

/* The source or the destination. */
typedef struct {
    CUmemorytype type;
    uint64_t base;
    size_t x, y, z, pitch, height;
} Side;

typedef struct {
    uint64_t start, size;
    size_t row_step, slice_step;
    bool pageable;
} Span;

static Side source_of(const CUDA_MEMCPY3D *copy)
{
    bool on_host = copy->srcMemoryType == CU_MEMORYTYPE_HOST;
    return (Side){copy->srcMemoryType, on_host ? (uintptr_t)copy->srcHost : copy->srcDevice,
                  copy->srcXInBytes,   copy->srcY,
                  copy->srcZ,          copy->srcPitch,
                  copy->srcHeight};
}

static Side destination_of(const CUDA_MEMCPY3D *copy)
{
    bool on_host = copy->dstMemoryType == CU_MEMORYTYPE_HOST;
    return (Side){copy->dstMemoryType, on_host ? (uintptr_t)copy->dstHost : copy->dstDevice,
                  copy->dstXInBytes,   copy->dstY,
                  copy->dstZ,          copy->dstPitch,
                  copy->dstHeight};
}

static bool is_empty(const CUDA_MEMCPY3D *copy)
{
    return !copy->WidthInBytes || !copy->Height || !copy->Depth;
}

/* False if the offset overflows. */
static bool offset_of(const Span *span, size_t x, size_t y, size_t z, uint64_t *offset)
{
    uint64_t rows, slices;
    return !__builtin_mul_overflow(y, span->row_step, &rows) &&
           !__builtin_mul_overflow(z, span->slice_step, &slices) &&
           !__builtin_add_overflow(rows, slices, offset) &&
           !__builtin_add_overflow(*offset, x, offset);
}

static CUresult locate(Span *span, Side side, const CUDA_MEMCPY3D *copy)
{
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return not_supported("copies to or from arrays");
    VALID(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
    VALID((copy->Height == 1 && copy->Depth == 1) || side.pitch >= copy->WidthInBytes);
    VALID(copy->Depth == 1 || side.height >= copy->Height);
    *span = (Span){.row_step = side.pitch};
    VALID(!__builtin_mul_overflow(side.pitch, side.height, &span->slice_step) &&
          offset_of(span, side.x, side.y, side.z, &span->start) &&
          !__builtin_add_overflow(span->start, side.base, &span->start) &&
          offset_of(span, copy->WidthInBytes, copy->Height - 1, copy->Depth - 1, &span->size));
    span->pageable = side.type != CU_MEMORYTYPE_DEVICE && !range_will_be_on_device(span->start, 1);
    /* Host memory may be registered in part. */
    bool may_be_host = side.type != CU_MEMORYTYPE_DEVICE;
    const Allocation *first = allocation_find(span->start);
    if (may_be_host && first && first->kind == REGISTERED_HOST)
        span->pageable = !range_is_on_device(span->start, span->size);
    VALID(span->pageable ? range_is_mapped(span->start, span->size)
                         : range_will_be_on_device(span->start, span->size));
    return CUDA_SUCCESS;
}

CUresult copy_operation(Operation *operation, const CUDA_MEMCPY3D *copy)
{
    VALID(copy);
    if (!is_empty(copy)) {
        TRY(locate(&(Span){0}, source_of(copy), copy));
        TRY(locate(&(Span){0}, destination_of(copy), copy));
    }
    *operation = (Operation){DO_COPY, .copy = *copy};
    return CUDA_SUCCESS;
}

static bool is_there(Span *span, Side side, const CUDA_MEMCPY3D *copy)
{
    return !locate(span, side, copy) &&
           (span->pageable || range_is_on_device(span->start, span->size));
}

CUresult run_copy_operation(const Operation *operation)
{
    const CUDA_MEMCPY3D *copy = &operation->copy;
    if (is_empty(copy))
        return CUDA_SUCCESS;
    Span from = {(uintptr_t)operation->data}, to = {0};
    if (!is_there(&to, destination_of(copy), copy) ||
        (!operation->data && !is_there(&from, source_of(copy), copy))) {
        tell_user("a copy uses memory that was freed before it ran");
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    state_unlock();
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            memmove((void *)(to.start + z * to.slice_step + y * to.row_step),
                    (void *)(from.start + z * from.slice_step + y * from.row_step),
                    copy->WidthInBytes);
    state_lock();
    return CUDA_SUCCESS;
}

/* The program may reuse pageable memory as soon as even an asynchronous call returns. */
static CUresult submit(const CUDA_MEMCPY3D *copy, CUstream stream, bool waits)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    VALID(copy);
    if (is_empty(copy))
        return stream->context->fault;
    Span from = {0}, to = {0};
    TRY(locate(&from, source_of(copy), copy));
    TRY(locate(&to, destination_of(copy), copy));
    Operation operation = {DO_COPY, .copy = *copy};
    if (waits)
        TRY(capture_forbid(stream));
    if (stream->capture)
        return stream_submit(stream, operation);
    waits |= to.pageable ||
             (from.pageable && (from.size > MAX_STAGED || from.size != copy->WidthInBytes));
    if (from.pageable && !waits) {
        operation.data = memcpy(record_new(from.size), (void *)from.start, from.size);
        operation.data_size = from.size;
    }
    TRY(stream_submit(stream, operation));
    return waits ? stream_drain(stream) : CUDA_SUCCESS;
}

static CUDA_MEMCPY3D linear(CUmemorytype to_type, uint64_t to, CUmemorytype from_type,
                            uint64_t from, size_t size)
{
    CUDA_MEMCPY3D copy = {.srcMemoryType = from_type,
                          .dstMemoryType = to_type,
                          .WidthInBytes = size,
                          .Height = 1,
                          .Depth = 1};
    if (from_type == CU_MEMORYTYPE_HOST)
        copy.srcHost = (void *)from;
    else
        copy.srcDevice = from;
    if (to_type == CU_MEMORYTYPE_HOST)
        copy.dstHost = (void *)to;
    else
        copy.dstDevice = to;
    return copy;
}

#define LINEAR_COPIES(name, async_name, To, to_type, From, from_type)                              \
    CUresult name(To to, From from, size_t size)                                                   \
    {                                                                                              \
        CUDA_MEMCPY3D copy = linear(to_type, (uint64_t)to, from_type, (uint64_t)from, size);       \
        return submit(&copy, NULL, true);                                                          \
    }                                                                                              \
    CUresult async_name(To to, From from, size_t size, CUstream stream)                            \
    {                                                                                              \
        CUDA_MEMCPY3D copy = linear(to_type, (uint64_t)to, from_type, (uint64_t)from, size);       \
        return submit(&copy, stream, false);                                                       \
    }

LINEAR_COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CU_MEMORYTYPE_UNIFIED, CUdeviceptr,
              CU_MEMORYTYPE_UNIFIED)
LINEAR_COPIES(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, CU_MEMORYTYPE_DEVICE, const void *,
              CU_MEMORYTYPE_HOST)
LINEAR_COPIES(cuMemcpyDtoH, cuMemcpyDtoHAsync, void *, CU_MEMORYTYPE_HOST, CUdeviceptr,
              CU_MEMORYTYPE_DEVICE)
LINEAR_COPIES(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, CU_MEMORYTYPE_DEVICE, CUdeviceptr,
              CU_MEMORYTYPE_DEVICE)

static CUresult submit_plane(const CUDA_MEMCPY2D *plane, CUstream stream, bool waits)
{
    VALID(plane);
#define SAME(member) .member = plane->member
    CUDA_MEMCPY3D copy = {SAME(srcXInBytes),   SAME(srcY),     SAME(srcMemoryType), SAME(srcHost),
                          SAME(srcDevice),     SAME(srcPitch), SAME(dstXInBytes),   SAME(dstY),
                          SAME(dstMemoryType), SAME(dstHost),  SAME(dstDevice),     SAME(dstPitch),
                          SAME(WidthInBytes),  SAME(Height),   .Depth = 1};
#undef SAME
    return submit(&copy, stream, waits);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
    return submit_plane(copy, NULL, true);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy)
{
    return submit_plane(copy, NULL, true);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return submit_plane(copy, stream, false);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *copy)
{
    return submit(copy, NULL, true);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return submit(copy, stream, false);
}

static CUresult write_value(CUstream stream, CUdeviceptr address, uint64_t value, size_t size,
                            unsigned flags)
{
    LOCKED;
    VALID(!(flags & ~CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER) && address % size == 0 &&
          range_is_on_device(address, size));
    Operation operation = {
        DO_COPY, .copy = linear(CU_MEMORYTYPE_DEVICE, address, CU_MEMORYTYPE_HOST, 0, size),
        .data = memcpy(record_new(size), &value, size), .data_size = size};
    return stream_submit(stream, operation);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags)
{
    return write_value(stream, address, value, sizeof value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned flags)
{
    return write_value(stream, address, value, sizeof value, flags);
}
