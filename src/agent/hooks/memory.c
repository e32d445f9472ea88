/* The calls through which the program gets device memory and gives it back. */
#include "agent/journal.h"
#include "agent/launch/allocation.h"
#include "agent/session.h"
#include "agent/stream_capture.h"

/* `stream` is null for memory that is usable at once. */
static CUresult allocated(CUresult result, const CUdeviceptr *address, size_t size, CUstream stream)
{
    if (result || !size || !journal_is_kept())
        return result;
    bool is_filled = session_tool()->allocated && session_tool()->allocated(*address, size, stream);
    if (stream && stream_is_captured(stream)) /* the graph's replays will note it */
        ranges_widen(*address, size);
    else
        memory_note_allocation(journal_note_here(), (Range){*address, size, RANGE_ALLOCATED},
                               is_filled);
    return result;
}

/* `range` was looked up before the call, since another thread may already have its address. */
static CUresult freed(CUresult result, Range range)
{
    if (!result && range.size && journal_is_kept())
        memory_note_free(journal_note_here(), range);
    return result;
}

HOOK(cuMemAlloc_v2, CUdeviceptr *address, size_t size)
{
    return allocated(real_cuMemAlloc_v2(address, size), address, size, NULL);
}

HOOK(cuMemAllocManaged, CUdeviceptr *address, size_t size, unsigned flags)
{
    return allocated(real_cuMemAllocManaged(address, size, flags), address, size, NULL);
}

HOOK(cuMemAllocPitch_v2, CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
     unsigned element)
{
    CUresult result = real_cuMemAllocPitch_v2(address, pitch, width, height, element);
    return allocated(result, address, result ? 0 : *pitch * height, NULL);
}

HOOK(cuMemFree_v2, CUdeviceptr address)
{
    Range range = ranges_find(address);
    /* It waits for the device. */
    return freed(session_note_order(real_cuMemFree_v2(address), ORDER_SEEN, NULL, NULL), range);
}

#define ORDERED_HOOKS(suffix, meant)                                                               \
    HOOK(cuMemAllocAsync##suffix, CUdeviceptr *address, size_t size, CUstream stream)              \
    {                                                                                              \
        return allocated(real_cuMemAllocAsync##suffix(address, size, stream), address, size,       \
                         meant(stream));                                                           \
    }                                                                                              \
    HOOK(cuMemAllocFromPoolAsync##suffix, CUdeviceptr *address, size_t size, CUmemoryPool pool,    \
         CUstream stream)                                                                          \
    {                                                                                              \
        return allocated(real_cuMemAllocFromPoolAsync##suffix(address, size, pool, stream),        \
                         address, size, meant(stream));                                            \
    }                                                                                              \
    HOOK(cuMemFreeAsync##suffix, CUdeviceptr address, CUstream stream)                             \
    {                                                                                              \
        Range range = stream_is_captured(meant(stream)) ? (Range){0} : ranges_find(address);       \
        return freed(real_cuMemFreeAsync##suffix(address, stream), range);                         \
    }

ORDERED_HOOKS(, legacy_stream)
ORDERED_HOOKS(_ptsz, per_thread_stream)

HOOK(cuMemMap, CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags)
{
    CUresult result = real_cuMemMap(address, size, offset, handle, flags);
    if (!result && journal_is_kept()) {
        bool is_new = session_tool()->mapped && session_tool()->mapped(handle);
        memory_note_allocation(journal_note_here(),
                               (Range){address, size, RANGE_MAPPED, .awaits_fill = is_new}, is_new);
    }
    return result;
}

/* One call may end several mappings. The addresses stay reserved, so no other thread gets them. */
HOOK(cuMemUnmap, CUdeviceptr address, size_t size)
{
    CUresult result = real_cuMemUnmap(address, size);
    Range range;
    for (uint64_t at = address; !result && at < address + size && (range = ranges_find(at)).size;
         at = range.start + range.size)
        freed(result, range);
    return result;
}

static CUresult lent(CUresult result, const CUdeviceptr *address, size_t size)
{
    if (!result && address && journal_is_kept())
        ranges_add((Range){*address, size, RANGE_LENT});
    return result;
}

/* A variable's address reaches a kernel's parameters only through these. */
#define VARIABLE_HOOK(name, Owner)                                                                 \
    HOOK(name, CUdeviceptr *address, size_t *size, Owner owner, const char *symbol)                \
    {                                                                                              \
        size_t own_size = 0;                                                                       \
        size = size || !address ? size : &own_size;                                                \
        CUresult result = real_##name(address, size, owner, symbol);                               \
        return lent(result, address, result || !size ? 0 : *size);                                 \
    }

VARIABLE_HOOK(cuModuleGetGlobal_v2, CUmodule)
VARIABLE_HOOK(cuLibraryGetGlobal, CUlibrary)
VARIABLE_HOOK(cuLibraryGetManaged, CUlibrary)

static CUresult shared(CUresult result, CUdeviceptr address)
{
    if (!result && journal_is_kept() && session_tool()->shared)
        session_tool()->shared(address);
    return result;
}

HOOK(cuIpcGetMemHandle, CUipcMemHandle *handle, CUdeviceptr address)
{
    return shared(real_cuIpcGetMemHandle(handle, address), address);
}

HOOK(cuMemPoolExportPointer, CUmemPoolPtrExportData *data, CUdeviceptr address)
{
    return shared(real_cuMemPoolExportPointer(data, address), address);
}

/* For memory that another process, or another API, may write too. */
static CUresult imported(CUresult result, const CUdeviceptr *address)
{
    size_t size = 0;
    if (result || !address)
        return result;
    driver.cuMemGetAddressRange(NULL, &size, *address);
    return shared(lent(result, address, size), *address);
}

HOOK(cuIpcOpenMemHandle, CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    return imported(real_cuIpcOpenMemHandle(address, handle, flags), address);
}

HOOK(cuIpcOpenMemHandle_v2, CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    return imported(real_cuIpcOpenMemHandle_v2(address, handle, flags), address);
}

HOOK(cuMemPoolImportPointer, CUdeviceptr *address, CUmemoryPool pool, CUmemPoolPtrExportData *data)
{
    return imported(real_cuMemPoolImportPointer(address, pool, data), address);
}

HOOK(cuExternalMemoryGetMappedBuffer, CUdeviceptr *address, CUexternalMemory memory,
     const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer)
{
    return imported(real_cuExternalMemoryGetMappedBuffer(address, memory, buffer), address);
}

/* The mapping ends without a call that names its address, so no range is kept for it. */
HOOK(cuGraphicsResourceGetMappedPointer_v2, CUdeviceptr *address, size_t *size,
     CUgraphicsResource resource)
{
    CUresult result = real_cuGraphicsResourceGetMappedPointer_v2(address, size, resource);
    if (!result && address && journal_is_kept())
        ranges_widen(*address, size ? *size : 0);
    return result;
}

HOOK(cuIpcCloseMemHandle, CUdeviceptr address)
{
    Range range = ranges_find(address);
    return freed(real_cuIpcCloseMemHandle(address), range);
}
