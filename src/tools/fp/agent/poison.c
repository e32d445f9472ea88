#include "tools/fp/agent/poison.h"

#include "agent/context.h"
#include "agent/handles.h"
#include "agent/journal.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "tools/fp/settings.h"

#include <link.h>

static bool is_asked_for(void)
{
    return journal_is_kept() && session_tool()->allocated == poison_fill &&
           fp_settings(session_settings())->poison;
}

static int is_pytorch(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "libc10_cuda") != NULL;
}

/* Its allocator decides how much is covered, and the report says so. */
static void look_for_pytorch(void)
{
    if (dl_iterate_phdr(is_pytorch, NULL))
        session_process()->outcome.own |= POISON_MET_PYTORCH;
}

/* On the agent's own stream, so that it waits for none of the program's work. */
static CUresult fill_now(CUdeviceptr address, size_t size)
{
    Context *context = context_current();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    Visit visit = context_enter(context);
    CUresult result = context_open_stream(context);
    if (!result)
        result = driver.cuMemsetD8Async(address, POISON_BYTE, size, context->stream);
    if (!result)
        result = driver.cuStreamSynchronize(context->stream);
    context_leave(&visit);
    return result;
}

bool poison_fill(CUdeviceptr address, size_t size, CUstream stream)
{
    if (!is_asked_for())
        return false;
    Outcome *outcome = &session_process()->outcome;
    if (!stream || !(outcome->own & POISON_FILLED_POOL))
        look_for_pytorch();
    CUresult result = stream ? driver.cuMemsetD8Async(address, POISON_BYTE, size, stream)
                             : fill_now(address, size);
    outcome->own |= result ? POISON_FAILED : stream ? POISON_FILLED_POOL : 0;
    return !result;
}

bool poison_is_fill(const Transfer *fill)
{
    return is_asked_for() && fill->pattern == POISON_BYTE * (UINT64_MAX / UINT8_MAX);
}

static HandleKey key_of(CUmemGenericAllocationHandle handle)
{
    return (HandleKey){HANDLE_OWN, (const void *)handle, NULL};
}

bool poison_claim(CUmemGenericAllocationHandle handle)
{
    return handle_take(key_of(handle));
}

HOOK(cuMemCreate, CUmemGenericAllocationHandle *handle, size_t size,
     const CUmemAllocationProp *properties, unsigned long long flags)
{
    static char unwritten;
    CUresult result = real_cuMemCreate(handle, size, properties, flags);
    if (!result && is_asked_for())
        handle_set(key_of(*handle), &unwritten, NULL, NULL);
    return result;
}

/* Another process may write it before this one maps it. */
HOOK(cuMemExportToShareableHandle, void *shared, CUmemGenericAllocationHandle handle,
     CUmemAllocationHandleType type, unsigned long long flags)
{
    poison_claim(handle);
    return real_cuMemExportToShareableHandle(shared, handle, type, flags);
}

HOOK(cuMemRelease, CUmemGenericAllocationHandle handle)
{
    poison_claim(handle);
    return real_cuMemRelease(handle);
}

static bool lets_us_write(const CUmemAccessDesc *rights, size_t count)
{
    const Context *context = context_current();
    for (size_t i = 0; context && i < count; i++)
        if (rights[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
            rights[i].location.id == context->device &&
            rights[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            return true;
    return false;
}

/* Only the first grant counts: by a later one the memory may hold the program's data. */
HOOK(cuMemSetAccess, CUdeviceptr address, size_t size, const CUmemAccessDesc *rights, size_t count)
{
    CUresult result = real_cuMemSetAccess(address, size, rights, count);
    if (result || !is_asked_for())
        return result;
    Range range;
    for (uint64_t at = address; at < address + size && (range = ranges_find(at)).size;
         at = range.start + range.size) {
        if (!range.awaits_fill)
            continue;
        range.awaits_fill = false;
        ranges_add(range);
        if (lets_us_write(rights, count))
            poison_fill(range.start, range.size, NULL);
        else
            session_process()->outcome.own |= POISON_FAILED;
    }
    return result;
}
