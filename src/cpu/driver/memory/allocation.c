#include "cpu/driver/memory/allocation.h"

#include "cpu/driver/memory/graph_memory.h"
#include "cpu/driver/memory/pool.h"
#include "cpu/driver/memory/virtual.h"
#include "cpu/driver/work/stream.h"
#include "cpu/memory.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PITCH_ALIGNMENT = 512,
};

static void *by_address;
static Allocation *all;
static size_t device_bytes;
static uint64_t last_id;

static int compare_ranges(const void *left, const void *right)
{
    const Allocation *a = left, *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

Allocation *allocation_find(uint64_t address)
{
    Allocation key = {.start = address, .size = 1};
    Allocation **found = address < UINT64_MAX ? tfind(&key, &by_address, compare_ranges) : NULL;
    return found ? *found : NULL;
}

bool range_is_on_device(uint64_t start, uint64_t size)
{
    Region region = memory_find(start);
    while (region.size && size > region.start + region.size - start && address_is_reserved(start)) {
        size -= region.start + region.size - start;
        start = region.start + region.size;
        region = address_is_reserved(start) ? memory_find(start) : (Region){0};
    }
    return region.size && size <= region.start + region.size - start;
}

bool range_will_be_on_device(uint64_t start, uint64_t size)
{
    const GraphMemory *memory = graph_memory_find(start);
    return memory ? size <= memory->params.dptr + memory->params.bytesize - start
                  : range_is_on_device(start, size);
}

bool device_memory_take(size_t size)
{
    if (size > device_memory_size() - device_bytes)
        return false;
    device_bytes += size;
    return true;
}

void device_memory_give(size_t size)
{
    device_bytes -= size;
}

static size_t device_bytes_of(const Allocation *allocation)
{
    return allocation->kind == ALLOCATED_DEVICE && !allocation->is_borrowed ? allocation->size : 0;
}

bool range_is_mapped(uint64_t start, uint64_t size)
{
    uint64_t offset = start % (uint64_t)sysconf(_SC_PAGESIZE);
    return start && size <= PTRDIFF_MAX && !address_is_reserved(start) &&
           !msync((void *)(start - offset), offset + size, MS_ASYNC);
}

static bool add(Allocation wanted)
{
    if (!memory_add((Region){wanted.start, wanted.size}))
        return false;
    Allocation *allocation = record_new(sizeof *allocation);
    *allocation = wanted;
    if (!tsearch(allocation, &by_address, compare_ranges)) {
        memory_remove(wanted.start);
        free(allocation);
        return false;
    }
    allocation->id = ++last_id;
    allocation->next = all;
    allocation->link = &all;
    if (all)
        all->link = &allocation->next;
    all = allocation;
    device_bytes += device_bytes_of(allocation);
    if (allocation->pool)
        pool_take(allocation->pool, allocation->size);
    return true;
}

CUresult allocation_borrow(uint64_t start, uint64_t size, CUcontext context)
{
    Allocation wanted = {start, size, ALLOCATED_DEVICE, .context = context, .is_borrowed = true};
    return add(wanted) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void allocation_free(uint64_t start)
{
    Allocation *allocation = allocation_find(start);
    if (!allocation)
        return;
    memory_remove(start);
    tdelete(allocation, &by_address, compare_ranges);
    *allocation->link = allocation->next;
    if (allocation->next)
        allocation->next->link = allocation->link;
    device_bytes -= device_bytes_of(allocation);
    if (allocation->pool)
        pool_give(allocation->pool, allocation->size);
    if (allocation->kind != REGISTERED_HOST && !allocation->is_borrowed)
        munmap((void *)start, allocation->size + ALLOCATION_GAP);
    free(allocation);
}

void allocations_destroy(CUcontext context)
{
    for (Allocation *allocation = all, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->context == context)
            allocation_free(allocation->start);
    }
    graph_memory_forget(context);
}

/* Mapped apart from the heap, so that a stale pointer cannot reach the program's own data. */
static CUresult allocate(CUdeviceptr *address, size_t size, Allocation wanted)
{
    TRY(context_usable(&wanted.context));
    VALID(address && size);
    REQUIRE(size <= device_memory_size() - (wanted.kind == ALLOCATED_DEVICE ? device_bytes : 0),
            CUDA_ERROR_OUT_OF_MEMORY);
    void *start = mmap(NULL, size + ALLOCATION_GAP, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    wanted.start = (uintptr_t)start;
    wanted.size = size;
    if (!add(wanted)) {
        munmap(start, size + ALLOCATION_GAP);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

static Allocation *freeable(uint64_t start, AllocationKind kind)
{
    Allocation *allocation = allocation_find(start);
    if (!allocation || allocation->start != start || allocation->doomed || allocation->is_borrowed)
        return NULL;
    bool is_managed = allocation->kind == ALLOCATED_MANAGED;
    return (is_managed ? ALLOCATED_DEVICE : allocation->kind) == kind ? allocation : NULL;
}

static CUresult free_when_idle(Allocation *allocation)
{
    VALID(allocation);
    uint64_t start = allocation->start, id = allocation->id;
    REQUIRE(allocation->context->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    allocation->doomed = true;
    CUresult fault = streams_drain(allocation->context);
    allocation = allocation_find(start);
    if (allocation && allocation->id == id)
        allocation_free(start);
    return fault;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    LOCKED;
    return allocate(address, size, (Allocation){.kind = ALLOCATED_DEVICE});
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element_size)
{
    VALID(pitch && (element_size == 4 || element_size == 8 || element_size == 16));
    size_t size;
    *pitch = align_up(width, PITCH_ALIGNMENT);
    REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
            CUDA_ERROR_OUT_OF_MEMORY);
    return cuMemAlloc(address, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    LOCKED;
    VALID(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(address, size, (Allocation){.kind = ALLOCATED_MANAGED, .flags = flags});
}

static CUresult free_graph_memory(CUdeviceptr address)
{
    CUcontext context = NULL;
    Operation operation;
    TRY(context_resolve(&context));
    VALID(graph_memory_find(address)->is_claimed);
    TRY(give_back_operation(&operation, address));
    graph_memory_claim(operation.memory, false);
    CUresult fault = streams_drain(context);
    run_give_back_operation(&operation);
    operation_release(&operation);
    return fault;
}

CUresult cuMemFree(CUdeviceptr address)
{
    LOCKED;
    if (graph_memory_find(address))
        return free_graph_memory(address);
    return address ? free_when_idle(freeable(address, ALLOCATED_DEVICE)) : CUDA_SUCCESS;
}

static CUresult capture_allocation(CUdeviceptr *address, size_t size, CUstream stream)
{
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE}},
        .bytesize = size};
    Operation operation;
    TRY(allocate_operation(&operation, &params));
    TRY(stream_submit(stream, operation));
    *address = params.dptr;
    return CUDA_SUCCESS;
}

static CUresult allocate_in_order(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                  CUstream stream)
{
    LOCKED;
    VALID(address);
    TRY(stream_resolve(&stream));
    TRY(pool_resolve(&pool, stream->capture ? 0 : size));
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    return stream->capture
               ? capture_allocation(address, size, stream)
               : allocate(address, size, (Allocation){.kind = ALLOCATED_DEVICE, .pool = pool});
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    return allocate_in_order(address, size, NULL, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    VALID(pool);
    return allocate_in_order(address, size, pool, stream);
}

/* Only what a graph has allocated can be freed by one. */
static CUresult free_graph_memory_in_order(CUdeviceptr address, CUstream stream)
{
    GraphMemory *memory = graph_memory_find(address);
    Operation operation;
    VALID(memory && (stream->capture || memory->is_claimed));
    TRY(give_back_operation(&operation, address));
    TRY(stream_submit(stream, operation));
    if (!stream->capture)
        graph_memory_claim(memory, false);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    if (!address)
        return CUDA_SUCCESS;
    if (stream->capture || graph_memory_find(address))
        return free_graph_memory_in_order(address, stream);
    Allocation *allocation = freeable(address, ALLOCATED_DEVICE);
    VALID(allocation);
    TRY(stream_submit(stream, (Operation){DO_FREE, .freed = address}));
    allocation->doomed = true;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    LOCKED;
    CUdeviceptr address = 0;
    VALID(pointer && !(flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                                 CU_MEMHOSTALLOC_WRITECOMBINED)));
    if (size)
        TRY(allocate(&address, size, (Allocation){.kind = ALLOCATED_HOST, .flags = flags}));
    *pointer = (void *)address;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pointer, size_t size)
{
    return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemFreeHost(void *pointer)
{
    LOCKED;
    return pointer ? free_when_idle(freeable((uintptr_t)pointer, ALLOCATED_HOST)) : CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags)
{
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    VALID(size && range_is_mapped((uintptr_t)pointer, size));
    if (flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP))
        return not_supported("cuMemHostRegister for read-only or I/O memory");
    REQUIRE(add((Allocation){(uintptr_t)pointer, size, REGISTERED_HOST, flags, .context = context}),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *pointer)
{
    LOCKED;
    Allocation *allocation = freeable((uintptr_t)pointer, REGISTERED_HOST);
    return allocation ? free_when_idle(allocation) : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    LOCKED;
    TRY(context_usable(&(CUcontext){0}));
    if (available)
        *available = device_memory_size() - device_bytes;
    if (total)
        *total = device_memory_size();
    return CUDA_SUCCESS;
}
