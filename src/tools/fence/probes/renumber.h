/* Permutes the ids that a kernel reads. Warps and blocks keep their members, and threads their
   lanes. */
#pragma once

#include "sass/program.h"

/* Of one id. All zeros leave it as it is. */
typedef struct {
    uint32_t flip, shift, size;
} Permutation;

typedef struct {
    Permutation ids[ID_COUNT];
} Renumbering;

/* Masks of ids. */
enum {
    THREAD_IDS = (1 << FIRST_BLOCK_ID) - 1,
    BLOCK_IDS = THREAD_IDS << FIRST_BLOCK_ID
};

static inline uint32_t permuted(Permutation permutation, uint32_t id)
{
    uint32_t moved = (id ^ permutation.flip) + permutation.shift;
    return MIN(moved, moved - permutation.size);
}

/* The ids that the code has no other way to learn, and that the hardware does not rely on. */
unsigned movable_ids(const Program *program);

/* `sizes` are the block's, then the grid's. */
Renumbering choose_renumbering(const uint32_t sizes[ID_COUNT], unsigned movable, uint64_t seed);

/* Steps a seed, and gives 32 random bits. */
uint32_t next_random(uint64_t *seed);
