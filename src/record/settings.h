/* What the user asked for, as far as the agent needs it. The launcher puts it into the log's header
   before the program starts. */
#pragma once

#include "record/filter.h"
#include "record/rank.h"
#include "record/scheduling.h"

#include <limits.h>
#include <stdatomic.h>

enum {
    MAX_SM = 128, /* past every architecture that has a table */
    OWN_SETTINGS = 40 << 10
};

/* The cache's files, and the unit in which their sizes count. */
#define CACHE_SUFFIX ".kernel"
enum {
    CACHE_BLOCK = 4096
};

typedef struct {
    bool backtrace;
    bool reads_journal; /* else the agent must keep none, or would wait for room forever */
    bool observes;      /* the CPU device checks the original code, and nothing is rewritten */
    bool counts;        /* the probes' state reaches the launcher without any event */
    /* After each launch the agent waits for it, and then for the launcher's verdict. */
    bool waits_for_errors;
    double dump_after; /* unless 0, the seconds after which a launch that still runs is dumped */
    bool exit_on_first_error;
    uint32_t tolerated_errors; /* how many come before the one that counts as the first */
    uint64_t start_step;
    uint64_t launch_skip, launch_count, sample; /* 0 where not asked for */
    bool start_on_signal;
    _Atomic bool signal_came; /* this and `cache_room` change while the program runs */
    Scheduling scheduling;
    JobRank rank; /* the launcher's own */
    /* Where code may be rewritten, beside the architectures that were tried on hardware. */
    bool trusts_every_gpu, passed_selftest[MAX_SM];
    Filters filters;
    char dump_folder[PATH_MAX];         /* an absolute path, or empty */
    char cache_folder[PATH_MAX];        /* likewise */
    _Atomic int64_t cache_room;         /* the bytes that this run may add there */
    _Alignas(8) char own[OWN_SETTINGS]; /* the tool's */
} Settings;

/* Defines `name`, which gives a tool's own part of the settings as a `Type`. */
#define OWN_SETTINGS_ARE(Type, name)                                                               \
    static inline const Type *name(const Settings *settings)                                       \
    {                                                                                              \
        return (const void *)settings->own;                                                        \
    }                                                                                              \
    _Static_assert(sizeof(Type) <= OWN_SETTINGS, "they must fit")
