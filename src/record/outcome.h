/* What came of the user's settings in one process. The launcher makes remarks of it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* A process's dump, within Settings.dump_folder: by its id and the launch's number. */
#define DUMP_NAME "process-%u-launch-%llu"

enum {
    OUTCOME_HAS_PYTORCH = 1,
    OUTCOME_POISONED_POOL = 2, /* some of the poisoned memory was stream-ordered */
    OUTCOME_POISON_FAILED = 4,
    OUTCOME_LOCKSTEP_LAPSED = 8, /* the program went on before a launch was judged */
};

typedef struct {
    _Atomic uint32_t flags;
    _Atomic uint64_t last_step; /* under --start-step: the latest in which it launched */
    uint64_t dumped_launch;     /* 0 for none */
    int32_t dump_error;         /* an errno, or 0 once the dump is complete */
} Outcome;
