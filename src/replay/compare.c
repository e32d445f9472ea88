#include "replay/compare.h"

#include "base/inert.h"

enum {
    MOST_TOLD = 20
};

typedef struct {
    uint64_t bytes, first, last;
    uint64_t steps[2]; /* the greatest distance between two numbers of 16 and of 32 bits */
} Difference;

typedef struct {
    const Memory *memory;
    bool only_changes;
    uint8_t *found, *expected, *before;
    uint64_t compared, differing;
} Comparison;

/* Floats of either sign, in their order. */
static int64_t rank_of(const uint8_t *bytes, size_t width)
{
    uint64_t bits = load_le(bytes, width), sign = 1ULL << (8 * width - 1);
    return bits & sign ? -(int64_t)(bits ^ sign) : (int64_t)bits;
}

static void measure(const Comparison *c, Difference *difference, uint64_t offset, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (c->found[at] == c->expected[at])
            continue;
        difference->first = difference->bytes++ ? difference->first : offset + at;
        difference->last = offset + at;
        for (size_t kind = 0, width = 2; kind < COUNT(difference->steps); kind++, width *= 2) {
            size_t start = at - at % width;
            if (start + width > size)
                continue;
            int64_t apart = rank_of(c->found + start, width) - rank_of(c->expected + start, width);
            difference->steps[kind] = MAX(difference->steps[kind], (uint64_t)MAX(apart, -apart));
        }
    }
}

static Difference compare_one(Comparison *c, const SavedMemory *saved)
{
    const Memory *memory = c->memory;
    Difference difference = {0};
    for (uint64_t offset = 0, size; offset < saved->after.size; offset += size) {
        size = memory_chunk(saved, offset);
        CALL(memory->job, memory->driver, cuMemcpyDtoH, c->found,
             memory_address(memory, saved->address) + offset, size);
        memory_move_pointers(memory, memcpy(c->expected, saved->after.data + offset, size), size,
                             saved->address + offset);
        if (c->only_changes)
            memory_read_before(memory, saved, offset, c->before, size);
        for (size_t at = 0; c->only_changes && at < size; at++)
            c->expected[at] = c->found[at] == c->before[at] ? c->found[at] : c->expected[at];
        if (memcmp(c->found, c->expected, size) != 0)
            measure(c, &difference, offset, size);
    }
    c->compared += saved->after.size;
    return difference;
}

static void compare_list(Comparison *c, const SavedMemories *list)
{
    VEC_EACH (saved, list) {
        Difference found = compare_one(c, saved);
        if (!found.bytes || c->differing++ >= MOST_TOLD)
            continue;
        if (saved->name)
            print_inert(stdout, "variable %s", saved->name);
        else
            printf("buffer %td", saved - list->items);
        printf(" at 0x%lx: %lu bytes differ, from offset %lu to %lu\n"
               "  by at most %lu in the last place of a 16-bit float, or %lu of a 32-bit one\n",
               saved->address, found.bytes, found.first, found.last, found.steps[0],
               found.steps[1]);
    }
}

bool compare_memory(const Memory *memory, const SavedLaunch *saved, bool only_changes)
{
    Job *job = memory->job;
    Comparison c = {memory, only_changes, job_alloc(job, MEMORY_CHUNK, 1),
                    job_alloc(job, MEMORY_CHUNK, 1), job_alloc(job, MEMORY_CHUNK, 1)};
    compare_list(&c, &saved->buffers);
    compare_list(&c, &saved->variables);
    if (c.differing)
        printf("memory ends otherwise in %lu of %zu buffers and variables\n", c.differing,
               saved->buffers.count + saved->variables.count);
    else if (only_changes)
        puts("the bytes that these blocks have changed end as they did");
    else
        printf("memory ends as it did, in all %lu bytes\n", c.compared);
    return !c.differing;
}
