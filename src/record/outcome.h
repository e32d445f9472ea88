/* What came of the user's settings in one process. The launcher makes remarks of it. */
#pragma once

#include "base/job.h"
#include "record/rank.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    OUTCOME_WAIT_LAPSED = 1,    /* the program went on before a launch was judged */
    OUTCOME_PLACES_DROPPED = 2, /* the table of host stacks was full */
};

typedef struct {
    _Atomic uint32_t flags;
    _Atomic uint32_t own;       /* the tool's flags */
    _Atomic uint64_t last_step; /* under --start-step: the latest in which it launched */
    uint64_t dumped_launch;     /* 0 for none */
    int32_t dump_error;         /* an errno, or 0 once the dump is complete */
} Outcome;

/* Where a process's dump lies. Ranks on two machines may have one process id. */
static inline char *dump_path(Job *job, const char *folder, JobRank rank, uint32_t pid,
                              uint64_t launch)
{
    return job_format(job, "%s/%sprocess-%u-launch-%lu", folder,
                      rank.starter ? job_format(job, "rank-%u-", rank.number) : "", pid, launch);
}
