/* What the user asked for, as far as the agent needs it. The launcher puts it into the log's header
   before the program starts. */
#pragma once

#include "record/filter.h"
#include "record/rank.h"
#include "record/scheduling.h"
#include "record/shake.h"
#include "stress/branch_cost.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    KIND_NAN = 1,
    KIND_INF = 2,
    KIND_DIV0 = 4,
    KIND_SUBNORMAL = 8,
    DEFAULT_KINDS = KIND_NAN | KIND_INF | KIND_DIV0
};

enum {
    MAX_SM = 128 /* past every architecture that has a table */
};

/* Each byte of memory under --poison. It is a NaN in every format, and no operation makes it. */
#define POISON_BYTE 0xff

/* The cache's files, and the unit in which their sizes count. */
#define CACHE_SUFFIX ".kernel"
enum {
    CACHE_BLOCK = 4096
};

typedef struct {
    uint32_t kinds;
    bool screen, flow, histogram, backtrace, poison;
    bool reads_journal; /* else the agent must keep none, or would wait for room forever */
    /* After each launch the agent waits for it, and then for the launcher's verdict. */
    bool lockstep;
    bool exit_on_first_error;
    uint32_t tolerated_errors; /* how many come before the one that counts as the first */
    uint64_t start_step;
    uint64_t launch_skip, launch_count, sample; /* 0 where not asked for */
    bool start_on_signal;
    _Atomic bool signal_came; /* this and `cache_room` change while the program runs */
    uint64_t timeout;         /* in milliseconds; 0 where not asked for */
    bool uses_watchdog;       /* on the CPU device too */
    Scheduling scheduling;
    bool explore, trace;
    uint64_t explore_bound; /* in states */
    char replay[PATH_MAX];  /* a schedule, or empty */
    JobRank rank;           /* the launcher's own */
    /* Where code may be rewritten, beside the architectures that were tried on hardware. */
    bool trusts_every_gpu, passed_selftest[MAX_SM];
    Filters filters;
    Shake shake;
    BranchCosts branch_costs;
    char dump_folder[PATH_MAX];  /* an absolute path, or empty */
    char cache_folder[PATH_MAX]; /* likewise */
    _Atomic int64_t cache_room;  /* the bytes that this run may add there */
} Settings;

static inline uint64_t timeout_milliseconds(const Settings *settings)
{
    enum {
        DEFAULT_TIMEOUT = 60000
    };
    return settings->timeout ? settings->timeout : DEFAULT_TIMEOUT;
}
