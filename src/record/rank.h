/* A process's place in a parallel job, as its launcher has put it into the environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From the innermost to the outermost where they nest. */
typedef enum {
    STARTER_NONE,
    STARTER_FRAMEWORK, /* Lightning, or jax.distributed */
    STARTER_TORCHRUN,
    STARTER_OPEN_MPI,
    STARTER_MVAPICH,
    STARTER_PMI,
    STARTER_FLUX,
    STARTER_SLURM,
    STARTER_BY_HAND, /* RANK and WORLD_SIZE alone */
    STARTER_COUNT
} Starter;

enum {
    MOST_RANKS = 1 << 17
};

typedef struct {
    uint32_t starter;
    uint32_t number, size; /* the size is 0 if unknown */
} JobRank;

/* A job of one rank has no starter. */
JobRank rank_from_environment(void);

/* From now on this counts before the variables. */
void rank_take_from_framework(uint32_t number, uint32_t size);

/* A script may copy its rank into the variables of another starter. */
static inline bool rank_is_same(JobRank a, JobRank b)
{
    return a.starter && b.starter && a.number == b.number &&
           (a.starter == b.starter || a.size == b.size);
}

/* Whether no other rank of the job has the same value in this variable. */
bool rank_is_told_by(JobRank rank, const char *variable);

/* How often the job has been started again after a failure. */
uint32_t rank_restarts(void);
