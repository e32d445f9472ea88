#include "cpu/driver/memory/virtual.h"

#include "cpu/driver/memory/allocation.h"
#include "cpu/driver/work/stream.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    GRANULARITY = 2 << 20, /* a GPU's, so that programs round their sizes as they do there */
    UNUSABLE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

/* Its pages are shared ones, which the kernel can show at several addresses. */
typedef struct {
    Object object;
    void *pages;
    size_t size;
    CUmemAllocationProp properties;
    unsigned handles, mappings;
} Backing;

typedef struct Span {
    uint64_t start, size;
    Backing *backing; /* null for a reservation */
    struct Span *next;
} Span;

static Span *reservations, *mappings;

static void span_add(Span **list, Span span)
{
    span.next = *list;
    *list = record_new(sizeof span);
    **list = span;
}

static void span_remove(Span **list, Span *span)
{
    while (*list != span)
        list = &(*list)->next;
    *list = span->next;
    free(span);
}

static Span *overlapping(Span *list, uint64_t start, uint64_t size)
{
    while (list && start - list->start >= list->size && list->start - start >= size)
        list = list->next;
    return list;
}

/* Whether spans that follow one another cover the range. If `exactly`, they end where it does. */
static bool covers(Span *list, uint64_t start, uint64_t size, bool exactly)
{
    if (!size || size > UINT64_MAX - start)
        return false;
    uint64_t at = start;
    while (at < start + size) {
        const Span *span = overlapping(list, at, 1);
        if (!span || (exactly && span->start != at))
            return false;
        at = span->start + span->size;
    }
    return !exactly || at == start + size;
}

bool address_is_reserved(uint64_t address)
{
    return overlapping(reservations, address, 1);
}

/* Null if there is no room. */
static void *reserve(void *hint, size_t size, size_t alignment)
{
    if (hint && (uintptr_t)hint % alignment == 0) {
        void *found = mmap(hint, size, PROT_NONE, UNUSABLE, -1, 0);
        if (found == hint)
            return found;
        if (found != MAP_FAILED)
            munmap(found, size);
    }
    uint8_t *wide = mmap(NULL, size + alignment, PROT_NONE, UNUSABLE, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t before = align_up((uintptr_t)wide, alignment) - (uintptr_t)wide;
    if (before)
        munmap(wide, before);
    munmap(wide + before + size, alignment - before);
    return wide + before;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    LOCKED;
    TRY(device_check(0));
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    VALID(address && size && size % page == 0 && hint % page == 0 && !flags &&
          !(alignment & (alignment - 1)));
    REQUIRE(size <= PTRDIFF_MAX, CUDA_ERROR_OUT_OF_MEMORY);
    void *start = reserve((void *)hint, size, MAX(alignment, GRANULARITY));
    REQUIRE(start, CUDA_ERROR_OUT_OF_MEMORY);
    span_add(&reservations, (Span){(uintptr_t)start, size});
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    LOCKED;
    Span *reservation = overlapping(reservations, address, 1);
    VALID(reservation && reservation->start == address && reservation->size == size &&
          !overlapping(mappings, address, size));
    munmap((void *)address, size);
    span_remove(&reservations, reservation);
    return CUDA_SUCCESS;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    VALID(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    return location_check(properties->location);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    TRY(check_properties(properties));
    VALID(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return ANSWER(granularity, GRANULARITY);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    LOCKED;
    TRY(check_properties(properties));
    VALID(handle && size && size % GRANULARITY == 0 && !flags);
    if (properties->requestedHandleTypes || properties->allocFlags.usage)
        return not_supported("cuMemCreate for memory that is shared or used by arrays");
    REQUIRE(device_memory_take(size), CUDA_ERROR_OUT_OF_MEMORY);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        device_memory_give(size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    Backing *backing = object_new(OBJECT_BACKING, sizeof *backing);
    *backing = (Backing){backing->object, pages, size, *properties, .handles = 1};
    /* Compression is a wish, and the properties tell whether it was granted. */
    backing->properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
    *handle = (uintptr_t)backing;
    return CUDA_SUCCESS;
}

static Backing *backing_of(CUmemGenericAllocationHandle handle)
{
    Backing *backing = (Backing *)handle;
    return object_is(backing, OBJECT_BACKING) && backing->handles ? backing : NULL;
}

static void delete_if_unused(Backing *backing)
{
    if (backing->handles || backing->mappings)
        return;
    munmap(backing->pages, backing->size);
    device_memory_give(backing->size);
    object_delete(&backing->object);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    LOCKED;
    Backing *backing = backing_of(handle);
    VALID(backing);
    backing->handles--;
    delete_if_unused(backing);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    LOCKED;
    const Span *mapping = overlapping(mappings, (uintptr_t)address, 1);
    VALID(handle && mapping);
    mapping->backing->handles++;
    *handle = (uintptr_t)mapping->backing;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    LOCKED;
    const Backing *backing = backing_of(handle);
    VALID(backing);
    return ANSWER(properties, backing->properties);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    LOCKED;
    Backing *backing = backing_of(handle);
    VALID(backing && !offset && !flags && size <= backing->size && address % GRANULARITY == 0 &&
          size % GRANULARITY == 0);
    VALID(covers(reservations, address, size, false) && !overlapping(mappings, address, size));
    /* With an old size of 0, this shows the same pages once more. */
    REQUIRE(mremap(backing->pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)address) !=
                MAP_FAILED,
            CUDA_ERROR_OUT_OF_MEMORY);
    backing->mappings++;
    span_add(&mappings, (Span){address, size, backing});
    return CUDA_SUCCESS;
}

/* Kernels that were launched before may still use the range. */
static CUresult await_users(CUdeviceptr address, size_t size)
{
    VALID(covers(mappings, address, size, true));
    CUcontext context = NULL;
    if (!context_resolve(&context))
        streams_drain(context);
    return covers(mappings, address, size, true) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    LOCKED;
    TRY(await_users(address, size));
    for (Span *mapping; (mapping = overlapping(mappings, address, size));) {
        allocation_free(mapping->start);
        mapping->backing->mappings--;
        delete_if_unused(mapping->backing);
        span_remove(&mappings, mapping);
    }
    REQUIRE(mmap((void *)address, size, PROT_NONE, UNUSABLE | MAP_FIXED, -1, 0) != MAP_FAILED,
            CUDA_ERROR_OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

/* A mapping is an allocation for as long as the device may use it. */
CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *rights,
                        size_t count)
{
    LOCKED;
    VALID(rights && count && covers(mappings, address, size, true));
    for (size_t i = 0; i < count; i++) {
        TRY(location_check(rights[i].location));
        if (rights[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
            return not_supported("cuMemSetAccess for read-only memory");
        VALID(!rights[i].flags || rights[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    }
    bool is_granted = rights[count - 1].flags;
    if (!is_granted)
        TRY(await_users(address, size));
    for (const Span *mapping = mappings; mapping; mapping = mapping->next) {
        if (mapping->start - address >= size)
            continue;
        if (!is_granted)
            allocation_free(mapping->start);
        else if (!allocation_find(mapping->start))
            TRY(allocation_borrow(mapping->start, mapping->size, NULL));
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    LOCKED;
    VALID(location && overlapping(mappings, address, 1));
    TRY(location_check(*location));
    return ANSWER(flags, allocation_find(address) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                  : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}
