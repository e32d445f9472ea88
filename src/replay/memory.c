#include "replay/memory.h"

#include <stdlib.h>

enum {
    GRANULE = 2 << 20,
    RESERVATION = 32 << 20 /* the driver deals out addresses in such steps */
};

static int by_start(const void *left, const void *right)
{
    uint64_t a = ((const Stretch *)left)->start, b = ((const Stretch *)right)->start;
    return (a > b) - (a < b);
}

static int by_holding(const void *key, const void *item)
{
    const Stretch *stretch = item;
    uint64_t address = *(const uint64_t *)key;
    return address < stretch->start ? -1 : address - stretch->start >= stretch->size;
}

static const Stretch *find(const Stretch *stretches, size_t count, uint64_t address)
{
    return count ? bsearch(&address, stretches, count, sizeof *stretches, by_holding) : NULL;
}

static uint64_t in_reservation(const Memory *memory, uint64_t saved)
{
    const Stretch *found = find(memory->reservations.items, memory->reservations.count, saved);
    return found ? saved - found->start + found->now : saved;
}

uint64_t memory_address(const Memory *memory, uint64_t saved)
{
    const Stretch *found = find(memory->variables.items, memory->variables.count, saved);
    return found ? saved - found->start + found->now : in_reservation(memory, saved);
}

void memory_move_pointers(const Memory *memory, uint8_t *bytes, size_t size, uint64_t address)
{
    if (!memory->has_moved && !memory->variables.count)
        return;
    for (size_t at = -address % sizeof address; at + sizeof address <= size; at += sizeof address)
        store_le(bytes + at, sizeof address,
                 memory_address(memory, load_le(bytes + at, sizeof address)));
}

/* The buffers, widened to whole `step`s and joined. */
static Stretch next_stretch(const SavedMemories *buffers, size_t *next, uint64_t step)
{
    uint64_t start = buffers->items[*next].address / step * step, end = start;
    for (; *next < buffers->count && buffers->items[*next].address / step * step <= end; ++*next)
        end = align_up(buffers->items[*next].address + buffers->items[*next].size, step);
    return (Stretch){start, end - start};
}

static void reserve(Memory *memory, const SavedMemories *buffers)
{
    for (size_t next = 0; next < buffers->count;) {
        Stretch stretch = next_stretch(buffers, &next, RESERVATION);
        CUdeviceptr now;
        CALL(memory->job, memory->driver, cuMemAddressReserve, &now, stretch.size, RESERVATION,
             stretch.start, 0);
        stretch.now = now;
        memory->has_moved |= now != stretch.start;
        *VEC_ADD(memory->job, &memory->reservations) = stretch;
    }
}

static void map(const Memory *memory, const SavedMemories *buffers)
{
    Job *job = memory->job;
    const Driver *driver = memory->driver;
    CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, driver->device};
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = device};
    CUmemAccessDesc access = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (size_t next = 0; next < buffers->count;) {
        Stretch stretch = next_stretch(buffers, &next, GRANULE);
        CUdeviceptr start = in_reservation(memory, stretch.start);
        CUmemGenericAllocationHandle handle;
        CALL(job, driver, cuMemCreate, &handle, stretch.size, &properties, 0);
        CALL(job, driver, cuMemMap, start, stretch.size, 0, handle, 0);
        CALL(job, driver, cuMemSetAccess, start, stretch.size, &access, 1);
        CALL(job, driver, cuMemsetD8, start, 0, stretch.size);
    }
}

static void find_variables(Memory *memory, CUmodule module, const SavedMemories *variables)
{
    VEC_EACH (variable, variables) {
        CUdeviceptr now;
        size_t size;
        if (memory->driver->cuModuleGetGlobal(&now, &size, module, variable->name) ||
            size < variable->size)
            fail(memory->job, REASON_DAMAGED_IMAGE, "the saved code has no variable like %.160s",
                 variable->name);
        *VEC_ADD(memory->job, &memory->variables) =
            (Stretch){variable->address, variable->size, now};
    }
    if (memory->variables.count)
        qsort(memory->variables.items, memory->variables.count, sizeof(Stretch), by_start);
}

/* What was not saved from before the launch is taken to have stayed as it was. */
void memory_read_before(const Memory *memory, const SavedMemory *saved, uint64_t offset,
                        uint8_t *bytes, size_t size)
{
    if (saved->after.size && offset + size > saved->before.size)
        memcpy(bytes, saved->after.data + offset, size);
    else if (offset + size > saved->before.size)
        memset(bytes, 0, size);
    if (offset < saved->before.size)
        memcpy(bytes, saved->before.data + offset, MIN(size, saved->before.size - offset));
    memory_move_pointers(memory, bytes, size, saved->address + offset);
}

static void fill(const Memory *memory, const SavedMemories *list, uint8_t *stage)
{
    VEC_EACH (saved, list) {
        for (uint64_t offset = 0, size; offset < saved->size; offset += size) {
            size = memory_chunk(saved, offset);
            memory_read_before(memory, saved, offset, stage, size);
            CALL(memory->job, memory->driver, cuMemcpyHtoD,
                 memory_address(memory, saved->address) + offset, stage, size);
        }
    }
}

Memory memory_restore(Job *job, const Driver *driver, CUmodule module, const SavedLaunch *saved)
{
    Memory memory = {job, driver};
    uint8_t *stage = job_alloc(job, MEMORY_CHUNK, 1);
    find_variables(&memory, module, &saved->variables);
    reserve(&memory, &saved->buffers);
    map(&memory, &saved->buffers);
    fill(&memory, &saved->buffers, stage);
    fill(&memory, &saved->variables, stage);
    return memory;
}
