/* What port's probes, the agent and the findings share. */
#pragma once

#include "record/journal.h"
#include "rewrite/rewrite.h"

enum {
    SECTOR_SHIFT = 5,
    SECTOR = 1 << SECTOR_SHIFT,
    /* Smaller copies cost only their latency, and runtimes pass a kernel's arguments in them. */
    LEAST_COPY = 4096
};

typedef enum {
    ACCESS_LOADS,
    ACCESS_STORES,
    ACCESS_UPDATES
} Direction;

typedef union {
    uint64_t bits;
    struct {
        uint8_t size_shift, direction;
        uint8_t offset;       /* the instruction's own, within a sector */
        uint8_t is_generic;   /* the address may lead to shared or local memory */
        uint8_t adds_uniform; /* a uniform register is part of the address */
    };
} AccessTag;

/* One shard of a site's counters. They count only the requests that did not coalesce. */
typedef struct {
    uint64_t requests, touched, needed;
    int32_t stride; /* of the latest, in bytes; 0 if most of its lanes did not share one */
    uint32_t padding;
} AccessCounts;

/* Selection.for_report has one for each site. */
typedef struct {
    uint32_t loop;          /* names the innermost one within its section; 0 outside all */
    uint32_t shares_sector; /* a load beside it reads more of each lane's sector */
} AccessContext;

/* KernelEntry.own. */
enum {
    OWN_TRAITS, /* in the low word. The high one counts the launches whose time is not known */
    OWN_NANOSECONDS
};
#define UNTIMED_LAUNCH (1ULL << 32)

Selection port_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings);

/* What a kernel's code tells about the launches that suit it. */
enum {
    TRAIT_KNOWN = 1,
    TRAIT_LOOPS = 2,
    TRAIT_ONE_LANE = 4 /* it is GCC's OpenMP without `simd`, where a warp does one thread's work */
};

unsigned port_traits(Job *job, const Kernel *kernel, const Rewritten *rewritten);

extern const Probe port_probe;

enum {
    NOTE_SHAPE = NOTE_OWN, /* in the place of NOTE_LAUNCH */
    NOTE_SENT,             /* these two are the only copies */
    NOTE_FETCHED,
    NOTE_DIRECTIVES, /* as the process ends */
};

enum {
    DIRECTIVES_OPENACC = 1,
    DIRECTIVES_OPENMP = 2
};

typedef union {
    Note note;
    struct {
        NOTE_HEAD;
        union {
            struct {
                uint64_t address, size; /* on the device */
                uint64_t host, hash, is_pinned;
                uint64_t whole; /* if this is a part of a copy, the sequence of that one's note */
            };
            struct {
                uint32_t shaped; /* its kernel's entry in the log */
                uint32_t traits, multiprocessors, grid[3], block[3];
            };
            unsigned directives;
        };
    };
} PortNote;
