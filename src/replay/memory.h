/* A saved launch's memory on the device. */
#pragma once

#include "litmus/driver.h"
#include "replay/saved.h"

/* A stretch of the saved addresses, and where it lies now. */
typedef struct {
    uint64_t start, size, now;
} Stretch;

typedef struct {
    Job *job;
    const Driver *driver;
    VEC(Stretch) variables, reservations; /* each in the order of addresses */
    bool has_moved;                       /* a buffer could not get its own address */
} Memory;

/* Gives the buffers their own addresses where it can, and fills them and the module's variables. */
Memory memory_restore(Job *job, const Driver *driver, CUmodule module, const SavedLaunch *saved);

/* Where a saved address lies now. Any other number stays as it is. */
uint64_t memory_address(const Memory *memory, uint64_t saved);

/* Does that to each aligned word of bytes that were saved at `address`. */
void memory_move_pointers(const Memory *memory, uint8_t *bytes, size_t size, uint64_t address);

/* The bytes from `offset` on as the launch finds them. */
void memory_read_before(const Memory *memory, const SavedMemory *saved, uint64_t offset,
                        uint8_t *bytes, size_t size);

enum {
    MEMORY_CHUNK = 8 << 20
};

/* How many bytes to take at once. It cuts no aligned word in two. */
static inline size_t memory_chunk(const SavedMemory *saved, uint64_t offset)
{
    return MIN(saved->size - offset, MEMORY_CHUNK - (saved->address + offset) % sizeof(uint64_t));
}
